/* A row holds only what a PMU's enumeration needs. The values agree with the CPUID dumps of InstLatx64. */
#include "model/host/cpus.h"

#include "model/host/needs.h"
#include "model/intel/part.h"

#include <stdio.h>

/* A row leaves out the values that are 0. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define INTEL "GenuineIntel"
#define AMD   "AuthenticAMD"

enum builtin_flag {
    DS = 1 << 0,
    GUEST = 1 << 1,
    HYBRID = 1 << 2,
    TSX = 1 << 3,
    FORCE_ABORT = 1 << 4,
    IBS = 1 << 5,
    QEMU_RESET = 1 << 6, /* the MSRs start as QEMU writes them */
};

static const struct builtin {
    const char *name, *text, *vendor;
    uint32_t signature, flags;
    struct cpuid leaf_a;
    uint32_t capabilities;
    uint32_t hybrid_id;
    struct cpuid leaf_1c, leaf_23[6];
    uint32_t ibs_caps;
    struct cpuid perfmon_v2;
} builtins[] = {
// clang-format off
#define BIG_LBRS(loggers)   {0x4000000b, 7, 7 | (loggers) << 16, 0}
#define SMALL_LBRS(loggers) {0xc000000b, 7, 7 | (loggers) << 16, 0}
    {"lunarlake-p", "Lion Cove: version 6, PEBS format 6, metrics", INTEL, 0xb06d1, DS | HYBRID,
     {0xd300806, 0x280, 7, 0x8603}, 0x2f6ff, 0x40000003, BIG_LBRS(0xf), {{0xb, 3}, {0x3ff, 0xf}, {0}, {0x1dff}}},
    {"lunarlake-e", "Skymont: version 6, PEBS format 6, auto counter reload", INTEL, 0xb06d1, DS | HYBRID,
     {0xd300806, 0x280, 7, 0x8603}, 0x276ff, 0x20000003, SMALL_LBRS(0xf),
     {{0xf, 3, 8}, {0xff, 0x77}, {0xfc, 3, 0xfc, 3}, {0x1f7f}}},
    {"pantherlake-p", "Cougar Cove: architectural PEBS", INTEL, 0xc06c3, DS | HYBRID,
     {0xd300806, 0x280, 7, 0x8603}, 0x2ffff, 0x40000004, BIG_LBRS(0xf),
     {{0x3b, 3}, {0x3ff, 0xf}, {0}, {0x1dff}, {0, 0x60060378}, {0x3ff, 3, 0xf, 1}}},
    {"pantherlake-e", "Darkmont: architectural PEBS, auto counter reload", INTEL, 0xc06c3, DS | HYBRID,
     {0xd300806, 0x280, 7, 0x8603}, 0x27fff, 0x20000004, SMALL_LBRS(0xf),
     {{0x3f, 3, 8}, {0xff, 0x77}, {0xfc, 3, 0xfc, 3}, {0x1f7f}, {0, 0x60060338}, {0xff, 3, 0x77, 1}}},
    {"arrowlake-p", "Lion Cove as in Arrow Lake H: version 5, PEBS format 5", INTEL, 0xc0652, DS | HYBRID,
     {0x7300805, 0, 7, 0x8603}, 0x2f5ff, 0x40000003, BIG_LBRS(0xf), {{0xb, 3}, {0x3ff, 0xf}, {0}, {0x1dff}}},
    {"meteorlake-p", "Redwood Cove: timed PEBS format 4", INTEL, 0xa06a4, DS | HYBRID,
     {0x7300805, 0, 7, 0x8603}, 0x274ff, 0x40000002, BIG_LBRS(0), {{0xb}, {0xff, 0xf}, {0}, {0xdff}}},
    {"meteorlake-e", "Crestmont: timed PEBS format 4", INTEL, 0xa06a4, DS | HYBRID,
     {0x7300805, 0, 7, 0x8603}, 0x374ff, 0x20000002, SMALL_LBRS(0), {{0xb, 0, 6}, {0xff, 7}, {0}, {0x7f}}},
    {"graniterapids", "Redwood Cove server: timed PEBS format 4", INTEL, 0xa06d1, DS | TSX,
     {0x8300805, 0, 0xf, 0x8604}, 0x2f4ff, 0x40000002, BIG_LBRS(0), {{0xb}, {0xff, 0xf}, {0}, {0xdff}}},
    {"alderlake-p", "Golden Cove: more counters than CPUID lists", INTEL, 0x90672, DS | HYBRID,
     {0x7300605, 0, 7, 0x8603}, 0xf4ff, 0x40000001, .leaf_1c = BIG_LBRS(0)},
    {"alderlake-e", "Gracemont: PEBS format 4", INTEL, 0x90672, DS | HYBRID,
     {0x7300605, 0, 7, 0x8603}, 0x174ff, 0x20000001, .leaf_1c = SMALL_LBRS(0)},
    {"sapphirerapids", "Golden Cove server: PEBS format 4, architectural LBRs", INTEL, 0x806f8, DS | TSX,
     {0x8300805, 0, 0xf, 0x8604}, 0xf4ff, .leaf_1c = BIG_LBRS(0)},
    {"icelake-server", "version 5, PEBS format 4, legacy LBRs", INTEL, 0x606a6, DS | TSX,
     {0x8300805, 0, 0xf, 0x8604}, 0xf4c5},
    {"tremont", "Atom: version 5, PEBS format 4", INTEL, 0x906c0, DS,
     {0x7300405, 0, 7, 0x8603}, 0x174c7, 0x20000000},
    {"goldmont-plus", "Atom: version 4, PEBS format 3 on every counter", INTEL, 0x706a1, DS,
     {0x7300404, 0, 0, 0x8603}, 0x33c7},
    {"goldmont", "Atom: version 4, PEBS format 3 on one counter", INTEL, 0x506c9, DS,
     {0x7300404, 0, 0, 0x603}, 0x33c6},
    {"skylake", "version 4, PEBS format 3", INTEL, 0x506e3, DS | TSX | FORCE_ABORT,
     {0x7300404, 0, 0, 0x603}, 0x33c5},
    {"haswell", "version 3, PEBS format 2", INTEL, 0x306c3, DS, {0x7300403, 0, 0, 0x603}, 0x32c4},
    {"sandybridge", "version 3, PEBS format 1", INTEL, 0x206a7, DS, {0x7300403, 0, 0, 0x603}, 0x31c3},
    {"nehalem", "version 3, PEBS format 1", INTEL, 0x106e5, DS, {0x7300403, 0x44, 0, 0x603}, 0x11c3},
    {"core2", "version 2, PEBS format 0", INTEL, 0x10676, DS, {0x7280202, 0, 0, 0x503}, 0x10c2},
    {"zhaoxin", "KX-6000: version 2, no PEBS", "CentaurHauls", 0x307b1, 0, {0x7300402, 0, 0, 0x603}},
    {"kvm-icelake", "KVM guest: version 2, basic PEBS records", INTEL, 0x606a6, DS | GUEST | QEMU_RESET,
     {0x8300802, 0, 0, 0x8603}, 0x24c5},
    {"kvm-kabylake", "KVM guest: version 2, no PEBS", INTEL, 0x806ea, GUEST,
     {0x7300402, 0, 0, 0x8603}, 0x2000},
    {"kvm-version1", "guest with PMU version 1: no global registers", INTEL, 0x806ea, GUEST, {0x7300401}},
    {"kvm-nopmu", "KVM guest without a PMU", INTEL, 0x606a6, GUEST},
    {"nopmu", "no PMU", INTEL, 0x606a6, 0},
    {"zen5", "PerfMonV2, freeze on PMI, IBS", AMD, 0xb40f40, IBS, .ibs_caps = 0x81bff, .perfmon_v2 = {5, 6}},
    {"zen4", "PerfMonV2, IBS", AMD, 0xa60f12, IBS, .ibs_caps = 0xbff, .perfmon_v2 = {1, 6}},
    {"zen3", "six counters, IBS", AMD, 0xa00f11, IBS, .ibs_caps = 0x3ff},
    {"zen2", "six counters, IBS", AMD, 0x830f10, IBS, .ibs_caps = 0x3ff},
    {"bulldozer", "six counters, IBS", AMD, 0x600f12, IBS, .ibs_caps = 0xff},
    {"hygon", "six counters, no IBS", "HygonGenuine", 0x910f00, .ibs_caps = 0x3ff},
    // clang-format on
};

const char *builtin_name(uint32_t index)
{
    return index < COUNT_OF(builtins) ? builtins[index].name : NULL;
}

const char *builtin_text(uint32_t index)
{
    return builtins[index].text;
}

static uint32_t flag_bits(const struct builtin *row, enum builtin_flag flag, uint32_t bits)
{
    return row->flags & flag ? bits : 0;
}

static void add_identity(struct profile *profile, const struct builtin *row)
{
    struct cpuid vendor = {.eax = row->leaf_23[0].eax ? 0x23 : row->leaf_1c.eax || row->hybrid_id ? 0x1c : 0xd};
    memcpy(&vendor.ebx, row->vendor, sizeof(vendor.ebx));
    memcpy(&vendor.edx, row->vendor + 4, sizeof(vendor.edx));
    memcpy(&vendor.ecx, row->vendor + 8, sizeof(vendor.ecx));
    profile_set_cpuid(profile, 0, 0, vendor);
    vendor.eax = row->perfmon_v2.eax ? 0x80000022 : row->ibs_caps ? 0x8000001b : 0x80000008;
    profile_set_cpuid(profile, 0x80000000, 0, vendor);

    uint32_t features = flag_bits(row, DS, BIT(2)) | (row->capabilities ? BIT(15) : 0);
    profile_set_cpuid(profile, 1, 0, (struct cpuid){row->signature, 0, features, flag_bits(row, DS, BIT(21))});

    struct cpuid brand[3] = {0};
    snprintf((char *)brand, sizeof(brand), "%s", row->name);
    for (uint32_t i = 0; i < COUNT_OF(brand); i++)
        profile_set_cpuid(profile, 0x80000002 + i, 0, brand[i]);
}

static void add_intel_pmu(struct profile *profile, const struct builtin *row)
{
    uint32_t features =
        flag_bits(row, FORCE_ABORT, BIT(13)) | flag_bits(row, HYBRID, BIT(15)) | (row->leaf_1c.eax ? BIT(19) : 0);
    bool extended = row->leaf_23[0].eax;
    profile_set_cpuid(profile, 7, 0, (struct cpuid){extended, flag_bits(row, TSX, BIT(11)), 0, features});
    profile_set_cpuid(profile, 7, 1, (struct cpuid){.eax = extended ? BIT(8) : 0});
    profile_set_cpuid(profile, 0xa, 0, row->leaf_a);
    profile_set_cpuid(profile, 0x1a, 0, (struct cpuid){.eax = row->hybrid_id});
    profile_set_cpuid(profile, 0x1c, 0, row->leaf_1c);
    for (uint32_t i = 0; i < COUNT_OF(row->leaf_23); i++)
        profile_set_cpuid(profile, 0x23, i, row->leaf_23[i]);
    if (row->capabilities)
        profile_set_msr(profile, PROFILE_CAPABILITIES, row->capabilities);
    if (row->flags & QEMU_RESET)
        profile_set_msr(profile, PROFILE_MISC_ENABLE, MISC_AS_QEMU_RESETS);
}

static void add_amd_pmu(struct profile *profile, const struct builtin *row)
{
    uint32_t extended_apic = BIT(3), core_counters = BIT(23);
    uint32_t features = extended_apic | core_counters | flag_bits(row, IBS, BIT(10));
    profile_set_cpuid(profile, 0x80000001, 0, (struct cpuid){.eax = row->signature, .ecx = features});
    profile_set_cpuid(profile, 0x8000001b, 0, (struct cpuid){.eax = row->ibs_caps});
    profile_set_cpuid(profile, 0x80000022, 0, row->perfmon_v2);
}

bool builtin_profile(const char *name, struct profile *profile)
{
    for (const struct builtin *row = builtins; row < builtins + COUNT_OF(builtins); row++) {
        if (strcmp(row->name, name) != 0)
            continue;
        *profile = (struct profile){0};
        add_identity(profile, row);
        (is_amd(profile) ? add_amd_pmu : add_intel_pmu)(profile, row);
        grant_needs(profile, flag_bits(row, GUEST, NEED_GUEST));
        return true;
    }
    return false;
}
