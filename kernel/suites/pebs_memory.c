/*
 * Load latency and store sampling, with each core's enable bits, threshold and auxiliary event. A case takes one record
 * from a loop whose accesses hit, miss or are locked, in either half of the address space, and judges its address and
 * latency. Sources are decoded and tabled.
 *
 * The hardware picks loads at random, so no position or count is judged. Nothing promises a given source, and a slow
 * machine may have no load above a high threshold: those give notes and skips.
 */
#include "kernel/suites/pebs_raw.h"
#include "kernel/suites/retry.h"
#include "kernel/workloads/memory.h"
#include "lib/pebs/memory.h"

/* Memory takes longer than this many cycles at any clock rate. */
#define REACHED_LATENCY 32
#define UNREACHED_LOADS 256
/* The bits of the threshold that are tried alone */
#define FIRST_THRESHOLD_BIT 3
#define THRESHOLD_BITS      16
#define ADDRESS_RETRIES     4

enum access {
    NEAR_LOADS,
    FLUSHED_LOADS,
    LOCKED_LOADS,
    NEAR_STORES,
    LOCKED_STORES,
    MIXED_LOADS,
};

static const char *const access_names[] = {"near", "flushed", "locked", "stores", "locked-stores", "mixed"};
static const struct workload *const workloads[] = {&workload_near_loads, &workload_flushed_loads,
                                                   &workload_locked,     &workload_near_stores,
                                                   &workload_locked,     &workload_mixed_loads};

struct axes {
    const uint64_t *counter, *access, *threshold, *upper, *user;
};

/* A core without an event for store sampling tells of L1 hits in the records of its plain one. */
static struct precise_event store_event(const struct core *core)
{
    bool plain = !core->store_latency.code && core->traits & CORE_DATA_ADDRESS;
    return plain ? core->events[EVENT_STORES] : core->store_latency;
}

static uint64_t counters_of(const struct pmu *pmu, struct precise_event event)
{
    return event.code ? event.counters & allowed_pebs_counters(pmu, event.code) : 0;
}

static bool find_record(const struct pmu *pmu, const struct pebs_result *result, struct pebs_sample *sample)
{
    for (uint64_t at = 0; at < result->used; at += sample->size) {
        if (pebs_decode(pmu, result->buffer + at, result->used - at, sample))
            return false;
        if (sample->groups)
            return sample->address.present && scene_holds(result->scene, sample->rip.value);
    }
    return false;
}

static void judge(struct run *run, const struct pebs_case *test, enum access access, struct memory_expectation expected)
{
    uint32_t counter = pebs_plan_get_first_counter(&test->plan);
    struct pebs_sample sample;
    struct pebs_source source;
    if (!find_record(run->pmu, test->result, &sample)) {
        bool must_count = access == FLUSHED_LOADS || access == NEAR_STORES;
        if (must_count && !test->result->used && test->result->finals[counter] == test->plan.counters[counter].start)
            finding_tolerate(
                &run->verdict,
                check_range(&run->verdict, PEBS_LAT_LIVE, access == NEAR_STORES ? "stores" : "loads", 1, UINT32_MAX, 0),
                TOLERANCE_EVENT_ABSENT, 0);
        return;
    }
    if (!pebs_judge_memory(&run->verdict, &sample, test->result->scene, expected, &source)) {
        if (retry_request(run, TOLERANCE_RETRY_SKID, ADDRESS_RETRIES, false))
            return;
        case_skip(run, tolerances[TOLERANCE_RETRY_NO_ADDRESS].why);
        retry_correct_cause(run, TOLERANCE_RETRY_SKID, TOLERANCE_RETRY_NO_ADDRESS);
        return;
    }
    case_trace(run, "source=%s data_src=0x%lx weight=%u instruction_weight=%u", source.name, source.data_src,
               source.weight, source.instruction_weight);
    case_sampled(run, 0, counter_name(counter), pebs_group_names, GROUP_MEMORY);
    if (access != MIXED_LOADS)
        case_tally(run, "pebs-source", access_names[access], source.name, 1);
    if (expected.event == MEMORY_LOAD_LATENCY)
        case_covered(run, FEATURE_LOAD_LATENCY);
}

static void attempt(struct run *run, void *context)
{
    const struct axes *axes = context;
    const struct core *core = run->pmu->core;
    enum access access = axes->access ? (enum access)(*axes->access) : MIXED_LOADS;
    uint16_t code = access == NEAR_STORES || access == LOCKED_STORES ? store_event(core).code : core->load_latency.code;
    uint64_t threshold = axes->threshold ? *axes->threshold : LEAST_LATENCY;
    if (threshold < LEAST_LATENCY || threshold > UINT16_MAX) {
        case_skip(run, "a threshold is from 3 to 65,535");
        return;
    }
    if (!event_prepare(run, code, threshold))
        return;
    struct pebs_case test;
    pebs_raw_plan(run, &test, (uint32_t)*axes->counter, code, GROUP_MEMORY | GROUP_GPR);
    test.workload = workloads[access];
    test.window_flags = (*axes->upper ? WINDOW_UPPER_HALF : 0) | (*axes->user ? WINDOW_USER : 0);
    /* A record is not owed here, but one that comes must be right. */
    if (threshold > REACHED_LATENCY) {
        test.plan.expected = 0;
        test.events = UNREACHED_LOADS + run->pmu->core->period_floor * 4;
    }
    bool near = access != FLUSHED_LOADS && access != MIXED_LOADS;
    if (pebs_raw_run(run, &test))
        judge(run, &test, access, (struct memory_expectation){memory_event_of(core, code), threshold, near});
}

static void run_places(struct run *run, struct grid *grid, struct axes *axes)
{
    static const char *const halves[] = {"lower", "upper"};
    static const uint64_t levels[] = {0, 3};
    axes->upper = grid_names(grid, "half", halves, low_bits(COUNT_OF(halves)));
    axes->user = grid_numbers(grid, "cpl", AXIS_DECIMAL, levels, COUNT_OF(levels));
    grid_minor(grid);
    pebs_run_grid(run, grid, attempt, axes);
}

static void run_accesses(struct run *run, const char *name, uint64_t counters, uint64_t accesses)
{
    struct grid grid = {.name = name};
    struct axes axes = {.counter = grid_counters(&grid, counters)};
    axes.access = grid_names(&grid, NULL, access_names, accesses);
    run_places(run, &grid, &axes);
}

/* Each bit of the threshold alone, so that one that is ignored lets the fast loads through. */
static void run_thresholds(struct run *run, uint64_t counters)
{
    uint64_t thresholds[THRESHOLD_BITS - FIRST_THRESHOLD_BIT];
    for (uint32_t i = 0; i < COUNT_OF(thresholds); i++)
        thresholds[i] = BIT(FIRST_THRESHOLD_BIT + i);
    uint64_t lowest_two = counters & low_bits(next_bit(counters, 0) + 2);
    uint64_t chosen = run->options->level == LEVEL_FULL ? counters : lowest_two;
    struct grid grid = {.name = "threshold"};
    struct axes axes = {.counter = grid_counters(&grid, chosen)};
    axes.threshold = grid_numbers(&grid, "above", AXIS_DECIMAL, thresholds, COUNT_OF(thresholds));
    run_places(run, &grid, &axes);
}

static void run_memory_events(struct run *run)
{
    const struct pmu *pmu = run->pmu;
    uint64_t loads = counters_of(pmu, pmu->core->load_latency), stores = counters_of(pmu, store_event(pmu->core));
    /* Before Skylake, and on E-cores, the plain store event counts micro-ops, of which a locked store has several. */
    uint64_t locked = pmu->core->store_latency.code ? BIT(LOCKED_STORES) : 0;
    run_accesses(run, "load", loads, BIT(NEAR_LOADS) | BIT(FLUSHED_LOADS) | BIT(LOCKED_LOADS));
    run_accesses(run, "store", stores, BIT(NEAR_STORES) | locked);
    if (loads)
        run_thresholds(run, loads);
    if (!stores)
        run_skip(run, "store", "this core has no store sampling");
}

static const char *unmet(const struct pmu *pmu, const struct options *options)
{
    if (pebs_unmet(pmu, options))
        return pebs_unmet(pmu, options);
    if (!pmu->core->load_latency.counters)
        return pmu->core->known ? "this core has no latency events"
                                : "this core is in no table, and inherits no latency events";
    bool has_fields = pmu->pebs_format < 4 ? pmu->pebs_format > 0 : pebs_groups(pmu) & GROUP_MEMORY;
    return has_fields ? NULL : "these PEBS records have no memory group";
}

SUITE(pebs_memory) = {
    .name = "pebs.memory",
    .summary = "Load latency and store sampling",
    .flags = SUITE_ONE_THREAD,
    .unmet = unmet,
    .run = run_memory_events,
};
