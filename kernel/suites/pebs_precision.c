/*
 * Where records fall. The skid of each counter is measured from one record to the next, less the reload period, which
 * leaves the edges of the window out of it. It fails only where PDist or reduced skid is promised. Then a record is
 * aimed at each instruction of a loop that has one of every kind, and at those that hold off interrupts.
 *
 * Arming takes time, so a healthy part may never sample some instruction. The table of kinds shows which it did.
 */
#include "kernel/suites/pebs_case.h"
#include "lib/msr.h"

/* The loads past the wrap in which a record may come */
#define LATER_LOADS 64

struct axes {
    const uint64_t *counter, *event, *phase;
};

/* RIP and R15 give a record's event. */
static bool has_registers(const struct pmu *pmu)
{
    return pmu->pebs_format < 4 ? pmu->capabilities & CAP_PEBS_REGISTERS : pebs_groups(pmu) & GROUP_GPR;
}

static void open_case(struct run *run, struct pebs_case *test, const struct workload *workload)
{
    pebs_case_init(test, run->pmu, GROUP_GPR);
    test->workload = workload;
}

static void measure_skid(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_event event = pebs_usual_event(run->pmu, counter);
    uint32_t distances = run->options->level == LEVEL_QUICK ? 4 : 16;
    struct pebs_case test;
    open_case(run, &test, event.causes ? &workload_branches : &workload_kinds);
    pebs_case_repeat(run, &test, counter, event, LONG_PERIOD, distances + 1);
    if (!pebs_case_run(run, &test))
        return;
    for (uint32_t bucket = 0; bucket < SKID_BUCKETS; bucket++)
        if (test.summary.counters[counter].skids[bucket])
            case_tally(run, "skid", counter_name(counter), skid_bucket_names[bucket],
                       test.summary.counters[counter].skids[bucket]);
}

static const char *kind_of(const struct instruction *instruction)
{
    uint32_t flags = instruction->flags;
    if (flags & (IS_CALL | IS_RETURN | IS_INDIRECT))
        return flags & IS_CALL ? "call" : flags & IS_RETURN ? "return" : "indirect";
    if (flags & IS_BRANCH)
        return !(flags & IS_CONDITIONAL) ? "jump" : flags & IS_TAKEN ? "taken" : "untaken";
    return flags & IS_LOAD ? "load" : flags & IS_STORE ? "store" : "other";
}

static void sample_kinds(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_event event = pebs_event(run->pmu, counter, (uint32_t)*axes->event);
    struct pebs_case test;
    if (!(pebs_event_kinds(run->pmu, counter) & BIT(*axes->event)) ||
        *axes->phase >= workload_count(&workload_kinds, event.causes)) {
        case_drop(run);
        return;
    }
    open_case(run, &test, &workload_kinds);
    pebs_case_expect(run, &test, counter, event, pebs_short_period(run->pmu, *axes->phase));
    pebs_case_stop_at_first(&test, run->pmu);
    if (pebs_case_run(run, &test))
        for_each_bit (index, test.summary.kinds)
            case_tally(run, "sampled", "kinds", kind_of(&workload_kinds.instructions[index]), 1);
}

/* A late record shows as a wrong cause with the load event, and as a wrong distance with PDist. */
static void sample_shadows(struct run *run, void *context)
{
    const struct axes *axes = context;
    const struct pmu *pmu = run->pmu;
    uint32_t counter = (uint32_t)*axes->counter;
    struct pebs_event event = pebs_event(pmu, counter, (uint32_t)*axes->event);
    struct pebs_case test;
    if (!(pebs_event_kinds(pmu, counter) & BIT(*axes->event)) ||
        (!event.causes && !((pmu->core->pdist | pmu->core->reduced_skid) & BIT(counter)))) {
        case_drop(run);
        return;
    }
    if (pebs_skips_for_sibling(run, event))
        return;
    open_case(run, &test, &workload_shadows);
    if (event.causes) {
        /* Nothing promises that a MOV to SS counts as a load, so no record is demanded. */
        pebs_case_expect(run, &test, counter, event, pebs_short_period(pmu, 1));
        pebs_case_stop_at_first(&test, pmu);
        test.plan.expected = 0;
        test.events += LATER_LOADS;
    } else {
        pebs_case_repeat(run, &test, counter, event, LONG_PERIOD, (uint32_t)workload_shadows.count + 1);
    }
    if (pebs_case_run(run, &test) && !test.summary.kinds && !run->verdict.count)
        case_skip(run, "no record fell on the MOV to SS");
}

static void precision(struct run *run)
{
    const struct pmu *pmu = run->pmu;
    uint64_t counters = pebs_counters_with(pmu, EXACT_KINDS), phases[AXIS_VALUES];
    struct axes axes;

    struct grid grid = {.name = "skid"};
    axes.counter = grid_counters(&grid, counters);
    if (has_registers(pmu))
        pebs_run_grid(run, &grid, measure_skid, &axes);
    else
        run_skip(run, "skid", "basic records do not tell on which event they came");

    for (uint32_t i = 0; i < workload_kinds.count; i++)
        phases[i] = i;
    grid = (struct grid){.name = "kinds"};
    axes.counter = grid_counters(&grid, counters);
    axes.event = grid_names(&grid, "event", pebs_event_names, EXACT_KINDS | BIT(EVENT_TAKEN));
    axes.phase = grid_numbers(&grid, "phase", AXIS_DECIMAL, phases, (uint32_t)workload_kinds.count);
    pebs_run_grid(run, &grid, sample_kinds, &axes);

    grid = (struct grid){.name = "shadow"};
    axes.counter = grid_counters(&grid, counters);
    axes.event = grid_names(&grid, "event", pebs_event_names, BIT(EVENT_INSTRUCTIONS) | BIT(EVENT_LOADS));
    pebs_run_grid(run, &grid, sample_shadows, &axes);
}

SUITE(pebs_precision) = {
    .name = "pebs.precision",
    .summary = "each counter's skid, and a record on every kind of instruction",
    .unmet = pebs_unmet,
    .run = precision,
};
