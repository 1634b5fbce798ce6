/* Linux's perf_mem_data_src word (include/uapi/linux/perf_event.h), in which `perf mem` gets the source of an access.
 */
#pragma once

#include "lib/base.h"

enum perf_mem_op {
    PERF_OP_NA = 0x1,
    PERF_OP_LOAD = 0x2,
    PERF_OP_STORE = 0x4,
};

enum perf_mem_level {
    PERF_LVL_NA = 0x1,
    PERF_LVL_HIT = 0x2,
    PERF_LVL_L1 = 0x8,
    PERF_LVL_LFB = 0x10,
    PERF_LVL_L2 = 0x20,
    PERF_LVL_L3 = 0x40,
    PERF_LVL_LOC_RAM = 0x80,
    PERF_LVL_REM_RAM1 = 0x100,
    PERF_LVL_REM_CCE1 = 0x400,
    PERF_LVL_REM_CCE2 = 0x800,
    PERF_LVL_IO = 0x1000,
    PERF_LVL_UNC = 0x2000,
};

enum perf_mem_level_number {
    PERF_LVLNUM_L1 = 0x1,
    PERF_LVLNUM_L2 = 0x2,
    PERF_LVLNUM_L3 = 0x3,
    PERF_LVLNUM_UNC = 0x8,
    PERF_LVLNUM_CXL = 0x9,
    PERF_LVLNUM_IO = 0xa,
    PERF_LVLNUM_ANY_CACHE = 0xb,
    PERF_LVLNUM_LFB = 0xc,
    PERF_LVLNUM_RAM = 0xd,
    PERF_LVLNUM_PMEM = 0xe,
    PERF_LVLNUM_NA = 0xf,
};

enum perf_mem_snoop {
    PERF_SNOOP_NA = 0x1,
    PERF_SNOOP_HITM = 0x10,
};

enum perf_mem_lock {
    PERF_LOCK_NA = 0x1,
    PERF_LOCK_LOCKED = 0x2,
};

enum perf_mem_tlb {
    PERF_TLB_NA = 0x1,
    PERF_TLB_HIT = 0x2,
    PERF_TLB_MISS = 0x4,
    PERF_TLB_L1 = 0x8,
    PERF_TLB_L2 = 0x10,
};

enum perf_mem_hops {
    PERF_HOPS_UNSET,
    PERF_HOPS_0, /* another core of this node */
    PERF_HOPS_1, /* another node */
};

struct perf_mem {
    uint32_t op, level, snoop, lock, tlb, level_number;
    bool remote;
    uint32_t hops;
};

static inline uint64_t perf_mem_word(const struct perf_mem *mem)
{
    return (uint64_t)mem->op | (uint64_t)mem->level << 5 | (uint64_t)mem->snoop << 19 | (uint64_t)mem->lock << 24 |
           (uint64_t)mem->tlb << 26 | (uint64_t)mem->level_number << 33 | (uint64_t)mem->remote << 37 |
           (uint64_t)mem->hops << 43;
}

/* "L1", "RAM" and so on, as `perf mem report` has them. */
static inline const char *perf_mem_level_name(const struct perf_mem *mem)
{
    static const char *const names[PERF_LVLNUM_NA + 1] = {
        [PERF_LVLNUM_L1] = "L1",           [PERF_LVLNUM_L2] = "L2",   [PERF_LVLNUM_L3] = "L3",
        [PERF_LVLNUM_UNC] = "uncached",    [PERF_LVLNUM_CXL] = "CXL", [PERF_LVLNUM_IO] = "IO",
        [PERF_LVLNUM_ANY_CACHE] = "cache", [PERF_LVLNUM_LFB] = "LFB", [PERF_LVLNUM_RAM] = "RAM",
        [PERF_LVLNUM_PMEM] = "PMEM",
    };
    const char *name = names[mem->level_number & PERF_LVLNUM_NA];
    return name ? name : "unknown";
}
