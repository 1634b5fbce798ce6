/*
 * What software does to a PEBS counter: filter it by privilege, stop it or clear its status between the wrap and the
 * record, and ask for its interrupt too.
 *
 * Most of these may or may not give a record on a healthy part. So they judge the record that comes, and what is left
 * for the next run, but demand none.
 */
#include "kernel/suites/pebs_case.h"
#include "kernel/suites/pebs_guest.h"
#include "lib/msr.h"

/* More than the code around a loop can count at the other privilege level */
#define FILTER_PERIOD 128
#define ARMED_TURNS   20
#define LATER_EVENTS  64

struct axes {
    const uint64_t *counter, *value;
};

static struct pebs_counter *open_case(struct run *run, struct pebs_case *test, uint32_t counter,
                                      struct pebs_event event, uint64_t period)
{
    pebs_case_init(test, run->pmu, GROUP_GPR);
    test->plan.adaptive = BIT(counter);
    test->events = period + LATER_EVENTS;
    return pebs_plan_add(&test->plan, run->pmu, counter, event, -period, &run->random);
}

/* The loop runs at the level that the counter does not select. */
static void filter(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_event event = pebs_usual_event(run->pmu, counter);
    struct pebs_case test;
    /* The way to CPL 3 and back takes any number of cycles. */
    if (*axes->value && event.precision != PRECISE) {
        case_drop(run);
        return;
    }
    open_case(run, &test, counter, event, FILTER_PERIOD)->control = *axes->value ? EVTSEL_OS : EVTSEL_USR;
    test.window_flags = *axes->value ? WINDOW_USER : 0;
    pebs_case_run(run, &test);
}

/* The last branch of the loop wraps the counter. The run after that must start clean. */
static void stop_armed(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_event event = pebs_event(run->pmu, counter, EVENT_BRANCHES);
    uint64_t period = ARMED_TURNS * workload_count(&workload_branches, IS_BRANCH);
    struct pebs_case test;
    open_case(run, &test, counter, event, period);
    test.events = period;
    if (!pebs_case_run(run, &test) || verdict_get_outcome(&run->verdict) > OUTCOME_NOTE)
        return;
    bool armed = !test.summary.records && test.result->finals[counter] < period;
    /* A guest cannot clear a bit that it is not shown. */
    if (armed &&
        check_equal(&run->verdict, PEBS_OVF_CLEAR, "status", test.result->status | BIT(counter), test.result->status))
        return;

    open_case(run, &test, counter, event, 0);
    pebs_case_run(run, &test);
}

/* The counter overflows just before, on or after a WRMSR that clears its status bit or clears nothing. */
static bool write_status(struct run *run, struct pebs_case *test, const struct axes *axes, uint64_t cleared)
{
    uint32_t counter = (uint32_t)*axes->counter;
    open_case(run, test, counter, pebs_event(run->pmu, counter, EVENT_INSTRUCTIONS), *axes->value % BIT(16));
    test->plan.write_status = true;
    test->plan.cleared = cleared;
    if (!cleared && *axes->value % BIT(16) > EVENTS_TO_STATUS_WRITE)
        test->plan.expected = BIT(counter);
    return pebs_case_run(run, test);
}

static void clear_status(struct run *run, void *context)
{
    const struct axes *axes = context;
    struct pebs_case test;
    write_status(run, &test, axes, BIT(*axes->counter));
}

static void wrap_on_wrmsr(struct run *run, void *context)
{
    struct pebs_case test;
    if (!write_status(run, &test, context, 0))
        return;
    if (test.plan.counters[pebs_plan_get_first_counter(&test.plan)].event.causes)
        case_skip(run, "KVM gives this counter no records of instructions, so nothing overflows on the WRMSR");
    else if (!test.summary.records && !test.plan.expected)
        pebs_guest_excuse(run, &test, check_equal(&run->verdict, PEBS_LIVE, "records", 1, 0));
}

/* The second run has no threshold, so that the interrupt bit alone must raise the PMI. */
static void interrupt(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_case test;
    open_case(run, &test, counter, pebs_usual_event(run->pmu, counter), pebs_short_period(run->pmu, 14))->control |=
        EVTSEL_INT;
    pebs_case_stop_at_first(&test, run->pmu);
    if (!pebs_case_run(run, &test) || verdict_get_outcome(&run->verdict) > OUTCOME_NOTE)
        return;
    test.plan.threshold = NO_THRESHOLD;
    if (pebs_case_run(run, &test) && test.summary.records)
        check_range(&run->verdict, PEBS_INT, "pmis", 1, 2, test.result->nmis);
}

static void control(struct run *run)
{
    static const char *const levels[] = {"user-only", "kernel-only"};
    static const uint64_t periods[] = {2, 3, 4, 5};
    /* From period 6 on, the hypervisor has added the WRMSR to the counter, and a record is due. */
    static const uint64_t emulated_periods[] = {4, 5, 6, 7, 8, 9, 10, 12, 16, 32};
    const struct pmu *pmu = run->pmu;
    uint64_t instructions = pebs_counters_with(pmu, BIT(EVENT_INSTRUCTIONS));
    struct axes axes;

    struct grid grid = {.name = "filter"};
    axes.counter = grid_counters(&grid, pebs_counters_with(pmu, UINT32_MAX));
    axes.value = grid_names(&grid, NULL, levels, BITS(1, 0));
    pebs_run_grid(run, &grid, filter, &axes);

    grid = (struct grid){.name = "armed"};
    axes.counter = grid_counters(&grid, pebs_counters_with(pmu, BIT(EVENT_BRANCHES)));
    pebs_run_grid(run, &grid, stop_armed, &axes);

    grid = (struct grid){.name = "cleared"};
    axes.counter = grid_counters(&grid, instructions);
    axes.value = grid_numbers(&grid, "period", AXIS_DECIMAL, periods, COUNT_OF(periods));
    pebs_run_grid(run, &grid, clear_status, &axes);

    grid = (struct grid){.name = "emulated"};
    axes.counter = grid_counters(&grid, pmu->guest ? instructions : 0);
    axes.value = grid_numbers(&grid, "period", AXIS_DECIMAL, emulated_periods, COUNT_OF(emulated_periods));
    pebs_run_grid(run, &grid, wrap_on_wrmsr, &axes);

    /* Core 2 forbids the interrupt bit beside PEBS. */
    grid = (struct grid){.name = "interrupting"};
    axes.counter = grid_counters(&grid, pmu->pebs_format ? pebs_counters_with(pmu, EXACT_KINDS) : 0);
    pebs_run_grid(run, &grid, interrupt, &axes);
}

SUITE(pebs_control) = {
    .name = "pebs.control",
    .summary = "privilege filters, and a counter that is stopped or cleared while it is armed",
    .unmet = pebs_unmet,
    .run = control,
};
