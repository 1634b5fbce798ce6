/* What the model knows of each Intel core beyond what the core enumerates. */
#pragma once

#include "model/cache.h"

/* Bits, so that a table's row can name several */
enum intel_core_id {
    CORE2 = 1 << 0,
    NEHALEM = 1 << 1,
    SANDY_BRIDGE = 1 << 2,
    HASWELL = 1 << 3,
    SKYLAKE = 1 << 4,
    ICE_LAKE = 1 << 5,
    GOLDEN_COVE = 1 << 6,
    REDWOOD_COVE = 1 << 7,
    LION_COVE = 1 << 8,
    COUGAR_COVE = 1 << 9,
    PANTHER_COVE = 1 << 10, /* and Coyote Cove */
    BONNELL = 1 << 11,
    SILVERMONT = 1 << 12,
    GOLDMONT = 1 << 13,
    GOLDMONT_PLUS = 1 << 14,
    TREMONT = 1 << 15,
    GRACEMONT = 1 << 16,
    CRESTMONT = 1 << 17,
    SKYMONT = 1 << 18,
    DARKMONT = 1 << 19,
    ARCTIC_WOLF = 1 << 20,
    ZHAOXIN = 1 << 21,
    UNLISTED = 1 << 22,
};

/* The cores from `first` to `last` of one line */
#define CORES(first, last) (2U * (last) - (first))
#define BIG_CORES          CORES(CORE2, PANTHER_COVE)
#define ATOMS              CORES(BONNELL, ARCTIC_WOLF)

/* How a latency event's record describes an access */
struct source_encoding {
    uint16_t sources[DATA_SOURCES];
    uint16_t stlb_miss, locked;
    bool split_latency;
};

struct intel_core {
    enum intel_core_id id;
    const char *models;    /* in family 6, one a byte */
    uint32_t hybrid_id;    /* CPUID 0x1A EAX */
    uint32_t capabilities; /* the usual PERF_CAPABILITIES, for a dump that lacks the MSR */
    uint32_t legacy_lbr_depth;
    uint32_t slots; /* for each cycle */
    /* Counters that do better than "arm, then trigger" */
    uint64_t pdist, reduced_skid, pdir;
    uint64_t disputed; /* sources say skid 0 or skid 1 */
    uint64_t offcore_bits, frontend_bits;
    const struct source_encoding *encoding;
};

/* Never NULL. */
const struct intel_core *intel_core_of(bool intel, uint32_t family, uint32_t model, uint32_t hybrid_id);
