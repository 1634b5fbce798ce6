/* CPUID and PERF_CAPABILITIES, as SDM vol 1 chapter 21 and vol 3B 21.2 define them. */
#include "model/intel/part.h"

#define INTEL_EBX        0x756e6547U
#define ARCH_PEBS_FORMAT 0xfU
#define ARCH_LBR_FORMAT  0x3fU

static uint64_t counter_set(uint32_t general, uint32_t fixed)
{
    return general | (uint64_t)(uint16_t)fixed << FIRST_FIXED;
}

static void identify(struct intel_part *part, const struct profile *profile)
{
    struct cpuid one = profile_cpuid(profile, 1, 0), seven = profile_cpuid(profile, 7, 0);
    uint32_t family = bits_of(one.eax, 11, 8), model = bits_of(one.eax, 7, 4) | bits_of(one.eax, 19, 16) << 4;
    family += family == 0xf ? bits_of(one.eax, 27, 20) : 0;
    bool intel = profile_cpuid(profile, 0, 0).ebx == INTEL_EBX;
    part->core = intel_core_of(intel, family, model, profile_cpuid(profile, 0x1a, 0).eax);
    part->model = intel && family == 6 ? model : 0;
    uint64_t misc_enable = 0;
    profile_msr(profile, PROFILE_MISC_ENABLE, &misc_enable);
    part->guest = one.ecx & BIT(31);
    part->reset_by_qemu = part->guest && misc_enable == MISC_AS_QEMU_RESETS;
    part->has_capabilities = one.ecx & BIT(15);
    part->debug_store = one.edx & BIT(21);
    part->hybrid = seven.edx & BIT(15);
    part->force_abort = seven.edx & BIT(13);
    part->tsx = seven.ebx & (BIT(4) | BIT(11));
    if (part->has_capabilities)
        profile_msr(profile, PROFILE_CAPABILITIES, &part->capabilities);
}

static void read_leaf_a(struct intel_part *part, struct cpuid leaf)
{
    uint32_t general = MIN(bits_of(leaf.eax, 15, 8), FIRST_FIXED), fixed = bits_of(leaf.edx, 4, 0);
    part->general_width = bits_of(leaf.eax, 23, 16);
    part->fixed_width = bits_of(leaf.edx, 12, 5);
    part->events = low_bits(bits_of(leaf.eax, 31, 24)) & ~leaf.ebx;
    part->any_thread = part->version >= 3 && !(leaf.edx & BIT(15));
    if (part->version < 2)
        fixed = 0;
    if (part->version == 2 && !fixed && !part->guest) { /* early Core 2 leaves EDX empty */
        fixed = 3;
        part->fixed_width = part->general_width;
    }
    part->common_counters = counter_set(low_bits(general), low_bits(fixed) | (part->version >= 5 ? leaf.ecx : 0));
    part->counters = part->common_counters;
    /* Alder Lake's leaf is that of its small cores. */
    if (core_is(part, GOLDEN_COVE) && part->hybrid && general == 6 && fixed == 3)
        part->counters = counter_set(0xff, 0xf);
}

static struct cpuid leaf_23(const struct profile *profile, uint32_t subleaf)
{
    bool valid = profile_cpuid(profile, 7, 1).eax & BIT(8) && (profile_cpuid(profile, 0x23, 0).eax | 1) & BIT(subleaf);
    return valid ? profile_cpuid(profile, 0x23, subleaf) : (struct cpuid){0};
}

static void read_leaf_23(struct intel_part *part, const struct profile *profile)
{
    struct cpuid counters = leaf_23(profile, 1), reload = leaf_23(profile, 2), events = leaf_23(profile, 3);
    part->extensions = leaf_23(profile, 0).ebx;
    if (counters.eax | counters.ebx)
        part->counters = counter_set(counters.eax, counters.ebx);
    if (events.eax)
        part->events = events.eax;
    part->reloadable = counter_set(reload.eax, reload.ebx) & part->counters;
    part->reload_causes = counter_set(reload.ecx, reload.edx) & part->counters;
}

static uint64_t ds_pebs_counters(const struct intel_part *part)
{
    if (part->adaptive || core_is(part, GOLDMONT_PLUS))
        return part->counters;
    if (part->format == 0 || core_is(part, SILVERMONT | GOLDMONT))
        return BIT(0);
    return part->counters & (part->format >= 4 ? GENERAL_BITS : 0xf);
}

static void find_pebs(struct intel_part *part, const struct profile *profile)
{
    uint64_t misc = 0;
    profile_msr(profile, PROFILE_MISC_ENABLE, &misc);
    struct cpuid counters = leaf_23(profile, 5);
    part->format = bits_of(part->capabilities, 11, 8);
    part->arch_pebs = part->format == ARCH_PEBS_FORMAT && (counters.eax | counters.ecx);
    part->ds_pebs = part->debug_store && part->has_capabilities && part->version >= 2 && part->format <= 6 &&
                    !(misc & MISC_NO_PEBS) && (misc & MISC_PERFMON || part->guest);
    part->adaptive = part->ds_pebs && part->format >= 4 && part->capabilities & CAN_BASELINE;
    part->counters_group = part->format >= 6;
    if (part->ds_pebs)
        part->pebs_counters = ds_pebs_counters(part);
    if (part->arch_pebs) {
        part->pebs_counters = counter_set(counters.eax, counters.ecx) & part->counters;
        part->arch_pdist = counter_set(counters.ebx, counters.edx);
        part->arch_groups = (uint64_t)leaf_23(profile, 4).ebx << 32;
    }
}

static void find_lbrs(struct intel_part *part, const struct profile *profile)
{
    part->lbr_format = bits_of(part->capabilities, 5, 0);
    if (profile_cpuid(profile, 7, 0).edx & BIT(19)) {
        struct cpuid leaf = profile_cpuid(profile, 0x1c, 0);
        part->arch_lbr_depths = bits_of(leaf.eax, 7, 0);
        part->lbr_controls = leaf.ebx;
        part->lbr_loggers = bits_of(leaf.ecx, 19, 16);
    } else if (part->lbr_format && part->lbr_format != ARCH_LBR_FORMAT) {
        part->legacy_lbr_depth = part->core->legacy_lbr_depth;
    }
}

void intel_enumerate(struct intel_part *part, const struct profile *profile)
{
    struct cpuid leaf = profile_cpuid(profile, 0xa, 0);
    *part = (struct intel_part){.version = bits_of(leaf.eax, 7, 0)};
    identify(part, profile);
    if (!part->version)
        return;
    read_leaf_a(part, leaf);
    read_leaf_23(part, profile);
    find_pebs(part, profile);
    find_lbrs(part, profile);
    /* Raptor and Meteor Lake deny having metrics (erratum RPL018), and Arrow Lake H reports version 5. */
    part->metrics = part->counters & BIT(SLOTS_COUNTER) &&
                    (part->capabilities & CAN_METRICS || (!part->guest && core_is(part, GOLDEN_COVE | REDWOOD_COVE)));
    part->aliases = part->version >= 6 || (part->version == 5 && core_is(part, LION_COVE | SKYMONT));
}

uint32_t intel_largest_record(const struct intel_part *part)
{
    static const uint16_t fixed_sizes[] = {144, 176, 192, 200};
    uint32_t snapshots = 16 + 8 * (count_bits(part->counters) + (part->metrics ? 2 : 0));
    if (part->arch_pebs) /* header, basic, auxiliary, GPR, XER with XMM and YMM, LBR */
        return 16 + 48 + 64 + 160 + 16 + 512 + 48 + 24 * 32 + snapshots;
    if (part->adaptive) /* basic, memory, GPR, XMM, LBR */
        return 32 + 32 + 144 + 256 + 24 * 32 + (part->format >= 6 ? snapshots : 0);
    return !part->ds_pebs ? 0 : part->format < COUNT_OF(fixed_sizes) ? fixed_sizes[part->format] : 32;
}
