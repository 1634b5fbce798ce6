/*
 * The buffer with more than one record in it: reloads, the threshold, a full buffer, mixed sizes and collisions.
 *
 * How many records a run gives depends on the skid, so a case asks only for as many as it needs to mean anything, and
 * runs a longer workload before it fails for want of them.
 */
#include "kernel/suites/pebs_case.h"

struct axes {
    const uint64_t *counter, *value;
};

static void repeat(struct run *run, struct pebs_case *test, uint64_t counter, uint64_t period, uint32_t records)
{
    pebs_case_repeat(run, test, (uint32_t)counter, pebs_usual_event(run->pmu, (uint32_t)counter), period, records);
}

/* Runs a case that must get further than its first record. */
static void run_until(struct run *run, struct pebs_case *test, uint64_t bytes)
{
    if (!pebs_case_run(run, test) || test->summary.missing || test->result->full)
        return;
    /* A PMI below the threshold has stopped the counter, and has its own finding. */
    if (test->result->nmis && test->result->used < bytes)
        return;
    if (test->result->used >= bytes || !pebs_retry_longer(run, RECORD_RETRIES, true))
        finding_because(
            check_range(&run->verdict, PEBS_RELOAD, "index", bytes, test->plan.capacity, test->result->used),
            "the counter wrote no more records");
}

static void reload(struct run *run, void *context)
{
    const struct axes *axes = context;
    struct pebs_case test;
    if (*axes->value < run->pmu->core->period_floor || *axes->value > BIT(16)) {
        case_skip(run, "the period is below the core's floor, or above 65,536");
        return;
    }
    pebs_case_init(&test, run->pmu, GROUP_GPR);
    repeat(run, &test, *axes->counter, *axes->value, *axes->value < LONG_PERIOD ? 6 : 3);
    run_until(run, &test, 2ULL * pebs_plan_size(&test.plan, run->pmu, test.plan.sampling));
}

/* A threshold of that many records is reached. With 0, the one record stays just below it. */
static void threshold(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint32_t counter = (uint32_t)*axes->counter, records = (uint32_t)*axes->value;
    uint64_t period = pebs_short_period(run->pmu, 14);
    struct pebs_case test;
    if (*axes->value > 16) {
        case_skip(run, "the threshold is more than 16 records");
        return;
    }
    pebs_case_init(&test, run->pmu, GROUP_MEMORY);
    if (records)
        repeat(run, &test, counter, period, records);
    else
        pebs_case_expect(run, &test, counter, pebs_usual_event(run->pmu, counter), period);
    test.plan.threshold = (records ? records : 2) * pebs_plan_size(&test.plan, run->pmu, BIT(counter));
    run_until(run, &test, records ? test.plan.threshold : 0);
}

/* An architectural buffer is whole pages, and its records do not divide them. */
static void fill(struct run *run, void *context)
{
    const struct axes *axes = context;
    struct pebs_case test;
    pebs_case_init(&test, run->pmu, GROUP_MEMORY | GROUP_GPR | (*axes->value ? GROUP_XMM : 0));
    repeat(run, &test, *axes->counter, pebs_short_period(run->pmu, 14), run->pmu->pebs == PEBS_ARCH ? 20 : 6);
    uint32_t size = pebs_plan_size(&test.plan, run->pmu, test.plan.sampling);
    test.plan.capacity = run->pmu->pebs == PEBS_ARCH ? PAGE_SIZE : 3 * size + (*axes->value ? size - 8 : 0);
    run_until(run, &test, test.plan.capacity);
}

static void mix_sizes(struct run *run, void *context)
{
    const struct axes *axes = context;
    const struct pmu *pmu = run->pmu;
    uint32_t counter = (uint32_t)*axes->counter, partner = bit_after(pebs_counters_with(pmu, EXACT_KINDS), counter);
    struct pebs_case test;
    pebs_case_init(&test, run->pmu, GROUP_GPR | GROUP_XMM);
    pebs_case_repeat(run, &test, counter, pebs_event_in_company(pmu, counter), pebs_short_period(pmu, 21), 6);
    pebs_case_repeat(run, &test, partner, pebs_event_in_company(pmu, partner), pebs_short_period(pmu, 35), 4);
    test.plan.adaptive &= ~BIT(partner);
    test.plan.other_groups = pmu->pebs == PEBS_ARCH ? GROUP_MEMORY & pebs_groups(pmu) : 0;
    test.workload = &workload_branches;
    pebs_case_run(run, &test);
}

/* Two counters wrap on one event. With the axis's value, only the first is adaptive. */
static void collide(struct run *run, void *context)
{
    const struct axes *axes = context;
    const struct pmu *pmu = run->pmu;
    uint32_t counter = (uint32_t)*axes->counter, partner = bit_after(pebs_counters_with(pmu, EXACT_KINDS), counter);
    uint32_t kinds = pebs_event_kinds(pmu, counter) & pebs_event_kinds(pmu, partner) & EXACT_KINDS;
    struct pebs_case test;
    if (!kinds) {
        case_drop(run);
        return;
    }
    pebs_case_init(&test, run->pmu, GROUP_GPR);
    for_each_bit (each, BIT(counter) | BIT(partner))
        pebs_case_expect(run, &test, each, pebs_event(pmu, each, next_bit(kinds, 0)), pebs_short_period(pmu, 14));
    test.plan.adaptive &= *axes->value ? BIT(counter) : ~0ULL;
    if (pebs_case_run(run, &test))
        case_measured(run, PEBS_MERGE, "records", "pair", test.summary.records);
}

static void buffer(struct run *run)
{
    static const char *const rooms[] = {"exact", "partial"}, *const mixes[] = {"alike", "unlike"};
    const struct pmu *pmu = run->pmu;
    uint64_t counters = pebs_counters_with(pmu, EXACT_KINDS);
    const uint64_t periods[] = {pebs_short_period(pmu, 31), pmu->core->period_floor > 64 ? 192 : 64, LONG_PERIOD};
    struct axes axes;

    struct grid grid = {.name = "reload"};
    axes.counter = grid_counters(&grid, counters);
    axes.value = grid_numbers(&grid, "period", AXIS_DECIMAL, periods, COUNT_OF(periods));
    pebs_run_grid(run, &grid, reload, &axes);

    grid = (struct grid){.name = "threshold"};
    axes.counter = grid_counters(&grid, counters);
    axes.value = grid_numbers(&grid, "records", AXIS_DECIMAL, (const uint64_t[]){0, 1, 2, 5}, 4);
    pebs_run_grid(run, &grid, threshold, &axes);

    grid = (struct grid){.name = "full"};
    axes.counter = grid_counters(&grid, counters);
    axes.value = grid_names(&grid, "room", rooms, pmu->pebs_format < 4 ? BIT(0) : BITS(1, 0));
    pebs_run_grid(run, &grid, fill, &axes);

    if (count_bits(counters) < 2)
        return;
    grid = (struct grid){.name = "mixed"};
    axes.counter = grid_counters(&grid, counters);
    pebs_run_grid(run, &grid, mix_sizes, &axes);

    grid = (struct grid){.name = "colliding"};
    axes.counter = grid_counters(&grid, counters);
    axes.value = grid_names(&grid, NULL, mixes, pebs_groups(pmu) ? BITS(1, 0) : BIT(0));
    pebs_run_grid(run, &grid, collide, &axes);
}

SUITE(pebs_buffer) = {
    .name = "pebs.buffer",
    .summary = "reloads, the threshold, a full buffer, mixed sizes and colliding counters",
    .unmet = pebs_unmet,
    .run = buffer,
};
