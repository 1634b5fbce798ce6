/*
 * A CPU's PMU, enumerated from its profile. A counter is named by its bit in GLOBAL_CTRL: n for general counter n,
 * and 32 + m for fixed counter m. Sets of counters are masks of those bits.
 */
#pragma once

#include "lib/cores.h"
#include "lib/profile.h"

#define FIXED(m)       (32U + (m))
#define GP_COUNTERS    BITS(31, 0)
#define FIXED_COUNTERS BITS(47, 32)
#define COUNTER_SLOTS  48U
#define NO_COUNTER     64U

enum pmu_kind {
    PMU_NONE,
    PMU_INTEL, /* CPUID leaf 0xA, which Zhaoxin has too */
    PMU_AMD,   /* and Hygon */
};

enum pebs_kind {
    PEBS_NONE,
    PEBS_DS,
    PEBS_ARCH,
};

/* Bits of `pmu.events` */
enum arch_event {
    ARCH_CYCLES,
    ARCH_INSTRUCTIONS,
    ARCH_REFERENCE_CYCLES,
    ARCH_LLC_REFERENCES,
    ARCH_LLC_MISSES,
    ARCH_BRANCHES,
    ARCH_MISPREDICTS,
    ARCH_SLOTS,
    ARCH_BACKEND_BOUND,
    ARCH_BAD_SPECULATION,
    ARCH_FRONTEND_BOUND,
    ARCH_RETIRING,
    ARCH_LBR_INSERTS,
    ARCH_EVENT_COUNT,
};

struct pmu {
    struct profile profile;
    char vendor[13];
    char brand[49];
    char hypervisor[13]; /* "none" on bare metal */
    bool guest;
    bool kvm; /* also where it presents itself as Hyper-V first */
    uint32_t family, model, stepping;
    uint32_t hybrid_id;      /* CPUID 0x1A EAX */
    const struct core *core; /* never NULL: `core->known` is clear for a part that is in no table */

    enum pmu_kind kind;
    const char *absent; /* with PMU_NONE, the reason */
    uint32_t version;   /* on AMD, 2 with PerfMonV2, else 0 */
    uint64_t counters;
    uint64_t common_counters; /* those of leaf 0xA alone */
    uint32_t gp_width, fixed_width;
    uint32_t events;
    uint64_t capabilities; /* PERF_CAPABILITIES */
    bool full_width_writes, freeze_in_smm, metrics;
    bool freeze_on_pmi;
    bool tsx_takes_counter;  /* general counter 3, until TSX_FORCE_ABORT is set */
    uint64_t select_options; /* the bits of an event select that not every part has */
    bool amd_extended;       /* the counters at 0xC0010200 */
    bool amd_precise_retire;
    uint64_t reloadable, reload_causes;

    enum pebs_kind pebs;
    const char *no_pebs; /* with PEBS_NONE, the reason */
    uint32_t pebs_format;
    bool pebs_baseline, pebs_timed;
    bool pebs_counters_group; /* of DS-area records */
    uint64_t pebs_counters, pdist_counters;
    uint64_t arch_pebs_groups; /* the CFG_C bits that CPUID 0x23.4 permits */

    bool arch_lbr, lbr_types;
    uint32_t lbr_depths; /* bit n: a depth of 8(n + 1), where PEBS can copy the LBRs */

    uint32_t ibs_caps; /* 0 without IBS */
};

/* `borrowed` is the row that `core=` names, or NULL to look the part up. */
void pmu_enumerate(struct pmu *pmu, const struct profile *profile, const struct core *borrowed);
/* Takes back an enumeration. AMD promises four counters that a hypervisor may not have. */
void pmu_disown(struct pmu *pmu, const char *reason);
/* Whether two CPUs are of one core type, so that their results merge. */
bool pmu_same_type(const struct pmu *a, const struct pmu *b);
/* The keys of the `pmu:` line, from `vendor` to `ibs_caps`. */
void pmu_describe(const struct pmu *pmu, struct text *text);

bool is_zhaoxin(const struct pmu *pmu);

/* "gp5" or "fixed0" */
const char *counter_name(uint32_t counter);

static inline bool is_fixed(uint32_t counter)
{
    return counter >= FIXED(0);
}

/* The bits that a counter holds. */
static inline uint64_t counter_mask(const struct pmu *pmu, uint32_t counter)
{
    return low_bits(is_fixed(counter) ? pmu->fixed_width : pmu->gp_width);
}
