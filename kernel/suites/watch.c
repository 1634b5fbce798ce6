#include "kernel/suites/watch.h"

/* Linux waits 50 us for a late NMI. A PMI that is due gets much longer, for a guest whose host is busy. */
#define STRAY_US 100
#define DUE_US   20000

/* Instructions that the counter runs on for. rr allows for a skid of 100 branches on Intel, and 10,000 on Zen. */
#define INTEL_PATIENCE 2000
#define AMD_PATIENCE   40000

/* After this many, the handler leaves LVTPC masked. */
#define STORM 32

static uint32_t lvt_entry(const struct watch *watch)
{
    return watch->flags & WATCH_VECTOR ? VECTOR_PMI : LVT_NMI;
}

void watch_unmask(const struct watch *watch)
{
    apic_write(APIC_LVTPC, lvt_entry(watch));
}

static void unmask_if(const struct watch *watch, enum ack_order order)
{
    if (watch->trial->pmu->core->ack == order && watch->count < STORM)
        watch_unmask(watch);
}

/* In the order of Linux's handler. The accesses are untraced: an NMI can interrupt the tracing. */
static void service(const struct watch *watch)
{
    const struct pmu *pmu = watch->trial->pmu;
    uint32_t counter = watch->trial->counter;
    uint32_t gate = counters_global(pmu) ? counters_global_msr(pmu) : counter_control_msr(pmu, counter);
    uint64_t running = rdmsr(gate);

    unmask_if(watch, ACK_EARLY);
    wrmsr(gate, 0);
    if (counters_global(pmu))
        wrmsr(counters_acknowledge_msr(pmu), rdmsr(counters_status_msr(pmu)) & pmu->counters);
    wrmsr(counter_value_msr(pmu, counter), -FAR_PERIOD & counter_mask(pmu, counter));
    unmask_if(watch, ACK_MID);
    wrmsr(gate, running);
    unmask_if(watch, ACK_LATE);
}

static bool handle(void *context, const struct trap_frame *frame)
{
    struct watch *watch = context;
    const struct pmu *pmu = watch->trial->pmu;

    (void)frame;
    if (watch->count++ == 0) {
        watch->value = rdmsr(counter_value_msr(pmu, watch->trial->counter));
        watch->status = counters_global(pmu) ? rdmsr(counters_status_msr(pmu)) : 0;
        watch->lvt = apic_read(APIC_LVTPC);
    }
    if (watch->quit)
        *watch->quit = ~0ULL;
    if (watch->flags & WATCH_SERVICE)
        service(watch);
    if (watch->count >= STORM)
        apic_write(APIC_LVTPC, lvt_entry(watch) | LVT_MASKED);
    return true;
}

struct watch *watch_begin(struct trial *trial, uint32_t flags)
{
    static const char key;
    struct watch *watch = run_memory(trial->run, &key, sizeof(*watch));
    struct cpu *cpu = this_cpu();

    *watch = (struct watch){.trial = trial, .flags = flags};
    cpu->handler_context = watch;
    if (flags & WATCH_VECTOR)
        cpu->pmi_handler = handle;
    else
        cpu->nmi_handler = handle;
    apic_write(APIC_LVTPC, lvt_entry(watch) | (flags & WATCH_MASKED ? LVT_MASKED : 0));
    return watch;
}

void watch_end(void)
{
    struct cpu *cpu = this_cpu();
    if (!cpu->nmi_handler && !cpu->pmi_handler)
        return;
    apic_write(APIC_LVTPC, LVT_NMI | LVT_MASKED);
    cpu->nmi_writes[0].index = 0;
    cpu->nmi_handler = cpu->pmi_handler = NULL;
}

struct window *watch_window(struct watch *watch, const struct workload *workload, uint32_t flags)
{
    uint64_t patience = watch->trial->pmu->kind == PMU_AMD ? AMD_PATIENCE : INTEL_PATIENCE;
    uint32_t interrupts = watch->flags & WATCH_VECTOR ? WINDOW_INTERRUPTS : 0;
    struct window *window = trial_window(watch->trial, workload, patience / workload->count, flags | interrupts);

    watch->quit = window_slot(window, SLOT_QUIT);
    return window;
}

uint32_t watch_settle(const struct watch *watch, uint32_t expected)
{
    if (watch->flags & WATCH_VECTOR)
        interrupts_on();
    for (uint32_t waited = 0; watch->count < expected && waited < DUE_US; waited += STRAY_US)
        delay_us(STRAY_US);
    delay_us(STRAY_US);
    interrupts_off();
    return watch->count;
}

void watch_check_silent(const struct watch *watch, enum rule_id rule)
{
    trial_check_within(watch->trial, rule, "pmis", 0, 0, watch_settle(watch, 0));
}

bool watch_check_raised(const struct watch *watch, enum rule_id rule, uint32_t wraps)
{
    uint32_t count = watch_settle(watch, 1);
    if (check_equal(watch->trial->verdict, rule, "pmi", 1, count != 0))
        return false;
    trial_check_within(watch->trial, PMI_ONCE, "pmis", 1, wraps, count);
    case_covered(watch->trial->run, FEATURE_PMI);
    return true;
}
