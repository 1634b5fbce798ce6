/*
 * Each wrap of a counter with its PMI bit set raises one PMI: as an NMI or on a vector, at either CPL, on an
 * instruction that a hypervisor completes, and again after a handler has acknowledged it in the core's order.
 *
 * The counter runs on until the PMI comes, and one that comes after the stop counts too, so skid cannot fail a case.
 * It is measured and reported. It includes the few instructions with which the NMI entry stops the counter.
 */
#include "kernel/suites/retry.h"
#include "kernel/suites/watch.h"

#define WRAPS 2

constexpr uint32_t MISSED_WRAP_RETRIES = 12;
/* In a guest each CPUID is a VM exit, after which no PMI is still on its way. */
constexpr uint64_t GUEST_CPUID_ITERATIONS = 4;
constexpr uint32_t SWEPT_PERIODS = 6;

/*
 * Periods that end on one of the first CPUIDs. They are odd because on AMD each entry to the guest counts as well.
 * The grid "beside-emulated" has the overflows between two CPUIDs.
 */
static const uint64_t cpuid_periods[WRAPS] = {7, 9};

/* Events with bit 8 and bit 9 set: accesses to the instruction cache and, from Zen 3 on, to the op cache */
static const char *const high_names[] = {"0x18e", "0x28f"};
static const uint64_t high_events[] = {BIT(32) | 0x1f8e, BIT(33) | 0x078f};

enum route {
    ROUTE_NMI,
    ROUTE_VECTOR,
    ROUTE_USER,
    ROUTE_CPUID,
    ROUTES
};

static const char *const route_names[ROUTES] = {"nmi", "vector", "nmi-at-3", "on-cpuid"};

static void check_handler_entry(struct trial *trial, const struct watch *watch)
{
    const struct pmu *pmu = trial->pmu;
    bool masked = watch->lvt & LVT_MASKED;

    if (pmu->kind == PMU_INTEL)
        check_equal(trial->verdict, PMI_MASK, "lvt_masked", 1, masked);
    else
        check_equal(trial->verdict, AMD_LVT, "lvt_masked", 0, masked);
    if (counters_global(pmu))
        check_equal(trial->verdict, vendor_rule(pmu, OVF_STATUS, AMD_STATUS), "status", BIT(trial->counter),
                    watch->status & pmu->counters);
}

static struct window *armed_window(struct watch *watch, const struct workload *workload, uint32_t flags,
                                   uint64_t period)
{
    struct trial *trial = watch->trial;
    trial->select |= EVTSEL_INT;
    counter_write(trial->pmu, trial->counter, -period);
    if (trial->pmu->guest && workload != &workload_restless)
        return trial_window(trial, workload, GUEST_CPUID_ITERATIONS, flags);
    return watch_window(watch, workload, flags);
}

/* Only the handler touches LVTPC between the wraps. */
static void try_route(struct trial *trial)
{
    bool on_cpuid = trial->variant == ROUTE_CPUID;
    struct watch *watch = watch_begin(trial, WATCH_SERVICE | (trial->variant == ROUTE_VECTOR ? WATCH_VECTOR : 0));

    for (uint32_t wrap = 0; wrap < WRAPS; wrap++) {
        watch->count = 0;
        window_run(armed_window(watch, on_cpuid ? &workload_cpuid : &workload_restless,
                                trial->variant == ROUTE_USER ? WINDOW_USER : 0,
                                on_cpuid ? cpuid_periods[wrap] : trial_short_period(trial)));
        if (!watch_check_raised(watch, pmi_rule(trial->pmu), 1)) {
            /* An interrupt of the host's adds an entry, and moves the wrap onto the next one. */
            if (on_cpuid && trial->pmu->guest)
                retry_request(trial->run, TOLERANCE_RETRY_HOST, MISSED_WRAP_RETRIES, false);
            return;
        }
        check_handler_entry(trial, watch);
    }
}

/* The overflow falls on each event in turn of a loop in which the hypervisor and the hardware count alternately. */
static void test_beside_emulated(struct trial *trial)
{
    struct watch *watch = watch_begin(trial, WATCH_SERVICE);
    uint32_t pmi_count = 0;
    for (uint32_t i = 0; i < SWEPT_PERIODS; i++) {
        watch->count = 0;
        window_run(armed_window(watch, &workload_cpuid_and_nop, 0, cpuid_periods[0] + i));
        pmi_count += watch_settle(watch, 1) != 0;
    }
    finding_tolerate(trial->verdict,
                     check_equal(trial->verdict, pmi_rule(trial->pmu), "periods_with_pmi", SWEPT_PERIODS, pmi_count),
                     TOLERANCE_KVM_PERIOD_OF_ONE, SWEPT_PERIODS - pmi_count);
}

static void try_skid(struct trial *trial)
{
    struct watch *watch = watch_begin(trial, 0);
    struct window *window = armed_window(watch, &workload_restless, 0, trial_short_period(trial));

    this_cpu()->nmi_writes[0].value = 0;
    this_cpu()->nmi_writes[0].index = window->stop[0].index;
    window_run(window);
    if (watch_check_raised(watch, pmi_rule(trial->pmu), 1) && trial_wrapped(trial, watch->value))
        case_measured(trial->run, vendor_rule(trial->pmu, PMI_SKID, AMD_SKID), "skid", counter_name(trial->counter),
                      watch->value);
}

/* Wraps may share a PMI. A guest leaves one counter out, which its host may be keeping. */
static void try_simultaneous(struct trial *trial)
{
    const struct pmu *pmu = trial->pmu;
    uint64_t counters = usable_counters(pmu) & ~taken_counters(pmu);

    if (!counters) {
        case_drop(trial->run);
        return;
    }
    if (pmu->guest && count_bits(counters) > 1)
        counters &= counters - 1;
    trial_focus(trial, next_bit(counters, 0));
    struct watch *watch = watch_begin(trial, 0);
    trial_wrap_together(trial, counters, EVTSEL_INT);
    trial->verdict->counter = NO_COUNTER;
    watch_check_raised(watch, pmi_rule(pmu), count_bits(counters));
    if (!counters_global(pmu))
        return;
    uint64_t status = counters_status(pmu);
    for_each_bit (counter, counters) {
        trial->verdict->counter = counter;
        check_equal(trial->verdict, vendor_rule(pmu, OVF_STATUS, AMD_STATUS), "status", 1, status >> counter & 1);
    }
}

/* Not every part has these events, so a dry run asks first. */
static void try_high_event(struct trial *trial)
{
    trial->select = EVTSEL_COUNTING | high_events[trial->variant];
    if (trial_count(trial, trial_window(trial, &workload_restless, RESTLESS_TURNS, 0)) < RESTLESS_TURNS / 4) {
        case_drop(trial->run);
        return;
    }
    struct watch *watch = watch_begin(trial, 0);
    window_run(armed_window(watch, &workload_restless, 0, SHORTEST_PERIOD));
    if (watch_check_raised(watch, AMD_PMI, 1))
        check_handler_entry(trial, watch);
}

static void run_delivery(struct run *run)
{
    const struct pmu *pmu = run->pmu;
    uint64_t usable = usable_counters(pmu), instructions = event_counters(pmu, ARCH_INSTRUCTIONS);

    try_variants(run, NULL, usable, route_names, low_bits(ROUTE_CPUID), try_route);
    try_variants(run, "emulated", instructions, route_names, BIT(ROUTE_CPUID), try_route);
    try_counters(run, "beside-emulated", pmu->guest ? instructions : 0, test_beside_emulated);
    try_counters(run, "skid", usable, try_skid);
    try_once(run, "simultaneous", try_simultaneous);
    if (pmu->kind == PMU_AMD && pmu->family >= 0x17)
        try_variants(run, "high-event", usable, high_names, low_bits(COUNT_OF(high_names)), try_high_event);
}

SUITE(pmi_delivery) = {
    .name = "pmi.delivery",
    .summary = "one PMI for each wrap, by NMI and by vector, and each counter's skid",
    .unmet = needs_counters,
    .run = run_delivery,
};
