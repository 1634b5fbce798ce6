/* What differs between cores and cannot be enumerated. Each core is one row in cores.c. */
#pragma once

#include "lib/base.h"

/* When the PMI handler unmasks LVTPC */
enum ack_order {
    ACK_EARLY, /* on entry */
    ACK_MID,   /* just before it restores GLOBAL_CTRL */
    ACK_LATE,  /* after that */
};

enum event_kind {
    EVENT_INSTRUCTIONS,
    EVENT_BRANCHES,
    EVENT_TAKEN,
    EVENT_LOADS,
    EVENT_STORES,
    EVENT_KINDS,
};

/* An encoding, 0 if the core has none, and the general counters on which it is precise. */
struct precise_event {
    uint16_t code;
    uint32_t counters;
};

/* How a PEBS record encodes the source of a memory access */
enum source_format {
    SOURCE_NONE,
    SOURCE_NEHALEM,
    SOURCE_SANDY_BRIDGE,
    SOURCE_SKYLAKE,
    SOURCE_GOLDEN_COVE,
    SOURCE_GRACEMONT,
    SOURCE_CRESTMONT,
    SOURCE_LION_COVE,
    SOURCE_PANTHER_COVE,
    SOURCE_ARCTIC_WOLF,
    SOURCE_UNLISTED, /* the latency is split as on all recent cores, and the source is not decoded */
};

enum core_trait {
    CORE_ATOM = 1 << 0,
    CORE_TAKEN_CONDITIONAL = 1 << 1, /* the taken-branch event counts conditional branches only */
    CORE_DATA_ADDRESS = 1 << 2,      /* the load and store events fill the data address */
    CORE_ADDRESS_OPTIONAL = 1 << 3,  /* a data address of 0 means "not retrieved" */
    CORE_PEBS_GP0_ONLY = 1 << 4,
    CORE_PEBS_EXTENDED = 1 << 5,    /* PEBS on every counter and event without the baseline bit */
    CORE_NON_PRECISE = 1 << 6,      /* any event gives records, on the counters that have PEBS */
    CORE_LATENCY_ENABLE = 1 << 7,   /* load latency needs PEBS_ENABLE bit 32 + n */
    CORE_PRECISE_STORE = 1 << 8,    /* store sampling needs PEBS_ENABLE bit 63 */
    CORE_LATENCY_AUX = 1 << 9,      /* load latency needs event 0x8203 on another counter */
    CORE_METRICS = 1 << 10,         /* has PERF_METRICS even if PERF_CAPABILITIES denies it */
    CORE_PDIST_NOT_INSNS = 1 << 11, /* PDist does not cover the instruction event */
    CORE_NEEDS_FLUSH = 1 << 12,     /* erratum AAJ91: see counters_flush() */
    CORE_MAY_HIDE_TYPE = 1 << 13,   /* a model sold with this core alone can leave CPUID leaf 0x1A empty */
};

struct core {
    const char *name;
    bool known;
    uint32_t traits;
    enum ack_order ack;
    uint32_t period_floor; /* the shortest period that Linux or an erratum allows */
    struct precise_event events[EVENT_KINDS];

    /* Counters that do better than "arm, then trigger" */
    uint64_t pdist;        /* the record is on the event that wraps */
    uint64_t reduced_skid; /* on the one after */
    uint64_t low_skid;     /* PDIR, and PDist on which the sources disagree */

    enum source_format source;
    struct precise_event load_latency, store_latency;
};

/* The row of a part. One that is in no table inherits from the newest core of its type, if `hybrid_id` gives that. */
const struct core *core_find(const char *vendor, uint32_t family, uint32_t model, uint32_t hybrid_id);
const struct core *core_named(const char *name);
/* The rows in turn, then NULL. */
const struct core *core_at(uint32_t index);
