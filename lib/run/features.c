#include "lib/run/features.h"

#include "lib/ibs/sample.h"
#include "lib/msr.h"
#include "lib/pebs/plan.h"
#include "lib/pmu_cpuid.h"

const char *const feature_names[FEATURE_TOTAL] = {
#define FEATURE(id, name) name,
#include "lib/run/features.def"
};

/* `pmu->pebs` is PEBS_NONE too where the CPU has a record format or a microcode that the kernel does not use. */
static bool enumerates_pebs(const struct pmu *pmu)
{
    uint64_t misc_enable = 0;
    profile_msr(&pmu->profile, MSR_MISC_ENABLE, &misc_enable);
    return pmu->pebs != PEBS_NONE || (pmu->kind == PMU_INTEL && !(misc_enable & MISC_PEBS_UNAVAILABLE) &&
                                      profile_cpuid(&pmu->profile, 1, 0).edx & CPUID_1_EDX_DS);
}

uint64_t features_get_offered(const struct pmu *pmu)
{
    const uint32_t groups = pebs_groups(pmu);
    const bool has_memory_fields =
        pmu->pebs_format < 4 ? pmu->pebs == PEBS_DS && pmu->pebs_format > 0 : groups & GROUP_MEMORY;
    const bool is_offered[FEATURE_TOTAL] = {
        [FEATURE_COUNTERS] = pmu->counters & GP_COUNTERS,
        [FEATURE_FIXED] = pmu->counters & FIXED_COUNTERS,
        [FEATURE_METRICS] = pmu->metrics,
        [FEATURE_RELOAD] = pmu->reloadable & pmu->counters,
        [FEATURE_PMI] = pmu->counters,
        [FEATURE_PEBS] = enumerates_pebs(pmu),
        [FEATURE_ADAPTIVE] = groups,
        [FEATURE_ARCH_PEBS] = pmu->pebs == PEBS_ARCH,
        [FEATURE_LBR] = groups & GROUP_LBR,
        [FEATURE_SNAPSHOT] = groups & GROUP_COUNTERS,
        [FEATURE_LOAD_LATENCY] = has_memory_fields && (pmu->core->load_latency.code || !pmu->core->known),
        [FEATURE_IBS] = pmu->ibs_caps & IBS_CAP_OP,
        [FEATURE_IBS_FETCH] = pmu->ibs_caps & IBS_CAP_FETCH,
    };
    uint64_t features = 0;
    for (enum feature feature = 0; feature < FEATURE_TOTAL; feature++)
        features |= is_offered[feature] ? BIT(feature) : 0;
    return features;
}

void features_spell(uint64_t features, struct text *text)
{
    for_each_bit (feature, features)
        text_add(text, "%s%s", feature == next_bit(features, 0) ? "" : ",", feature_names[feature]);
}
