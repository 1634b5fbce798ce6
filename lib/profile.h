/* What one CPU says about itself: its identity and PMU leaves, and the MSRs that enumerate the PMU. */
#pragma once

#include "lib/text.h"

#define PROFILE_LEAVES 48
#define PROFILE_MSRS   8

struct cpuid {
    uint32_t eax, ebx, ecx, edx;
};

struct profile {
    uint32_t leaf_count, msr_count;
    struct profile_leaf {
        uint32_t leaf, subleaf;
        struct cpuid value;
    } leaves[PROFILE_LEAVES];
    struct profile_msr {
        uint32_t index;
        uint64_t value;
    } msrs[PROFILE_MSRS];
};

/* The leaves that a profile keeps, in rising order. All others are dropped. */
struct leaf_id {
    uint32_t leaf, subleaf;
};
extern const struct leaf_id profile_leaf_ids[];
extern const uint32_t profile_leaf_id_count;

/* Returns the leaf whose EAX is the highest leaf in the range of `leaf`. Each hypervisor interface has 0x100 leaves. */
static inline uint32_t profile_get_base_leaf(uint32_t leaf)
{
    return leaf & (leaf >> 16 == 0x4000 ? 0xffffff00 : 0xffff0000);
}

/* A leaf that is absent, or above the highest leaf of its range, reads as zero. */
struct cpuid profile_cpuid(const struct profile *profile, uint32_t leaf, uint32_t subleaf);
void profile_set_cpuid(struct profile *profile, uint32_t leaf, uint32_t subleaf, struct cpuid value);
/* Leaves *value alone if the profile lacks the MSR. */
bool profile_msr(const struct profile *profile, uint32_t index, uint64_t *value);
void profile_set_msr(struct profile *profile, uint32_t index, uint64_t value);

#define PROFILE_FILE_LIMIT (64U << 20)

/*
 * Reads an AIDA64 dump, or the output of `cpuid -r` or `cpuid -1 -r` with `msr` lines and `#` comments, into one
 * profile for each CPU. Returns their count, or 0 with the cause in `error`.
 */
uint32_t profile_parse(const char *bytes, size_t size, struct profile *profiles, uint32_t capacity, struct text *error);
