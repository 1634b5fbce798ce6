/*
 * Starts the other CPUs with INIT and two SIPIs. They all start together, so the waits are paid once, and each finds
 * its own entry by its APIC id, so one that comes late cannot be taken for another.
 */
#include "kernel/apic.h"
#include "kernel/cpus.h"
#include "kernel/handover.h"
#include "kernel/memory.h"

#define AFTER_INIT_US    10000
#define AFTER_SIPI_US    300
#define PATIENCE_US      10000000 /* since the last arrival */
#define XAPIC_BROADCAST  0xff
#define FIRST_STACK_SIZE 2048

/* The end of trampoline.asm. The two addresses come as offsets, and the page's address is added. */
struct __attribute__((packed)) trampoline_fields {
    uint32_t cr3, cr4, efer;
    uint16_t gdt_limit;
    uint32_t gdt_address, long_mode_address;
    uint16_t code_selector;
    uint64_t entry;
};

extern const uint8_t trampoline_start[], trampoline_fields[], trampoline_end[], startup_entry[];

/* Each CPU that arrives takes FIRST_STACK_SIZE bytes from here. */
uintptr_t startup_stacks;
/* Called by startup_entry. */
void startup_main(void);

static uint32_t arrivals;

static struct processor *processor_at(uint32_t index)
{
    return (struct processor *)cpu_at(index);
}

static bool settle_arrival(struct processor *processor, enum arrival arrival)
{
    enum arrival called = CALLED;
    return __atomic_compare_exchange_n(&processor->arrival, &called, arrival, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static void arrive(void)
{
    cpu_settle();
    if (settle_arrival(this_processor(), ARRIVED))
        __atomic_add_fetch(&arrivals, 1, __ATOMIC_RELEASE);
    cpu_idle();
}

void startup_main(void)
{
    uint32_t apic_id = apic_attach();
    struct context unused;
    for (uint32_t index = 1; index < cpu_count(); index++)
        if (cpu_at(index)->apic_id == apic_id && processor_at(index)->arrival != NOT_CALLED)
            processor_enter(processor_at(index), &unused, arrive);
}

static void place_trampoline(uint8_t *writable, uint64_t cr3)
{
    uint32_t page = (uint32_t)(uintptr_t)handover.trampoline;
    memcpy(writable, trampoline_start, (uintptr_t)trampoline_end - (uintptr_t)trampoline_start);
    struct trampoline_fields *fields =
        (void *)(writable + ((uintptr_t)trampoline_fields - (uintptr_t)trampoline_start));
    fields->cr3 = (uint32_t)cr3;
    fields->cr4 = (uint32_t)(CR4_PAE | (read_cr4() & CR4_LA57));
    fields->efer = EFER_LME | (processor_has_nx() ? EFER_NXE : 0);
    fields->gdt_address += page;
    fields->long_mode_address += page;
    fields->entry = (uintptr_t)startup_entry;
    memory_identity(page, PAGE_SIZE, 0);
}

bool cpus_need_x2apic(void)
{
    for (uint32_t index = 1; index < cpu_count(); index++)
        if (cpu_at(index)->apic_id >= XAPIC_BROADCAST && cpu_is_used(index))
            return true;
    return false;
}

static const char *get_start_obstacle(const struct cpu *cpu)
{
    if (!handover.trampoline)
        return "no SIPI was sent: the firmware leaves no page below 1 MiB for the start-up code";
    if (!handover.root_table)
        return "no SIPI was sent: the firmware leaves no page below 4 GiB for the page table";
    if (!apic_is_x2() && cpu->apic_id >= XAPIC_BROADCAST)
        return "no SIPI was sent: the APIC id needs x2APIC mode, which CPUID does not offer";
    return nullptr;
}

/* Returns how many CPUs are to start. */
static uint32_t prepare_cpus(uint64_t cr3)
{
    uint32_t called = 0;
    for (uint32_t index = 1; index < cpu_count(); index++) {
        struct cpu *cpu = cpu_at(index);
        cpu->start_obstacle = get_start_obstacle(cpu);
        if (!cpu_is_used(index) || cpu->start_obstacle)
            continue;
        processor_prepare(processor_at(index), cr3);
        processor_at(index)->arrival = CALLED;
        called++;
    }
    return called;
}

static void send_ipis(enum arrival state, uint32_t command, uint64_t then_wait_us)
{
    for (uint32_t index = 1; index < cpu_count(); index++)
        if (__atomic_load_n(&processor_at(index)->arrival, __ATOMIC_RELAXED) == state)
            apic_send(cpu_at(index)->apic_id, command);
    cpu_sleep(then_wait_us);
}

static void await_arrivals(uint32_t called)
{
    uint64_t last_change = time_us();
    for (uint32_t seen = 0; seen < called && time_us() - last_change < PATIENCE_US; cpu_doze()) {
        uint32_t now = __atomic_load_n(&arrivals, __ATOMIC_ACQUIRE);
        last_change = now == seen ? last_change : time_us();
        seen = now;
    }
    for (uint32_t index = 1; index < cpu_count(); index++) {
        settle_arrival(processor_at(index), GIVEN_UP);
        cpu_at(index)->online = processor_at(index)->arrival == ARRIVED;
    }
}

void cpus_start(void)
{
    uint64_t cr3 = this_processor()->context.cr3;
    uint32_t called = prepare_cpus(cr3);
    if (!called)
        return;
    uint8_t *page = memory_map(handover.trampoline, PAGE_SIZE, 0), saved_page[PAGE_SIZE];
    memcpy(saved_page, page, PAGE_SIZE);
    place_trampoline(page, cr3);
    startup_stacks = (uintptr_t)memory_take((size_t)called * FIRST_STACK_SIZE, 16);
    uint32_t sipi = IPI_STARTUP | (uint32_t)((uintptr_t)handover.trampoline / PAGE_SIZE);
    send_ipis(CALLED, IPI_INIT, AFTER_INIT_US);
    send_ipis(CALLED, sipi, AFTER_SIPI_US);
    send_ipis(CALLED, sipi, 0);
    await_arrivals(called);
    if (handover.trampoline_is_borrowed) {
        /* A CPU that started late would run the restored bytes. */
        send_ipis(GIVEN_UP, IPI_INIT, AFTER_INIT_US);
        memcpy(page, saved_page, PAGE_SIZE);
    }
}
