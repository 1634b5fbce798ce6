#include "model/host/needs.h"

#include "model/amd/registers.h"
#include "model/intel/registers.h"

#define HYPERVISOR_BIT       BIT(31)
#define BRANCH_EVENT         5U
#define SNOW_RIDGE           0x80665U
#define AMD_FIRST_ZEN_FAMILY 0x17U

static const char *const need_texts[] = {
#define NEED(name, text) text,
#include "model/host/needs.def"
#undef NEED
};

const char *describe_need(uint64_t needs)
{
    return need_texts[MIN(next_bit(needs, 0), COUNT_OF(need_texts) - 1)];
}

bool has_sibling_threads(const struct profile *profile)
{
    if (is_amd(profile))
        return amd_part_of(profile).family >= AMD_FIRST_ZEN_FAMILY;
    struct intel_part part;
    intel_enumerate(&part, profile);
    return core_is(&part, CORES(NEHALEM, REDWOOD_COVE));
}

static uint64_t met(bool condition, enum need need)
{
    return condition ? need : 0;
}

static uint64_t amd_needs_met(const struct profile *profile)
{
    struct amd_part part = amd_part_of(profile);
    return met(part.pairs, NEED_PMU | NEED_AMD) | met(part.extended, NEED_SIX_COUNTERS) |
           met(part.global, NEED_GLOBAL) | met(part.ibs, NEED_IBS) | met(amd_has(&part, HAS_DISABLE), NEED_IBS_DISABLE);
}

static uint64_t intel_needs_met(const struct profile *profile)
{
    struct intel_part part;
    intel_enumerate(&part, profile);
    uint64_t fixed = part.counters >> FIRST_FIXED;
    return met(part.version, NEED_PMU | NEED_INTEL) | met(part.version >= 2, NEED_GLOBAL) |
           met((part.counters & 0xff) == 0xff, NEED_EIGHT_COUNTERS) | met(fixed & (fixed + 1), NEED_SPARSE_FIXED) |
           met(part.capabilities & CAN_METRICS, NEED_METRICS) | met(part.ds_pebs, NEED_DS_PEBS) |
           met(part.ds_pebs && part.format >= 1, NEED_FORMAT_1) | met(part.ds_pebs && part.format >= 2, NEED_FORMAT_2) |
           met(part.adaptive && part.format >= 6, NEED_FORMAT_6) | met(part.adaptive, NEED_ADAPTIVE) |
           met(part.ds_pebs && part.format >= 4 && !part.adaptive, NEED_BASIC_PEBS) |
           met(part.ds_pebs && part.capabilities & CAN_TIME_PEBS, NEED_TIMED_PEBS) |
           met(part.arch_pebs, NEED_ARCH_PEBS) | met(part.hybrid, NEED_HYBRID) | met(part.pebs_counters, NEED_PEBS) |
           met(part.pebs_counters & part.core->pdist, NEED_PDIST) |
           met(part.pebs_counters & part.core->reduced_skid, NEED_REDUCED_SKID) |
           met(part.arch_lbr_depths, NEED_ARCH_LBR) | met(part.capabilities & CAN_WRITE_WIDE, NEED_WIDE_WRITES) |
           met(part.force_abort, NEED_FORCE_ABORT) | met(counts_smis(&part), NEED_SMI_COUNT) |
           met(overcounts_far_transfers(&part), NEED_OVERCOUNTING_ATOM) |
           met(!(part.events & BIT(BRANCH_EVENT)), NEED_EVENT_WITHHELD);
}

uint64_t needs_met(const struct profile *profile)
{
    uint64_t place = profile_cpuid(profile, 1, 0).ecx & HYPERVISOR_BIT ? NEED_GUEST : NEED_BARE_METAL;
    return place | (is_amd(profile) ? amd_needs_met(profile) : intel_needs_met(profile));
}

/* Branches go by their bit, and every later event by a short length. */
static void withhold_events(struct profile *profile)
{
    struct cpuid leaf = profile_cpuid(profile, 0xa, 0), extended = profile_cpuid(profile, 0x23, 3);
    leaf.eax = bits_of(leaf.eax, 23, 0) | (BRANCH_EVENT + 1) << 24;
    leaf.ebx = (leaf.ebx | BIT(BRANCH_EVENT)) & low_bits(BRANCH_EVENT + 1);
    extended.eax &= low_bits(BRANCH_EVENT);
    profile_set_cpuid(profile, 0xa, 0, leaf);
    profile_set_cpuid(profile, 0x23, 3, extended);
}

static void offer_ibs_disable(struct profile *profile)
{
    struct cpuid leaf = profile_cpuid(profile, 0x8000001b, 0);
    leaf.eax |= BIT(HAS_DISABLE);
    profile_set_cpuid(profile, 0x8000001b, 0, leaf);
}

void grant_needs(struct profile *profile, uint64_t needs)
{
    struct cpuid identity = profile_cpuid(profile, 1, 0);
    needs &= ~needs_met(profile);
    if (needs & NEED_GUEST) {
        struct cpuid hypervisor = {.eax = 0x40000001};
        memcpy(&hypervisor.ebx, "KVMK", sizeof(hypervisor.ebx));
        memcpy(&hypervisor.ecx, "VMKV", sizeof(hypervisor.ecx));
        hypervisor.edx = 'M';
        profile_set_cpuid(profile, 0x40000000, 0, hypervisor);
        identity.ecx |= HYPERVISOR_BIT;
    }
    if (needs & NEED_OVERCOUNTING_ATOM)
        identity.eax = SNOW_RIDGE;
    if (needs & NEED_EVENT_WITHHELD && !is_amd(profile))
        withhold_events(profile);
    if (needs & NEED_IBS_DISABLE)
        offer_ibs_disable(profile);
    profile_set_cpuid(profile, 1, 0, identity);
}

void hide_hypervisor(struct profile *profile)
{
    struct cpuid identity = profile_cpuid(profile, 1, 0);
    identity.ecx &= ~HYPERVISOR_BIT;
    profile_set_cpuid(profile, 1, 0, identity);
}

static const char *fit_intel_mutation(const struct profile *profile, struct fault_switch *mutation)
{
    struct intel_part part;
    intel_enumerate(&part, profile);
    if (mutation->kind == SWITCH_RECORD)
        return !part.pebs_counters                               ? "it has no PEBS"
               : mutation->target >= intel_largest_record(&part) ? "none of its records is that long"
                                                                 : NULL;
    struct intel_register reg = intel_register_at(&part, mutation->target);
    if (reg.kind == REG_ABSENT)
        return "its PMU has no such MSR";
    if (mutation->kind == SWITCH_DROP && reg.kind >= REG_METRICS)
        return "that MSR controls nothing";
    if (mutation->kind == SWITCH_DROP && !(intel_writable(&part, reg) & BIT(mutation->bit)))
        return "that bit is reserved";
    mutation->target = reg.canonical;
    return NULL;
}

const char *fit_mutation(const struct profile *profile, struct fault_switch *mutation)
{
    if (!is_amd(profile))
        return fit_intel_mutation(profile, mutation);
    if (mutation->kind == SWITCH_RECORD)
        return "it has no PEBS";
    uint32_t canonical = amd_canonical_msr(profile, mutation->target);
    if (!canonical)
        return "its PMU has no such MSR";
    mutation->target = canonical;
    return NULL;
}
