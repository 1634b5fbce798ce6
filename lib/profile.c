#include "lib/profile.h"

const struct leaf_id profile_leaf_ids[] = {
    {0x0, 0},        {0x1, 0},        {0x7, 0},        {0x7, 1},        {0xa, 0},        {0x1a, 0},
    {0x1c, 0},       {0x23, 0},       {0x23, 1},       {0x23, 2},       {0x23, 3},       {0x23, 4},
    {0x23, 5},       {0x40000000, 0}, {0x40000100, 0}, {0x80000000, 0}, {0x80000001, 0}, {0x80000002, 0},
    {0x80000003, 0}, {0x80000004, 0}, {0x8000001b, 0}, {0x80000021, 0}, {0x80000022, 0},
};
const uint32_t profile_leaf_id_count = COUNT_OF(profile_leaf_ids);
_Static_assert(COUNT_OF(profile_leaf_ids) <= PROFILE_LEAVES, "a profile holds every leaf that it keeps");

static uint32_t leaf_slot(const struct profile *profile, uint32_t leaf, uint32_t subleaf)
{
    uint32_t slot = 0;
    while (slot < profile->leaf_count &&
           (profile->leaves[slot].leaf != leaf || profile->leaves[slot].subleaf != subleaf))
        slot++;
    return slot;
}

static struct cpuid stored_leaf(const struct profile *profile, uint32_t leaf, uint32_t subleaf)
{
    uint32_t slot = leaf_slot(profile, leaf, subleaf);
    return slot < profile->leaf_count ? profile->leaves[slot].value : (struct cpuid){0};
}

struct cpuid profile_cpuid(const struct profile *profile, uint32_t leaf, uint32_t subleaf)
{
    uint32_t first = profile_get_base_leaf(leaf);
    bool valid = leaf == first || leaf <= stored_leaf(profile, first, 0).eax;
    return valid ? stored_leaf(profile, leaf, subleaf) : (struct cpuid){0};
}

void profile_set_cpuid(struct profile *profile, uint32_t leaf, uint32_t subleaf, struct cpuid value)
{
    for (uint32_t i = 0; i < profile_leaf_id_count; i++) {
        if (profile_leaf_ids[i].leaf != leaf || profile_leaf_ids[i].subleaf != subleaf)
            continue;
        uint32_t slot = leaf_slot(profile, leaf, subleaf);
        profile->leaves[slot] = (struct profile_leaf){leaf, subleaf, value};
        profile->leaf_count = MAX(profile->leaf_count, slot + 1);
    }
}

static uint32_t msr_slot(const struct profile *profile, uint32_t index)
{
    uint32_t slot = 0;
    while (slot < profile->msr_count && profile->msrs[slot].index != index)
        slot++;
    return slot;
}

bool profile_msr(const struct profile *profile, uint32_t index, uint64_t *value)
{
    uint32_t slot = msr_slot(profile, index);
    if (slot < profile->msr_count)
        *value = profile->msrs[slot].value;
    return slot < profile->msr_count;
}

void profile_set_msr(struct profile *profile, uint32_t index, uint64_t value)
{
    uint32_t slot = msr_slot(profile, index);
    if (slot == PROFILE_MSRS)
        return;
    profile->msrs[slot] = (struct profile_msr){index, value};
    profile->msr_count = MAX(profile->msr_count, slot + 1);
}
