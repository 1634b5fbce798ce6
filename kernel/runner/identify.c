/* Asks a CPU what it is. An MSR is read only where CPUID promises it, and even there a #GP just leaves it out. */
#include "kernel/pmu/counters.h"
#include "kernel/pmu/pebs.h"
#include "kernel/runner/worker.h"

#define CPUID_PDCM        BIT(15)
#define CPUID_HYPERVISOR  BIT(31)
#define HYPERVISOR_LEAVES 0x40000000U

/* Past the highest leaf of a range, Intel answers with another leaf's values. */
static void read_leaves(struct profile *profile)
{
    for (const struct leaf_id *id = profile_leaf_ids; id < profile_leaf_ids + profile_leaf_id_count; id++) {
        uint32_t first = profile_get_base_leaf(id->leaf);
        if (first >> 16 == HYPERVISOR_LEAVES >> 16 && !(profile_cpuid(profile, 1, 0).ecx & CPUID_HYPERVISOR))
            continue;
        if (id->leaf == first || id->leaf <= profile_cpuid(profile, first, 0).eax)
            profile_set_cpuid(profile, id->leaf, id->subleaf, cpuid(id->leaf, id->subleaf));
    }
}

static uint64_t read_into(struct profile *profile, uint32_t index)
{
    uint64_t value;
    if (!rdmsr_safe(index, &value))
        return 0;
    profile_set_msr(profile, index, value);
    return value;
}

/* Intel fills the upper half when CPUID leaf 1 runs after a write of 0. On AMD the register is read-only. */
static uint64_t read_microcode(struct profile *profile, bool amd)
{
    if (amd)
        return (uint32_t)read_into(profile, MSR_MICROCODE);
    wrmsr_safe(MSR_MICROCODE, 0);
    cpuid(1, 0);
    return read_into(profile, MSR_MICROCODE) >> 32;
}

/* The bits are high ones, so that a counter that is running does not change them meanwhile. */
static bool holds_value(uint32_t index)
{
    const uint64_t bits = BITS(39, 36);
    uint64_t before, after;
    if (!rdmsr_safe(index, &before) || !wrmsr_safe(index, before ^ bits) || !rdmsr_safe(index, &after))
        return false;
    wrmsr_safe(index, before);
    return (before ^ after) & bits;
}

/* AMD has no CPUID bit with which a hypervisor could deny the first four counters. */
static void probe_amd_guest(struct pmu *pmu)
{
    for_each_bit (counter, pmu->counters)
        if (holds_value(counter_value_msr(pmu, counter)))
            return;
    pmu_disown(pmu, "the hypervisor offers no PMU");
}

void worker_identify(void *argument)
{
    struct worker *worker = argument;
    struct pmu *pmu = &worker->pmu;
    struct profile profile = {0};
    read_leaves(&profile);
    pmu_enumerate(pmu, &profile, NULL);
    bool amd = strcmp(pmu->vendor, "AuthenticAMD") == 0 || strcmp(pmu->vendor, "HygonGenuine") == 0;
    worker->microcode = read_microcode(&profile, amd);
    if (!amd)
        read_into(&profile, MSR_MISC_ENABLE);
    if (profile_cpuid(&profile, 1, 0).ecx & CPUID_PDCM)
        read_into(&profile, MSR_PERF_CAPABILITIES);
    pmu_enumerate(pmu, &profile, worker->run.options->core);
    pebs_probe_counters_group(pmu);
    if (pmu->kind == PMU_AMD && pmu->guest)
        probe_amd_guest(pmu);

    uint64_t count = 0;
    worker->counts_smis = strcmp(pmu->vendor, "GenuineIntel") == 0 && rdmsr_safe(MSR_SMI_COUNT, &count);
    worker->smi_count = (uint32_t)count;
}

uint32_t worker_count_new_smis(struct worker *worker)
{
    uint64_t count;
    if (!worker->counts_smis || !rdmsr_safe(MSR_SMI_COUNT, &count))
        return 0;
    uint32_t added = (uint32_t)count - worker->smi_count;
    worker->smi_count += added;
    worker->smis += added;
    return added;
}
