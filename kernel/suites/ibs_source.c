/*
 * The data source of an op sample, as `perf mem` and `perf c2c` decode it, is where the data really was.
 *
 * Each recipe is a loop whose accesses are forced to one outcome. Shots go on until enough have fallen on those
 * accesses, and the table `ibs-source` counts what they decoded as.
 *
 * Prefetchers, wrong paths and interrupts move lines about, so an outcome is judged by its share of the samples. Which
 * cache serves another core's line depends on the topology, and is only noted.
 */
#include "kernel/suites/ibs_probe.h"
#include "lib/ibs/outcome.h"

#define SCATTER_SIZE  (IBS_SCATTER_PAGES * PAGE_SIZE)
#define MOST_MISSES   (64 * IBS_QUORUM)
#define PEER_LIMIT_US 5000000U

static const struct recipe {
    const char *name;
    const struct workload *workload;
    enum ibs_memory memory;
    bool scattered;
} recipes[RECIPE_TOTAL] = {
    [RECIPE_L1] = {"l1", .workload = &workload_ibs_hot},
    [RECIPE_L2] = {"l2", .workload = &workload_ibs_one_set, .scattered = true},
    [RECIPE_DRAM] = {"dram", .workload = &workload_ibs_flushed},
    [RECIPE_UNCACHED] = {"uncached", .workload = &workload_ibs_hot, .memory = IN_UNCACHED},
    [RECIPE_COMBINING] = {"write-combining", .workload = &workload_ibs_hot, .memory = IN_WRITE_COMBINING},
    [RECIPE_LOCKED] = {"locked", .workload = &workload_ibs_locked},
    [RECIPE_TLB_MISS] = {"tlb-miss", .workload = &workload_ibs_invalidated},
    [RECIPE_PEER] = {"other-core", .workload = &workload_ibs_scattered, .scattered = true},
};

/* Each recipe has memory of its own, which stays zero. */
static struct probe_data recipe_data(struct run *run, const struct recipe *recipe)
{
    static const uint32_t map_flags[] = {[IN_UNCACHED] = MAP_UNCACHED, [IN_WRITE_COMBINING] = MAP_WRITE_COMBINING};
    struct probe_data *data = run_memory(run, recipe, sizeof(*data));
    if (!data->linear) {
        size_t size = recipe->scattered ? SCATTER_SIZE : PAGE_SIZE;
        data->memory = recipe->memory;
        data->operand_scale = recipe->scattered ? IBS_SCATTER_SCALE : 1;
        data->physical = memory_take(size, PAGE_SIZE);
        data->linear = memory_map(data->physical, size, map_flags[recipe->memory]);
    }
    return *data;
}

/* On the peer. Its own op unit counts meanwhile, as it would under `perf c2c`, with a period that does not end. */
static void write_lines(void *argument)
{
    const struct probe *probe = argument;
    const struct workload *workload = probe->workload;
    wrmsr(IBS_MSR(IBS_OP_CTL), ibs_control_value(&(struct ibs_setting){.unit = IBS_OP, .period = IBS_LONG_PERIOD}));
    for (uint32_t i = 0; i < workload->count; i++)
        ((volatile uint8_t *)probe->data.linear)[workload->instructions[i].operand * IBS_SCATTER_SCALE] = 0;
    ibs_stop(probe->run->pmu, IBS_OP);
}

static bool let_peer_write(struct probe *probe, struct cpu *peer)
{
    uint64_t deadline = time_us() + PEER_LIMIT_US;
    cpu_post(peer, write_lines, probe);
    while (cpu_busy(peer) && time_us() < deadline)
        cpu_doze();
    return !cpu_busy(peer);
}

static void tally(struct probe *probe, enum ibs_recipe recipe, uint32_t found)
{
    static const char *const remarks[FOUND_KINDS] = {
        [FOUND_MODIFIED] = "hitm", [FOUND_COMBINING] = "wc", [FOUND_LOCKED] = "locked", [FOUND_TLB_MISS] = "tlb-miss"};
    struct perf_mem source = ibs_to_perf(&probe->channel->sample).source;
    case_tally(probe->run, "ibs-source", recipes[recipe].name, perf_mem_level_name(&source), 1);
    for_each_bit (kind, found)
        if (remarks[kind])
            case_tally(probe->run, "ibs-source", recipes[recipe].name, remarks[kind], 1);
}

struct search {
    enum ibs_recipe recipe;
    struct ibs_outcomes outcomes;
    uint32_t elsewhere; /* shots in a row that missed the recipe's instruction */
    uint32_t unflagged; /* samples of it in a row that had no access */
};

/* Fences and INVLPG can be hundreds of ops, so the shots spread out for as long as they miss. */
static void take_sample(struct probe *probe, struct search *search)
{
    const struct ibs_sample *sample = &probe->channel->sample;
    if (!probe->at || !(probe->at->flags & IS_LOAD)) {
        if (++search->elsewhere % IBS_QUORUM == 0)
            probe->spread = MIN(probe->spread + IBS_QUORUM, IBS_WIDEST_SPREAD);
        return;
    }
    bool flagged = ibs_get(sample, IBS_LOAD) || ibs_get(sample, IBS_STORE);
    search->elsewhere = 0;
    search->unflagged = flagged ? 0 : search->unflagged + 1;
    if (flagged)
        tally(probe, search->recipe, ibs_outcomes_add(&search->outcomes, sample));
}

static bool goes_on(const struct search *search, const struct ibs_part *part)
{
    return search->elsewhere < MOST_MISSES && search->unflagged < IBS_SEARCH &&
           !ibs_outcomes_suffice(&search->outcomes, search->recipe, part);
}

static void attempt(struct probe *probe, const void *context)
{
    struct search search = {.recipe = *(const uint64_t *)context};
    const struct ibs_part *part = &probe->channel->sample.part;
    struct run *run = probe->run;
    struct cpu *peer = search.recipe == RECIPE_PEER ? run_peer(run) : NULL;
    if (search.recipe == RECIPE_PEER && !peer) {
        case_skip(run, "there is no other core");
        return;
    }
    probe->workload = recipes[search.recipe].workload;
    probe->data = recipe_data(run, &recipes[search.recipe]);
    while (goes_on(&search, part)) {
        if (peer && !let_peer_write(probe, peer)) {
            case_skip(run, "the other core did not answer");
            return;
        }
        if (!probe_aim(probe))
            return;
        take_sample(probe, &search);
    }
    if (search.outcomes.count[FOUND_ANY] < IBS_QUORUM)
        case_skip(run, "too few samples fell on the recipe's access");
    else
        ibs_outcomes_judge(&run->verdict, &search.outcomes, search.recipe, part);
}

static void run_suite(struct run *run)
{
    const char *names[RECIPE_TOTAL];
    for (enum ibs_recipe recipe = 0; recipe < RECIPE_TOTAL; recipe++)
        names[recipe] = recipes[recipe].name;
    struct grid grid = {0};
    probe_grid(run, &grid, IBS_OP, attempt, grid_names(&grid, NULL, names, low_bits(RECIPE_TOTAL)));
}

SUITE(ibs_source) = {
    .name = "ibs.source",
    .summary = "op samples tell L1, L2, memory, uncached, combining, locked, TLB miss and another core's line apart",
    .flags = SUITE_ONE_THREAD | SUITE_NEEDS_PEER,
    .unmet = ibs_op_unmet,
    .run = run_suite,
};
