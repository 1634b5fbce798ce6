#include "model/vmm/cpuid.h"
#include "model/vmm/misbehave.h"
#include "model/vmm/topology.h"
#include "model/vmm/vcpu.h"

#define LEAF_CACHES        0x4U
#define LEAF_TOPOLOGY      0xbU
#define LEAF_XSAVE         0xdU
#define LEAF_TOPOLOGY_2    0x1fU
#define LEAF_EXTENDED      0x80000000U
#define LEAF_BRAND         0x80000002U
#define LEAF_ADDRESS_SIZES 0x80000008U
#define LEAF_AMD_CACHES    0x8000001dU
#define LEAF_AMD_CORE      0x8000001eU
#define BRAND_LEAVES       3U

/* Leaf 1 */
#define ECX_X2APIC     BIT(21)
#define ECX_XSAVE      BIT(26)
#define ECX_OSXSAVE    BIT(27)
#define ECX_AVX        BIT(28)
#define ECX_HYPERVISOR BIT(31)
#define EDX_THREADS    BIT(28)
/* Leaf 0x80000001 */
#define ECX_SVM           BIT(2)
#define ECX_EXTENDED_APIC BIT(3)
#define ECX_TOPOLOGY      BIT(22)

/* The leaves of feature bits, with the bits that are the profile's. The others are QEMU's. */
static const struct feature_leaf {
    uint32_t leaf, subleaf;
    struct cpuid from_profile;
} feature_leaves[] = {
    /* DTES64, DS-CPL, PDCM and the hypervisor; DS */
    {0x1, 0, {~0U, 0, BIT(2) | BIT(4) | BIT(15) | ECX_HYPERVISOR, BIT(21)}},
    /* HLE and RTM, for which event selects have bits; RTM_ALWAYS_ABORT, TSX_FORCE_ABORT, hybrid, architectural LBR */
    {0x7, 0, {~0U, BIT(4) | BIT(11), 0, BIT(11) | BIT(13) | BIT(15) | BIT(19)}},
    /* leaf 0x23 */
    {0x7, 1, {BIT(8), 0, 0, 0}},
    /* IBS and PerfCtrExtCore */
    {0x80000001, 0, {~0U, 0, ECX_EXTENDED_APIC | BIT(10) | BIT(23), 0}},
    /* PreciseRetirePmc2Manual */
    {0x80000021, 0, {BIT(12), 0, 0, 0}},
};

struct cpuid host_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid value = {.eax = leaf, .ecx = subleaf};
    __asm__("cpuid" : "+a"(value.eax), "=b"(value.ebx), "+c"(value.ecx), "=d"(value.edx));
    return value;
}

static uint32_t highest_leaf(const struct profile *profile, uint32_t first)
{
    uint32_t highest = profile_cpuid(profile, first, 0).eax;
    return first == LEAF_EXTENDED ? MAX(highest, LEAF_ADDRESS_SIZES) : highest;
}

bool has_x2apic(const struct profile *profile)
{
    return machine.config->x2apic || highest_leaf(profile, 0) >= LEAF_TOPOLOGY;
}

bool has_extended_apic(const struct profile *profile)
{
    return is_amd(profile) && profile_cpuid(profile, LEAF_EXTENDED + 1, 0).ecx & ECX_EXTENDED_APIC;
}

static struct cpuid mix_features(const struct profile *profile, const struct feature_leaf *row)
{
    struct cpuid ours = profile_cpuid(profile, row->leaf, row->subleaf), mask = row->from_profile, real = {0};
    if (row->leaf <= host_cpuid(row->leaf & LEAF_EXTENDED, 0).eax)
        real = host_cpuid(row->leaf, row->subleaf);
    return (struct cpuid){
        (ours.eax & mask.eax) | (real.eax & ~mask.eax),
        (ours.ebx & mask.ebx) | (real.ebx & ~mask.ebx),
        (ours.ecx & mask.ecx) | (real.ecx & ~mask.ecx),
        (ours.edx & mask.edx) | (real.edx & ~mask.edx),
    };
}

static struct cpuid finish_basic_features(const struct vcpu *vcpu, struct cpuid value)
{
    value.ebx = brief_topology(vcpu->index);
    value.ecx &= ~(ECX_X2APIC | ECX_OSXSAVE);
    value.ecx |= (has_x2apic(vcpu->profile) ? ECX_X2APIC : 0) | (vcpu->vmcb.cr4 & CR4_OSXSAVE ? ECX_OSXSAVE : 0);
    if (highest_leaf(vcpu->profile, 0) < LEAF_XSAVE)
        value.ecx &= ~(ECX_XSAVE | ECX_AVX);
    value.edx |= machine.config->cpu_count > 1 ? EDX_THREADS : 0;
    return value;
}

static struct cpuid finish_extended_features(const struct profile *profile, struct cpuid value)
{
    value.ecx &= ~ECX_SVM;
    if (highest_leaf(profile, LEAF_EXTENDED) >= LEAF_AMD_CORE)
        value.ecx |= ECX_TOPOLOGY;
    return value;
}

/* No log of the model may pass for one of silicon. */
static struct cpuid brand_leaf(const struct profile *profile, uint32_t part)
{
    struct cpuid original[BRAND_LEAVES + 1] = {0}, marked[BRAND_LEAVES] = {0};
    for (uint32_t i = 0; i < BRAND_LEAVES; i++)
        original[i] = profile_cpuid(profile, LEAF_BRAND + i, 0);
    const char *name = (const char *)original;
    while (*name == ' ')
        name++;
    struct text brand = text_in((char *)marked, sizeof(marked));
    text_add(&brand, "pmutest model: %s", name);
    return marked[part];
}

static struct cpuid own_leaf(const struct vcpu *vcpu, uint32_t leaf, uint32_t subleaf, struct cpuid value)
{
    bool amd = is_amd(vcpu->profile);
    switch (leaf) {
    case 0x1:
        return finish_basic_features(vcpu, value);
    case 0x2: /* one descriptor, which refers to leaf 4 */
        return (struct cpuid){.eax = amd ? 0 : 0xff01};
    case LEAF_CACHES:
        return amd ? value : cache_leaf(subleaf, true);
    case 0x6: /* the APIC timer always runs */
        return (struct cpuid){.eax = BIT(2)};
    case LEAF_TOPOLOGY:
    case LEAF_TOPOLOGY_2:
        return topology_leaf(vcpu->index, subleaf);
    case LEAF_XSAVE:
        return host_cpuid(leaf, subleaf);
    case LEAF_EXTENDED:
        value.eax = highest_leaf(vcpu->profile, LEAF_EXTENDED);
        return value;
    case LEAF_EXTENDED + 1:
        return finish_extended_features(vcpu->profile, value);
    case LEAF_BRAND ... LEAF_BRAND + BRAND_LEAVES - 1:
        return brand_leaf(vcpu->profile, leaf - LEAF_BRAND);
    case 0x80000005:
        return amd ? amd_l1_leaf() : value;
    case 0x80000006:
        return outer_caches_leaf();
    case 0x80000007: /* the TSC is invariant */
        return (struct cpuid){.edx = BIT(8)};
    case LEAF_ADDRESS_SIZES:
        value.eax = host_cpuid(leaf, 0).eax;
        value.ecx = amd ? amd_package_size() : 0;
        return value;
    case LEAF_AMD_CACHES:
        return cache_leaf(subleaf, false);
    case LEAF_AMD_CORE:
        return amd_core_leaf(vcpu->index);
    default:
        return value;
    }
}

static bool has_subleaves(uint32_t leaf)
{
    return leaf == LEAF_CACHES || leaf == 0x7 || leaf == LEAF_TOPOLOGY || leaf == LEAF_XSAVE ||
           leaf == LEAF_TOPOLOGY_2 || leaf == 0x23 || leaf == LEAF_AMD_CACHES;
}

APART struct cpuid compose_cpuid(struct vcpu *vcpu, uint32_t leaf, uint32_t subleaf)
{
    uint32_t first = profile_get_base_leaf(leaf);
    subleaf = has_subleaves(leaf) ? subleaf : 0;
    if (leaf != first && leaf > highest_leaf(vcpu->profile, first))
        return (struct cpuid){0};
    struct cpuid value = profile_cpuid(vcpu->profile, leaf, subleaf);
    for (size_t i = 0; i < COUNT_OF(feature_leaves); i++)
        if (feature_leaves[i].leaf == leaf && feature_leaves[i].subleaf == subleaf)
            value = mix_features(vcpu->profile, &feature_leaves[i]);
    value = own_leaf(vcpu, leaf, subleaf, value);
    if (machine.extension)
        machine.extension->adjust_cpuid(leaf, &value);
    return misreport_cpuid(vcpu, leaf, subleaf, value);
}
