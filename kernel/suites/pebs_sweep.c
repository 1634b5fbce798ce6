/*
 * The main sweep: every PEBS counter, start value, set of groups and adaptive bit, then several counters together.
 *
 * A start value near the wrap must give one record and a PMI, and the others must give neither. The event, the CPL, the
 * number of LBR entries and the snapshot's mask are minor axes. A sweep could mislead by a workload too short for the
 * record, so a case without one runs again with a long workload before it fails.
 */
#include "kernel/suites/pebs_case.h"
#include "lib/msr.h"

/* Enough to carry a start value across the boundary just above it */
#define IDLE_EVENTS 4
/* A start value from `case=` that is further from the wrap is not run up to it. */
#define LONGEST_PERIOD BIT(20)
#define SHORTEST_IDLE  BIT(30)

/* The counter and the start value. While they hold, so do the values of the stopped counters. */
#define STEADY_AXES 2

#define NO_SUCH_GROUPS "this PMU does not offer those groups"

static const uint64_t starts[] = {
    0, -1ULL, -2ULL, -5ULL, -13ULL, -(uint64_t)LONG_PERIOD, 0x7ffffffe, 0x80000000, 0xfffffffe, 0x100000000,
};
static const char *const bit_names[] = {"basic", "adaptive"};

enum snapshot_mask {
    MASK_SELF,
    MASK_SPARSE,
    MASK_FULL
};
static const char *const mask_names[] = {"self", "sparse", "full"};

struct sweep {
    const uint64_t *counter, *start, *groups, *adaptive, *event, *cpl, *entries, *mask;
};

/* Architectural PEBS has the mask in an MSR for each counter, so there it holds for a counter and a start value. */
static uint64_t snapshot_counters(struct run *run, uint32_t counter, uint64_t mask, uint64_t key)
{
    uint64_t all = pebs_snapshot_counters(run->pmu);
    if (mask == MASK_SPARSE)
        all &= run->pmu->pebs == PEBS_ARCH ? key : random_next(&run->random);
    return mask == MASK_SELF ? BIT(counter) : all;
}

/* Neighbouring cases share a key, so that the stopped counters need not be written for each. */
static uint64_t snapshot_key(const struct run *run, uint64_t first, uint64_t second)
{
    uint64_t state = run->seed;
    state = random_next(&state) ^ first;
    state = random_next(&state) ^ second;
    return random_next(&state);
}

/* LBRs and metrics run only where a record is to show them. */
static void feed_groups(struct run *run, struct pebs_plan *plan, uint64_t counters, uint64_t key)
{
    bool shown = plan->expected & plan->adaptive;
    uint32_t groups = plan->groups;
    plan->lbr_recording = shown && groups & GROUP_LBR && run->pmu->lbr_depths;
    pebs_plan_include(plan, run->pmu, groups & GROUP_COUNTERS ? counters : 0,
                      shown && groups & GROUP_METRICS ? BIT(SLOTS_COUNTER) : 0, key);
}

static void shape_groups(struct run *run, struct pebs_plan *plan, const struct sweep *sweep)
{
    uint32_t counter = (uint32_t)*sweep->counter;
    uint64_t key = snapshot_key(run, counter, *sweep->start);
    uint64_t mask = sweep->mask && plan->expected & plan->adaptive ? *sweep->mask : MASK_SELF;
    if (sweep->entries)
        plan->lbr_entries = (uint32_t)*sweep->entries;
    feed_groups(run, plan, snapshot_counters(run, counter, mask, key), key);
}

static const char *unrunnable(const struct pmu *pmu, const struct sweep *sweep, uint64_t period)
{
    if (*sweep->groups & ~(uint64_t)pebs_groups(pmu))
        return NO_SUCH_GROUPS;
    if (period > LONGEST_PERIOD && period < SHORTEST_IDLE)
        return "the period is too long to reach, and too short to rule out";
    if (*sweep->cpl != 0 && *sweep->cpl != 3)
        return "workloads run at CPL 0 or 3";
    if (sweep->entries && *sweep->entries - 1 >= pebs_lbr_depth(pmu))
        return "the LBRs do not have that many entries";
    return NULL;
}

static void sweep_one(struct run *run, void *context)
{
    const struct sweep *sweep = context;
    const struct pmu *pmu = run->pmu;
    uint32_t counter = (uint32_t)*sweep->counter;
    struct pebs_case test;
    pebs_case_init(&test, pmu, (uint32_t)*sweep->groups);
    struct pebs_counter *setup = pebs_plan_add(
        &test.plan, pmu, counter, pebs_event(pmu, counter, (uint32_t)*sweep->event), *sweep->start, &run->random);
    uint64_t period = pebs_period(pmu, counter, setup->start);
    const char *reason = unrunnable(pmu, sweep, period);
    if (reason) {
        case_skip(run, reason);
        return;
    }
    if (pebs_skips_for_sibling(run, setup->event))
        return;
    test.events = period <= LONGEST_PERIOD ? period : IDLE_EVENTS;
    test.plan.expected = period <= LONGEST_PERIOD ? BIT(counter) : 0;
    test.plan.adaptive = *sweep->adaptive ? BIT(counter) : 0;
    test.window_flags = (*sweep->cpl ? WINDOW_USER : 0) | (random_next(&run->random) & WINDOW_UPPER_HALF);
    setup->control = *sweep->cpl ? EVTSEL_USR : EVTSEL_OS;
    shape_groups(run, &test.plan, sweep);
    /* Where no record may come the threshold is the least, and so need not be written for each case. */
    test.plan.threshold = pebs_plan_size(&test.plan, pmu, test.plan.expected);
    pebs_case_run(run, &test);
}

/* Every subset of the groups. The upper halves of YMM go with XMM, as a register's two halves do. */
static uint32_t group_sets(const struct pmu *pmu, uint64_t *sets)
{
    uint32_t offered = pebs_groups(pmu), count = 0;
    for (uint32_t set = 0; set < GROUP_YMM; set++)
        if (!(set & ~offered))
            sets[count++] = set | (set & GROUP_XMM && set & GROUP_MEMORY ? offered & GROUP_YMM : 0);
    return count;
}

/* The values that the adaptive bit can take, as a mask. An architectural counter always has its groups. */
static uint64_t adaptive_bits(const struct pmu *pmu)
{
    if (pmu->pebs == PEBS_ARCH)
        return BIT(1);
    return pebs_groups(pmu) ? BITS(1, 0) : BIT(0);
}

/* The counters of one grid can all sample the same kinds of event. */
static void sweep_counters(struct run *run, uint64_t counters, uint32_t kinds)
{
    const struct pmu *pmu = run->pmu;
    uint32_t offered = pebs_groups(pmu), depth = pebs_lbr_depth(pmu);
    uint64_t sets[AXIS_VALUES], entries[] = {1, depth / 2 + 1, depth};
    struct grid grid = {0};
    struct sweep sweep = {0};
    sweep.counter = grid_counters(&grid, counters);
    sweep.start = grid_numbers(&grid, "start", AXIS_SIGNED, starts, COUNT_OF(starts));
    sweep.groups = grid_numbers(&grid, "cfg", AXIS_HEX, sets, group_sets(pmu, sets));
    sweep.adaptive = grid_names(&grid, NULL, bit_names, adaptive_bits(pmu));
    /* Without groups to choose the sweep is small, and can afford to cross these two. */
    sweep.event = grid_names(&grid, "event", pebs_event_names, kinds);
    if (offered)
        grid_minor(&grid);
    sweep.cpl = grid_numbers(&grid, "cpl", AXIS_DECIMAL, (const uint64_t[]){0, 3}, 2);
    if (offered)
        grid_minor(&grid);
    if (offered & GROUP_LBR && pmu->pebs == PEBS_DS) {
        sweep.entries = grid_numbers(&grid, "lbr", AXIS_DECIMAL, entries, COUNT_OF(entries));
        grid_minor(&grid);
    }
    if (offered & GROUP_COUNTERS) {
        sweep.mask = grid_names(&grid, "mask", mask_names, BITS(2, 0));
        grid_minor_by(&grid, pmu->pebs == PEBS_ARCH ? STEADY_AXES : 0);
    }
    pebs_run_grid(run, &grid, sweep_one, &sweep);
}

enum company {
    NEIGHBOURS,
    ENDS,
    GENERAL,
    ALL
};
static const char *const company_names[] = {"neighbours", "ends", "general", "all"};

/* Which counters are adaptive, by their order in the company */
static const char *const mix_names[] = {"basic", "adaptive", "even", "odd"};
static const uint64_t mixes[] = {0, UINT64_MAX, 0x5555555555555555, 0xaaaaaaaaaaaaaaaa};

struct together {
    const uint64_t *company, *groups, *mix;
};

static uint64_t company_counters(const struct pmu *pmu, uint64_t company)
{
    uint64_t usable = pebs_counters_with(pmu, EXACT_KINDS);
    uint32_t second = bit_after(usable, next_bit(usable, 0));
    const uint64_t companies[] = {
        [NEIGHBOURS] = usable & low_bits(second + 1),
        [ENDS] = pebs_end_counters(usable),
        [GENERAL] = usable & GP_COUNTERS,
        [ALL] = usable,
    };
    return companies[company];
}

/* Each counter has its own period, so that most records serve one counter. */
static void sweep_together(struct run *run, void *context)
{
    const struct together *together = context;
    const struct pmu *pmu = run->pmu;
    uint32_t order = 0;
    struct pebs_case test;
    if (*together->groups & ~(uint64_t)pebs_groups(pmu)) {
        case_skip(run, NO_SUCH_GROUPS);
        return;
    }
    pebs_case_init(&test, pmu, (uint32_t)*together->groups);
    for_each_bit (counter, company_counters(pmu, *together->company)) {
        uint64_t period = pebs_short_period(pmu, 3 + 4 * order);
        pebs_case_expect(run, &test, counter, pebs_event_in_company(pmu, counter), period);
        if (!(mixes[*together->mix] & BIT(order++)))
            test.plan.adaptive &= ~BIT(counter);
    }
    test.plan.capacity = pebs_roomy_capacity(pmu);
    feed_groups(run, &test.plan, pebs_snapshot_counters(pmu), snapshot_key(run, NO_COUNTER, *together->company));
    pebs_case_run(run, &test);
}

static void sweep(struct run *run)
{
    const struct pmu *pmu = run->pmu;
    for (uint64_t left = pmu->pebs_counters; left;) {
        uint32_t kinds = pebs_event_kinds(pmu, next_bit(left, 0));
        uint64_t alike = 0;
        for_each_bit (counter, left)
            alike |= pebs_event_kinds(pmu, counter) == kinds ? BIT(counter) : 0;
        if (kinds)
            sweep_counters(run, alike, kinds);
        left &= ~alike;
    }
    if (!pebs_groups(pmu))
        run_skip(run, "adaptive",
                 pmu->pebs_format >= 4 ? "no PEBS baseline: basic records on general counters only"
                                       : "this record format has no groups to choose");
    if (count_bits(pebs_counters_with(pmu, EXACT_KINDS)) < 2)
        return;

    uint64_t sets[AXIS_VALUES];
    struct grid grid = {.name = "together"};
    struct together together;
    together.company = grid_names(&grid, NULL, company_names, BITS(3, 0));
    together.groups = grid_numbers(&grid, "cfg", AXIS_HEX, sets, group_sets(pmu, sets));
    together.mix = grid_names(&grid, NULL, mix_names, pebs_groups(pmu) ? BITS(3, 0) : BIT(0));
    pebs_run_grid(run, &grid, sweep_together, &together);
}

SUITE(pebs_sweep) = {
    .name = "pebs.sweep",
    .summary = "every PEBS counter, start value, set of groups and adaptive bit",
    .unmet = pebs_unmet,
    .run = sweep,
};
