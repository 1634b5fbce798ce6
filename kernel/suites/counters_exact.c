/*
 * Instructions and branches are counted exactly on each counter, also where a hypervisor completes them, and in each
 * order of starting and stopping.
 *
 * The difference between a brief and a longer run is judged, so the window's own cost cancels. An excess is tried
 * again, as an SMI may have caused it; a shortfall never is. AMD promises only bounds, and exactness is a note there.
 */
#include "kernel/suites/trial.h"

#define TURNS 4

/* Which of a window's two WRMSRs counts is not stated, and may depend on the register. */
#define ORDER_SLACK 2
/* Under KVM on AMD, each WRMSR may add an entry to the guest too. */
#define AMD_ORDER_SLACK 16

enum loop {
    LOOP_VARIED,
    LOOP_CPUID,
    LOOP_MSR,
    LOOP_STRING,
    LOOP_IRET,
    LOOPS
};

static const char *const loop_names[LOOPS] = {"varied", "cpuid", "msr", "string", "iret"};
static const struct {
    const struct workload *workload;
    enum rule_id rule;
} loops[LOOPS] = {
    [LOOP_VARIED] = {&workload_varied, CTR_DELTA}, [LOOP_CPUID] = {&workload_cpuid, CTR_DELTA},
    [LOOP_MSR] = {&workload_msr, CTR_DELTA},       [LOOP_STRING] = {&workload_string, CTR_STRING},
    [LOOP_IRET] = {&workload_iret, CTR_FAR},
};

/* Where CPUID says so, one of AMD's counters has a mode for exact retire events. */
static void choose_precisely(struct trial *trial, enum arch_event event)
{
    trial_choose(trial, event);
    if (trial->counter == AMD_PRECISE_COUNTER && trial->pmu->amd_precise_retire)
        trial->select |= AMD_PRECISE_RETIRE;
}

static void count_loop(struct trial *trial, enum arch_event event)
{
    if (trial->variant == LOOP_MSR && trial_neighbour(trial, trial->pmu->counters) == NO_COUNTER) {
        case_drop(trial->run);
        return;
    }
    choose_precisely(trial, event);
    trial_check_exact(trial, loops[trial->variant].rule, loops[trial->variant].workload, TURNS, 0);
}

static void try_instructions(struct trial *trial)
{
    count_loop(trial, ARCH_INSTRUCTIONS);
}

static void try_branches(struct trial *trial)
{
    count_loop(trial, ARCH_BRANCHES);
}

static void try_absolute(struct trial *trial)
{
    struct window *window = trial_window(trial, &workload_varied, TURNS, 0);
    uint64_t expected = scene_count(&window->scene, 0) + WINDOW_STOP_LOADS + 1;
    trial_check_within(trial, CTR_ABS, "instructions", expected, expected, trial_count(trial, window));
}

enum order {
    CONTROL_FIRST = 1 << 0, /* so the global control starts the counter */
    GLOBAL_FIRST = 1 << 1,  /* the global control stops it */
    ORDERS = 4,
};

static const char *const order_names[ORDERS] = {NULL, "global-starts", "global-stops", "global-does-both"};

static uint64_t count_in_order(struct trial *trial, uint64_t order)
{
    struct window *window = window_open(trial->run, &workload_counted, TURNS, 0);
    bool control_first = order & CONTROL_FIRST, global_first = order & GLOBAL_FIRST;

    window->start[!control_first] = control_write(trial, trial->select);
    window->start[control_first] = global_write(trial, BIT(trial->counter));
    window->stop[!global_first] = global_write(trial, 0);
    window->stop[global_first] = control_write(trial, 0);
    uint64_t first = trial_count(trial, window), second = trial_count(trial, window);
    return MIN(first, second);
}

/* Against the order in which the counter's own control does both. */
static void try_order(struct trial *trial)
{
    uint64_t slack = trial->pmu->kind == PMU_AMD ? AMD_ORDER_SLACK : ORDER_SLACK;
    uint64_t usual = count_in_order(trial, 0), count = count_in_order(trial, trial->variant);
    trial_retry(trial, check_range(trial->verdict, CTR_ORDER, event_names[trial->event], usual - MIN(usual, slack),
                                   usual + slack, count));
}

static void run_exact(struct run *run)
{
    const struct pmu *pmu = run->pmu;
    try_variants(run, "instructions", event_counters(pmu, ARCH_INSTRUCTIONS), loop_names, low_bits(LOOPS),
                 try_instructions);
    try_variants(run, "branches", event_counters(pmu, ARCH_BRANCHES), loop_names, low_bits(LOOP_IRET), try_branches);
    if (pmu->kind == PMU_INTEL)
        try_counters(run, "absolute", event_counters(pmu, ARCH_INSTRUCTIONS), try_absolute);
    if (counters_global(pmu))
        try_variants(run, "order", exact_counters(pmu), order_names, BITS(ORDERS - 1, 1), try_order);
}

SUITE(counters_exact) = {
    .name = "counters.exact",
    .summary = "exact instructions and branches on each counter, in each order of starting and stopping",
    .unmet = needs_exact_event,
    .run = run_exact,
};
