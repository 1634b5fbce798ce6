/* The cases of the IBS suites: what they need, the probe that each gets, and what it reports. */
#include "kernel/suites/ibs_probe.h"

#define CR4_FIVE_LEVELS BIT(12)
#define ADDRESS_LEAF    0x80000008U
#define ENCRYPTION_LEAF 0x8000001fU

const char *ibs_lacking(const struct pmu *pmu, uint32_t capabilities, const char *reason)
{
    if (pmu->kind != PMU_AMD)
        return "no IBS";
    if (!pmu->ibs_caps && profile_cpuid(&pmu->profile, 0x8000001b, 0).eax && !pmu->guest)
        return "CPUID does not offer IBS, though a firmware option may turn it on";
    if (!pmu->ibs_caps)
        return "CPUID does not offer IBS";
    return pmu->ibs_caps & capabilities ? NULL : reason;
}

const char *ibs_unmet(const struct pmu *pmu, const struct options *options)
{
    (void)options;
    return ibs_lacking(pmu, IBS_CAP_OP | IBS_CAP_FETCH, "CPUID offers neither IBS unit");
}

const char *ibs_op_unmet(const struct pmu *pmu, const struct options *options)
{
    (void)options;
    return ibs_lacking(pmu, IBS_CAP_OP, "CPUID does not offer op sampling");
}

const uint64_t *grid_count_modes(struct grid *grid, const struct pmu *pmu)
{
    static const char *const names[] = {"cycles", "ops"};
    return grid_names(grid, NULL, names, pmu->ibs_caps & IBS_CAP_COUNT_OPS ? BITS(1, 0) : BIT(0));
}

/* A fetch on a wrong path can have any address that the part implements, whatever the paging mode. */
static uint32_t linear_bits(enum ibs_unit unit)
{
    uint32_t paged = read_cr4() & CR4_FIVE_LEVELS ? 57 : 48;
    return unit == IBS_OP ? paged : MAX(paged, bits_of(cpuid(ADDRESS_LEAF, 0).eax, 15, 8));
}

static uint64_t encryption_bit(void)
{
    if (cpuid(0x80000000, 0).eax < ENCRYPTION_LEAF)
        return 0;
    struct cpuid leaf = cpuid(ENCRYPTION_LEAF, 0);
    return leaf.eax & BITS(1, 0) ? BIT(bits_of(leaf.ebx, 5, 0)) : 0;
}

static void report_samples(const struct probe *probe)
{
    static const char *const names[] = {"rip", "branch", "target", "load", "store", "linear", "physical", "width"};
    static const enum ibs_count kinds[] = {SEEN_IN_LOOP, SEEN_BRANCHES, SEEN_TARGETS,  SEEN_LOADS,
                                           SEEN_STORES,  SEEN_LINEAR,   SEEN_PHYSICAL, SEEN_WIDTHS};
    enum ibs_unit unit = probe->setting.unit;
    uint32_t groups = 0;
    for (uint32_t i = unit == IBS_FETCH; i < COUNT_OF(kinds); i++)
        groups |= (uint32_t)(probe->seen.count[kinds[i]] != 0) << i;
    case_sampled(probe->run, probe->seen.count[SEEN_SAMPLES], probe->list_groups ? ibs_units[unit].source : NULL, names,
                 groups);
    if (probe->seen.count[SEEN_IN_LOOP])
        case_covered(probe->run, unit == IBS_OP ? FEATURE_IBS : FEATURE_IBS_FETCH);
}

struct probe_case {
    enum ibs_unit unit;
    void (*attempt)(struct probe *probe, const void *context);
    const void *context;
};

static void attempt_with_probe(struct run *run, void *context)
{
    static const char key;
    const struct probe_case *call = context;
    struct probe *probe = run_memory(run, &key, sizeof(*probe));
    *probe = (struct probe){
        .run = run,
        .caps = run->pmu->ibs_caps,
        .channel = &probe->sampler.channels[call->unit],
        .setting = {.unit = call->unit,
                    .period = ibs_units[call->unit].shortest_period,
                    .count_ops = call->unit == IBS_OP && run->pmu->ibs_caps & IBS_CAP_COUNT_OPS},
        .workload = call->unit == IBS_OP ? &workload_ibs_mixed : &workload_ibs_fetches,
        .truth = {.linear_bits = linear_bits(call->unit), .encryption_bit = encryption_bit()},
        .lead = IBS_SHORTEST_LEAD,
    };
    const char *missing = sampler_open(&probe->sampler, run->pmu);
    if (missing) {
        case_skip(run, missing);
        return;
    }
    verdict_count_check(&run->verdict, RETRY_RATE);
    call->attempt(probe, call->context);
    sampler_close(&probe->sampler);
    if (probe->seen.count[SEEN_SAMPLES]) {
        ibs_judge_seen(&run->verdict, &probe->seen);
        report_samples(probe);
    }
}

void probe_grid(struct run *run, struct grid *grid, enum ibs_unit unit,
                void (*attempt)(struct probe *probe, const void *context), const void *context)
{
    if (run->pmu->ibs_caps & ibs_units[unit].capability)
        run_grid(run, grid, attempt_with_probe, &(struct probe_case){unit, attempt, context});
    else
        run_skip(run, ibs_units[unit].name, "CPUID does not offer this unit");
}
