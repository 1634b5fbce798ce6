/* Which kind of PEBS a part has, on which counters, and with which LBRs. */
#include "lib/msr.h"
#include "lib/pmu_cpuid.h"

#define NEWEST_DS_FORMAT 6
#define ARCH_PEBS_FORMAT 0xf
#define LBR_DEPTH_32     BIT(3)

/* The parts on which Linux turns PEBS off, until a microcode revision mends them. A stepping of 0 stands for all. */
static bool pebs_is_broken(const struct pmu *pmu)
{
    static const struct {
        uint32_t model, stepping, mended;
    } broken[] = {{0x0f, 0, UINT32_MAX}, {0x2a, 0, 0x28}, {0x2d, 6, 0x618}, {0x2d, 7, 0x70c}};
    uint64_t microcode = BITS(62, 32);
    profile_msr(&pmu->profile, MSR_MICROCODE, &microcode);
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        if (pmu->family == 6 && pmu->model == broken[i].model && microcode >> 32 < broken[i].mended &&
            (!broken[i].stepping || broken[i].stepping == pmu->stepping))
            return true;
    return false;
}

static uint64_t ds_pebs_counters(const struct pmu *pmu)
{
    uint32_t traits = pmu->core->traits, format = pmu->pebs_format;
    /* The format 4 management area has reset values for 8 + 4 counters. */
    uint64_t all = pmu->counters & (format == 4 ? counter_set(0xff, 0xf) : ~0ULL);

    if (pmu->pebs_baseline || (traits & CORE_PEBS_EXTENDED && format == 3))
        return all;
    if (format == 0 || traits & CORE_PEBS_GP0_ONLY || (format < 4 && !pmu->core->known))
        return all & BIT(0);
    return all & (format >= 4 ? GP_COUNTERS : BITS(3, 0));
}

static const char *enumerate_ds_pebs(struct pmu *pmu)
{
    struct cpuid basic = leaf(pmu, 1, 0);
    uint64_t misc = MISC_PERFMON_AVAILABLE;
    profile_msr(&pmu->profile, MSR_MISC_ENABLE, &misc);
    bool debug_store = basic.edx & CPUID_1_EDX_DS && basic.ecx & CPUID_1_ECX_DS_64;
    if (!debug_store || !has_capabilities(pmu) || pmu->version < 2)
        return pmu->guest ? "the hypervisor offers no PEBS" : "CPUID shows no debug store for PEBS";
    /* Bit 7 says nothing in a guest: QEMU resets IA32_MISC_ENABLE to 1, and KVM never sets it. */
    if (misc & MISC_PEBS_UNAVAILABLE || !(misc & MISC_PERFMON_AVAILABLE || pmu->guest))
        return "IA32_MISC_ENABLE says that PEBS is unavailable";
    if (pmu->pebs_format > NEWEST_DS_FORMAT)
        return "the PEBS record format is newer than this kernel";
    if (pebs_is_broken(pmu))
        return "PEBS is broken on this part, or on its microcode revision";

    pmu->pebs = PEBS_DS;
    pmu->pebs_baseline = pmu->pebs_format >= 4 && pmu->capabilities & CAP_PEBS_BASELINE;
    pmu->pebs_counters_group = pmu->pebs_baseline && pmu->pebs_format >= 6;
    pmu->pebs_counters = ds_pebs_counters(pmu);
    return NULL;
}

static const char *enumerate_arch_pebs(struct pmu *pmu)
{
    struct cpuid groups, counters;
    if (!extended_leaf(pmu, SUBLEAF_PEBS_GROUPS, &groups) || !extended_leaf(pmu, SUBLEAF_PEBS_COUNTERS, &counters))
        return "the format is architectural PEBS, but CPUID leaf 0x23 does not describe it";
    pmu->pebs = PEBS_ARCH;
    pmu->arch_pebs_groups = (uint64_t)groups.ebx << 32;
    pmu->pebs_counters = counter_set(counters.eax, counters.ecx) & pmu->counters;
    pmu->pdist_counters = counter_set(counters.ebx, counters.edx);
    return NULL;
}

static void enumerate_lbr(struct pmu *pmu)
{
    uint64_t format = pmu->capabilities & CAP_LBR_FORMAT;
    pmu->arch_lbr = leaf(pmu, 7, 0).edx & CPUID_7_EDX_ARCH_LBR;
    pmu->lbr_types = pmu->arch_lbr && leaf(pmu, 0x1c, 0).ecx & CPUID_1C_ECX_BRANCH_TYPES;
    if (!pmu->pebs_baseline && !(pmu->arch_pebs_groups & CFG_C_LBR))
        return;
    if (pmu->arch_lbr)
        pmu->lbr_depths = leaf(pmu, 0x1c, 0).eax & 0xff;
    else if (format && format != CAP_LBR_FORMAT)
        pmu->lbr_depths = LBR_DEPTH_32;
}

void enumerate_pebs(struct pmu *pmu)
{
    pmu->pebs_format = (uint32_t)bits_of(pmu->capabilities, 11, 8);
    pmu->pebs_timed = pmu->capabilities & CAP_PEBS_TIMED;
    pmu->no_pebs = pmu->pebs_format == ARCH_PEBS_FORMAT ? enumerate_arch_pebs(pmu) : enumerate_ds_pebs(pmu);
    enumerate_lbr(pmu);
}
