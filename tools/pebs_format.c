#include "tools/pebs_format.h"

#include "lib/msr.h"

constexpr uint32_t FORMAT_SHIFT = 8; /* of PEBS_FMT in IA32_PERF_CAPABILITIES */
constexpr uint64_t ARCH_PEBS_FORMAT = 0xf;

/* Formats 4 to 6 share a layout, and each record states its groups and its size. */
static const struct {
    const char *core;
    uint64_t format, flags;
} formats[] = {
    {"core2", 0, 0},
    {"nehalem", 1, 0},
    {"sandy-bridge", 1, 0},
    {"haswell", 2, 0},
    {"broadwell", 2, 0},
    {"skylake", 3, 0},
    {"ice-lake", 4, CAP_PEBS_BASELINE},
    {"golden-cove", 4, CAP_PEBS_BASELINE},
    {"redwood-cove", 4, CAP_PEBS_BASELINE | CAP_PEBS_TIMED},
    {"lion-cove", 6, CAP_PEBS_BASELINE | CAP_PEBS_TIMED},
    {"bonnell", 0, 0},
    {"silvermont", 2, 0},
    {"goldmont", 3, 0},
    {"goldmont-plus", 3, 0},
    {"tremont", 4, CAP_PEBS_BASELINE},
    {"gracemont", 4, CAP_PEBS_BASELINE},
    {"crestmont", 5, CAP_PEBS_BASELINE | CAP_PEBS_TIMED},
    {"skymont", 6, CAP_PEBS_BASELINE | CAP_PEBS_TIMED},
};

/* CPUID leaf 0x23 subleaf 5 lists the counters that have architectural PEBS. */
static bool has_arch_pebs_leaf(const struct pmu *pmu)
{
    struct cpuid counters = profile_cpuid(&pmu->profile, 0x23, 5);
    return counters.eax | counters.ecx;
}

bool lacks_pebs_format(const struct pmu *pmu)
{
    uint64_t capabilities;
    return (pmu->pebs != PEBS_NONE || has_arch_pebs_leaf(pmu)) &&
           !profile_msr(&pmu->profile, MSR_PERF_CAPABILITIES, &capabilities);
}

static bool find_capabilities(const struct pmu *pmu, uint64_t *capabilities)
{
    *capabilities = ARCH_PEBS_FORMAT << FORMAT_SHIFT;
    if (has_arch_pebs_leaf(pmu))
        return true;
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (pmu->core->known && !strcmp(pmu->core->name, formats[i].core)) {
            *capabilities = formats[i].format << FORMAT_SHIFT | formats[i].flags;
            return true;
        }
    }
    return false;
}

bool assume_pebs_format(struct pmu *pmu)
{
    uint64_t capabilities;
    if (!find_capabilities(pmu, &capabilities))
        return false;
    struct profile profile = pmu->profile;
    profile_set_msr(&profile, MSR_PERF_CAPABILITIES, capabilities);
    pmu_enumerate(pmu, &profile, nullptr);
    return true;
}
