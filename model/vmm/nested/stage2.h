/* L2's second stage of translation: the EPT or nested page table that L1 has built. */
#pragma once

#include "model/guest.h"

/* Enough to map 1 GiB in 4 KiB pages. A full shadow is flushed. */
constexpr uint32_t SHADOW_TABLE_COUNT = 520;

/* The bits of an entry. One that the format lacks is 0. */
struct stage2_format {
    uint64_t readable, writable, executable, no_execute;
    uint64_t accessed, dirty, ignore_pat;
};

struct stage2 {
    const struct stage2_format *format; /* null in L1, and where L1 uses no second stage */
    uint64_t root;
    /* The last access that stage2_translate denied */
    struct stage2_fault {
        uint64_t address;
        uint32_t access, rights; /* of enum access_right; `access` is 0 for no fault */
        bool misconfigured;
    } fault;
};

struct stage2_mapping {
    uint64_t physical;
    uint32_t page_shift;
    uint32_t plain_rights; /* the accesses that need no further change of the entry */
    bool ignores_pat;
    enum memory_type type;
};

/* A nested page table for QEMU that caches translations of EPT, whose entries QEMU cannot walk. */
struct shadow_table {
    uint64_t (*tables)[PAGE_SIZE / sizeof(uint64_t)]; /* the first is the root */
    uint32_t table_count;
    uint64_t source; /* the EPT pointer that it was filled from */
};

/* Walks the table for `access`, one enum access_right, and sets the accessed and dirty flags as the CPU would. */
bool stage2_translate(struct vcpu *vcpu, uint64_t address, uint32_t access, struct stage2_mapping *mapping);

void shadow_flush(struct shadow_table *shadow);
void shadow_map(struct shadow_table *shadow, uint64_t address, const struct stage2_mapping *mapping);
