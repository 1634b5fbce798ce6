/*
 * The data source, latency and TSX words of a PEBS record, decoded for a core, and what Linux makes of them for
 * `perf mem`. Sources: SDM vol 3B 21.3.4.4, 21.9.7 and 21.9.8, and Linux's arch/x86/events/intel/ds.c.
 */
#pragma once

#include "lib/perf_mem.h"
#include "lib/pmu.h"

/* The event decides which of the words mean anything. */
enum memory_event {
    MEMORY_OTHER,
    MEMORY_LOADS,
    MEMORY_STORES,
    MEMORY_LOAD_LATENCY,
    MEMORY_STORE_LATENCY, /* the precise stores of Sandy Bridge too */
};

struct pebs_source {
    const char *name; /* "L1", "L3-hitm", "RAM", ...; "unknown" if the record does not say, "reserved" for a bad code */
    bool reserved, retrieved;
    bool near; /* no farther than the core's own L2 */
    bool tells_lock, locked, stlb_miss, data_blocked, address_blocked;
    uint32_t cache_latency;
    uint32_t instruction_latency; /* 0 on cores that give only one latency */
    uint32_t compared_latency;    /* the one that the threshold applies to */
    uint32_t tsx_cycles, tsx_flags;

    /* As PERF_SAMPLE_DATA_SRC, and var1_dw and var2_w of PERF_SAMPLE_WEIGHT_STRUCT */
    uint64_t data_src;
    uint32_t weight, instruction_weight;
};

/* `code` is a unit mask and an event select. */
enum memory_event memory_event_of(const struct core *core, uint16_t code);
struct pebs_source pebs_source_decode(const struct pmu *pmu, enum memory_event event, uint64_t source, uint64_t latency,
                                      uint64_t tsx);
/* PERF_SAMPLE_TRANSACTION. An aborted RTM region leaves its code in RAX. */
uint64_t pebs_transaction(uint64_t tsx, uint64_t rax);
