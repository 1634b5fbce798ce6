/*
 * The LBR group at every depth. With recording off, a record must copy this CPU's own registers and nobody else's; that
 * comes first, before anything has turned recording on. With it on, the entries must be the loop's taken branches.
 *
 * Entries from before the loop are not judged, so the period is long enough to fill the deepest stack.
 */
#include "kernel/pmu/lbr.h"
#include "kernel/suites/pebs_case.h"

enum stack {
    STACK_UNTOUCHED,
    STACK_FILLED,
    STACK_RECORDING
};
static const char *const stack_names[] = {"untouched", "filled", "recording"};

struct axes {
    const uint64_t *stack, *depth, *entries, *counter;
};

static const char *unmet(const struct pmu *pmu, const struct options *options)
{
    const char *reason = pebs_unmet(pmu, options);
    return reason || pebs_groups(pmu) & GROUP_LBR ? reason : "these PEBS records have no LBR group";
}

static bool has_depth(const struct pmu *pmu, uint64_t depth)
{
    return depth == pebs_lbr_depth(pmu) ||
           (depth % 8 == 0 && depth - 8 < LBR_LIMIT && pmu->lbr_depths & BIT(depth / 8 - 1));
}

/* Architectural PEBS takes the whole stack. Asking for more than the depth is defined for architectural LBRs alone. */
static bool can_ask(const struct pmu *pmu, uint64_t entries, uint64_t depth)
{
    if (pmu->pebs == PEBS_ARCH)
        return entries == depth;
    return entries - 1 < (pmu->arch_lbr ? LBR_LIMIT : depth);
}

static void copy_stack(struct run *run, void *context)
{
    const struct axes *axes = context;
    const struct pmu *pmu = run->pmu;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_event event = pebs_usual_event(pmu, counter);
    struct pebs_case test;
    if (!has_depth(pmu, *axes->depth) || !can_ask(pmu, *axes->entries, *axes->depth)) {
        case_drop(run);
        return;
    }
    pebs_case_init(&test, pmu, GROUP_LBR | GROUP_GPR);
    test.plan.lbr_depth = (uint32_t)*axes->depth;
    test.plan.lbr_entries = (uint32_t)*axes->entries;
    test.plan.lbr_recording = *axes->stack == STACK_RECORDING;
    test.workload = &workload_kinds;
    if (*axes->stack == STACK_FILLED) {
        lbr_set_depth(pmu, test.plan.lbr_depth);
        lbr_fill(pmu, pebs_plan_lbr_entries(&test.plan), &run->random, nullptr);
    }
    uint64_t period = test.plan.lbr_recording ? 3 * test.plan.lbr_depth + random_next(&run->random) % 16 : 0;
    pebs_case_expect(run, &test, counter, event, pebs_short_period(pmu, period));
    pebs_case_stop_at_first(&test, pmu);
    pebs_case_run(run, &test);
}

static void lbr(struct run *run)
{
    static const uint64_t entries[] = {1, 8, 9, 16, 24, 31, 32};
    const struct pmu *pmu = run->pmu;
    uint64_t depths[LBR_LIMIT / 8];
    uint32_t depth_count = 0;
    for (uint64_t depth = 8; depth <= LBR_LIMIT; depth += 8)
        if (has_depth(pmu, depth))
            depths[depth_count++] = depth;

    struct grid grid = {0};
    struct axes axes;
    axes.stack = grid_names(&grid, NULL, stack_names, pmu->lbr_depths ? BITS(2, 0) : BIT(STACK_UNTOUCHED));
    axes.depth = grid_numbers(&grid, "depth", AXIS_DECIMAL, depths, depth_count);
    axes.entries = grid_numbers(&grid, "entries", AXIS_DECIMAL, entries, COUNT_OF(entries));
    /* The first and the last counter. The sweep has the group on all. */
    uint64_t counters = pebs_counters_with(pmu, EXACT_KINDS);
    if (run->options->level != LEVEL_FULL && !run->options->case_id[0] && counters)
        counters = pebs_end_counters(counters);
    axes.counter = grid_counters(&grid, counters);
    pebs_run_grid(run, &grid, copy_stack, &axes);
    if (!pmu->lbr_depths)
        run_skip(run, "recording", "this CPU offers no LBRs");
}

SUITE(pebs_lbr) = {
    .name = "pebs.lbr",
    .summary = "the LBR group at every depth, with recording on and off",
    .unmet = unmet,
    .run = lbr,
};
