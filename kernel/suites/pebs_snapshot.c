/*
 * The counters group over several records: single, sparse and full masks of stopped and of running counters, with and
 * without the metrics. Each counter holds its own full-width pattern, so a value in the wrong place shows.
 *
 * Nothing says whether a running counter's value includes the triggering instruction, so only the order is judged.
 */
#include "kernel/suites/pebs_case.h"

#define RECORDS 3

enum mask {
    MASK_SELF,
    MASK_SINGLE,
    MASK_SPARSE,
    MASK_FULL
};
static const char *const mask_names[] = {"self", "single", "sparse", "full"};

struct axes {
    const uint64_t *counter, *mask, *running, *metrics;
};

static const char *unmet(const struct pmu *pmu, const struct options *options)
{
    const char *reason = pebs_unmet(pmu, options);
    return reason || pebs_groups(pmu) & GROUP_COUNTERS ? reason : "these PEBS records have no counters group";
}

static uint64_t included_counters(struct run *run, uint32_t counter, uint64_t mask)
{
    uint64_t all = pebs_snapshot_counters(run->pmu);
    const uint64_t masks[] = {BIT(counter), BIT(bit_after(all, counter)), all & (0x5555555555555555U << counter % 2),
                              all};
    return masks[mask];
}

static void snapshot_one(struct run *run, void *context)
{
    const struct axes *axes = context;
    const struct pmu *pmu = run->pmu;
    uint32_t counter = (uint32_t)*axes->counter;
    uint64_t included = included_counters(run, counter, *axes->mask);
    uint64_t running = (*axes->running ? included : 0) | (*axes->metrics ? BIT(SLOTS_COUNTER) : 0);
    struct pebs_case test;
    pebs_case_init(&test, pmu, GROUP_COUNTERS | (*axes->metrics ? GROUP_METRICS : 0));
    pebs_case_repeat(run, &test, counter, pebs_usual_event(pmu, counter), pebs_short_period(pmu, 19), RECORDS);
    pebs_plan_include(&test.plan, pmu, included, running, random_next(&run->random));
    test.plan.threshold = RECORDS * pebs_plan_size(&test.plan, pmu, BIT(counter));
    pebs_case_run(run, &test);
}

/* A counter of cycles or slots has no use for short periods, so it writes one record, with all the others running. */
static void snapshot_ticks(struct run *run, void *context)
{
    const struct pmu *pmu = run->pmu;
    const struct axes *axes = context;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_event event = pebs_usual_event(pmu, counter);
    if (event.precision == OCCASIONAL) {
        case_drop(run);
        return;
    }
    uint64_t all = pebs_snapshot_counters(pmu);
    struct pebs_case test;
    pebs_case_init(&test, pmu, GROUP_COUNTERS);
    pebs_case_expect(run, &test, counter, event, LONG_PERIOD);
    pebs_plan_include(&test.plan, pmu, all, all, random_next(&run->random));
    pebs_case_stop_at_first(&test, pmu);
    pebs_case_run(run, &test);
}

static void snapshot(struct run *run)
{
    static const char *const states[] = {"stopped", "running"}, *const switches[] = {"off", "on"};
    struct grid grid = {0};
    struct axes axes;
    uint64_t exact = pebs_counters_with(run->pmu, EXACT_KINDS);
    axes.counter = grid_counters(&grid, exact);
    axes.mask = grid_names(&grid, "mask", mask_names, BITS(3, 0));
    axes.running = grid_names(&grid, NULL, states, BITS(1, 0));
    axes.metrics = grid_names(&grid, "metrics", switches, pebs_groups(run->pmu) & GROUP_METRICS ? BITS(1, 0) : BIT(0));
    pebs_run_grid(run, &grid, snapshot_one, &axes);

    grid = (struct grid){.name = "ticks"};
    axes.counter = grid_counters(&grid, run->pmu->pebs_counters & ~exact);
    pebs_run_grid(run, &grid, snapshot_ticks, &axes);
}

SUITE(pebs_snapshot) = {
    .name = "pebs.snapshot",
    .summary = "the counters group and the metrics, over several records",
    .unmet = unmet,
    .run = snapshot,
};
