/* Suites that cause interrupt storms, which the trap path must end. */
#include "kernel/apic.h"
#include "kernel/suite.h"

constexpr uint32_t MSR_X2APIC_ICR = 0x830;
constexpr uint32_t AMD_FIRST_EXTENDED_LVT = 0x500;
constexpr uint32_t QUIET_US = 100'000;

enum variant {
    VARIANT_NMI,
    VARIANT_VECTOR,
    VARIANT_QUIET,
};

struct storm {
    uint32_t command;
    volatile uint32_t interrupt_count;
};

static bool send_next_interrupt(void *context, const struct trap_frame *)
{
    struct storm *storm = context;
    storm->interrupt_count++;
    apic_send(this_cpu()->apic_id, storm->command);
    return true;
}

static void run_storm_case(struct run *run, void *context)
{
    const enum variant variant = (enum variant) * (const uint64_t *)context;
    const uint32_t lvt = run->pmu->kind == PMU_AMD ? AMD_FIRST_EXTENDED_LVT : APIC_LVTPC;
    struct cpu *cpu = this_cpu();
    struct storm storm = {.command = variant == VARIANT_NMI ? IPI_NMI : VECTOR_PMI};
    cpu->handler_context = &storm;
    cpu->nmi_handler = cpu->pmi_handler = send_next_interrupt;
    apic_write(lvt, LVT_NMI);
    interrupts_on();
    if (variant != VARIANT_QUIET)
        apic_send(cpu->apic_id, storm.command);
    uint32_t previous_count;
    do {
        previous_count = storm.interrupt_count;
        delay_us(QUIET_US);
    } while (storm.interrupt_count != previous_count);
    interrupts_off();
    cpu->nmi_handler = cpu->pmi_handler = nullptr;
    check_equal(&run->verdict, SELF_TRAP, "lvt_masked", variant != VARIANT_QUIET, !!(apic_read(lvt) & LVT_MASKED));
}

static void run_storms(struct run *run)
{
    static const char *const names[] = {"nmi", "vector", "quiet"};
    struct grid grid = {};
    run_grid(run, &grid, run_storm_case, (void *)grid_names(&grid, nullptr, names, low_bits(COUNT_OF(names))));
}

SUITE(storm_handler) = {.name = "storm.handler", .summary = "A handler raises the next interrupt", .run = run_storms};

/* For the boot CPU in x2APIC mode. The NMI entry's early write sends the next NMI, so no mask stops this storm. */
static void run_unmaskable_case(struct run *, void *)
{
    struct cpu *cpu = this_cpu();
    cpu->nmi_writes[0].value = IPI_NMI;
    cpu->nmi_writes[0].index = MSR_X2APIC_ICR;
    apic_send_nmi(cpu->apic_id);
    halt_for_good();
}

static void run_unmaskable(struct run *run)
{
    run_grid(run, &(struct grid){}, run_unmaskable_case, nullptr);
}

SUITE(storm_unmaskable) = {.name = "storm.unmaskable", .summary = "NMIs that never end", .run = run_unmaskable};
