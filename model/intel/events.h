/* Which of the things that happen in a core a counter counts. */
#pragma once

#include "model/intel/registers.h"

enum signal {
    SIGNAL_NOTHING,
    SIGNAL_CYCLES,
    SIGNAL_REFERENCE_CYCLES, /* on a general counter */
    SIGNAL_INSTRUCTIONS,
    SIGNAL_MICRO_OPS,
    SIGNAL_BRANCHES,
    SIGNAL_TAKEN,
    SIGNAL_CONDITIONAL,
    SIGNAL_TAKEN_CONDITIONAL,
    SIGNAL_MISPREDICTS,
    SIGNAL_LBR_INSERTS,
    SIGNAL_LLC_REFERENCES,
    SIGNAL_LLC_MISSES,
    SIGNAL_OFFCORE_0,
    SIGNAL_OFFCORE_1,
    SIGNAL_FRONTEND,
    SIGNAL_SLOTS,
    /* In the order of the bytes of PERF_METRICS */
    SIGNAL_RETIRING,
    SIGNAL_BAD_SPECULATION,
    SIGNAL_FRONTEND_BOUND,
    SIGNAL_BACKEND_BOUND,
    SIGNAL_AUXILIARY, /* what Golden Cove's load latency needs beside it */
    /* These have a data address */
    SIGNAL_LOADS,
    SIGNAL_L1_HITS,
    SIGNAL_L1_MISSES,
    SIGNAL_SLOW_LOADS,
    SIGNAL_STORES,
    SIGNAL_SAMPLED_STORES,
    SIGNALS,
};

struct event {
    enum signal signal;
    bool precise;
};

/* An event that the core lacks, or does not allow on that counter, counts nothing. */
struct event intel_general_event(const struct intel_part *part, uint32_t counter, uint64_t select);
struct event intel_fixed_event(uint32_t counter);
