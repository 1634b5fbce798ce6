#include "lib/msr.h"
#include "tests/witness/witness.h"

#include <cpuid.h>
#include <stdlib.h>

const struct pmu *this_pmu(void)
{
    static struct pmu pmu;
    struct profile profile = {0};
    for (uint32_t i = 0; i < profile_leaf_id_count; i++) {
        struct leaf_id id = profile_leaf_ids[i];
        struct cpuid value;
        __cpuid_count(id.leaf, id.subleaf, value.eax, value.ebx, value.ecx, value.edx);
        profile_set_cpuid(&profile, id.leaf, id.subleaf, value);
    }
    const char *format = getenv("format");
    profile_set_msr(&profile, MSR_PERF_CAPABILITIES, format ? strtoull(format, NULL, 0) << 8 : 0);
    pmu_enumerate(&pmu, &profile, NULL);
    return &pmu;
}

uint32_t precision(void)
{
    const struct pmu *pmu = this_pmu();
    return pmu->pebs == PEBS_ARCH || pmu->pebs_format >= 2 ? 2 : 1;
}
