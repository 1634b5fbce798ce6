/*
 * Sweeps the raw event of event= over the counters that allow it. Each counts it in a loop with loads, stores and
 * branches and in one with cache misses, and each that has PEBS samples it with every record group that can be chosen.
 *
 * Unless the event is one of the core's table, nothing says how often it happens or at which instruction. Counts are
 * therefore notes, a record need only hold a true state of the loop, and an event that does not happen is a skip.
 */
#include "kernel/suites/pebs_raw.h"
#include "kernel/suites/trial.h"
#include "kernel/workloads/memory.h"

#define COUNTED_TURNS 64

static const char *const loop_names[] = {"mixed", "misses"};
static const struct workload *const loops[] = {&workload_mixed, &workload_mixed_loads};

static void count(struct trial *trial)
{
    uint16_t code = (uint16_t)trial->run->options->event;
    if (!event_prepare(trial->run, code, LEAST_LATENCY))
        return;
    trial->select = code | EVTSEL_COUNTING;
    uint64_t events = trial_count(trial, trial_window(trial, loops[trial->variant], COUNTED_TURNS, 0));
    if (!events)
        case_skip(trial->run, "the event did not happen in the loop");
    case_measured(trial->run, EVENT_COUNT, loop_names[trial->variant], counter_name(trial->counter), events);
}

struct axes {
    const uint64_t *counter, *groups, *loop;
};

static void sample(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint16_t code = (uint16_t)run->options->event;
    if (*axes->groups & ~(pebs_groups(run->pmu) & (GROUP_MEMORY | GROUP_GPR | GROUP_XMM | GROUP_LBR))) {
        case_skip(run, "this suite chooses from the memory, GPR, XMM and LBR groups that the PMU has");
        return;
    }
    if (!event_prepare(run, code, LEAST_LATENCY))
        return;
    struct pebs_case test;
    pebs_raw_plan(run, &test, (uint32_t)*axes->counter, code, (uint32_t)*axes->groups);
    struct pebs_event event = test.plan.counters[*axes->counter].event;
    /* A precise event gets the loop that suits it, in which nothing but its own instructions count. */
    if (event.precision == PRECISE && *axes->loop) {
        case_drop(run);
        return;
    }
    test.workload = event.precision == PRECISE ? NULL : loops[*axes->loop];
    test.plan.lbr_recording = test.plan.groups & GROUP_LBR && run->pmu->lbr_depths;
    pebs_raw_run(run, &test);
}

static void run_event(struct run *run)
{
    const struct pmu *pmu = run->pmu;
    uint16_t code = (uint16_t)run->options->event;
    try_variants(run, "count", allowed_counters(pmu, code), loop_names, low_bits(COUNT_OF(loops)), count);

    uint32_t usual = pebs_groups(pmu) & (GROUP_MEMORY | GROUP_GPR | GROUP_XMM);
    const uint64_t groups[] = {0, usual, usual | (pmu->lbr_depths ? pebs_groups(pmu) & GROUP_LBR : 0)};
    struct grid grid = {.name = "sample"};
    struct axes axes = {.counter = grid_counters(&grid, allowed_pebs_counters(pmu, code))};
    axes.groups = grid_numbers(&grid, "cfg", AXIS_HEX, groups, COUNT_OF(groups));
    axes.loop = grid_names(&grid, NULL, loop_names, low_bits(COUNT_OF(loops)));
    pebs_run_grid(run, &grid, sample, &axes);
    if (!allowed_pebs_counters(pmu, code))
        run_skip(run, "sample", pmu->pebs == PEBS_NONE ? pmu->no_pebs : "no PEBS counter allows the event");
}

static const char *unmet(const struct pmu *pmu, const struct options *options)
{
    if (!options->event)
        return pmu->pebs == PEBS_NONE ? pmu->no_pebs : "no event= given";
    if (pmu->kind != PMU_INTEL)
        return pmu->kind == PMU_NONE ? pmu->absent : "event= is for Intel's PMU";
    return allowed_counters(pmu, (uint16_t)options->event) ? NULL : "no counter allows the event";
}

SUITE(pebs_raw_event) = {
    .name = "pebs.event",
    .summary = "The raw event of event= on the counters that allow it",
    .flags = SUITE_ONE_THREAD,
    .unmet = unmet,
    .run = run_event,
};
