/* The guest's memory. L1's physical addresses are the host's. */
#pragma once

#include "model/guest.h"

#define ADDRESS_SPACE     BIT(40)
#define TRANSLATION_SLOTS 32U

enum access_right {
    MAY_READ = 1 << 0,
    MAY_WRITE = 1 << 1,
    MAY_FETCH = 1 << 2,
    MAY_USER = 1 << 3,
};

/* The walks made since the guest last ran, which is when it may have flushed its TLB. */
struct translations {
    uint64_t generation;
    struct translation_slot {
        uint64_t page, generation;
        uint64_t guest_physical; /* in L2: the page between the two stages */
        struct mapping mapping;
        uint32_t rights;
    } slots[TRANSLATION_SLOTS];
};

/* Whether guest_write would succeed. In L2, it sets the second stage's dirty flags, or its fault. */
bool memory_prepare_write(const struct vcpu *vcpu, uint64_t linear, size_t size);

static inline bool is_page_address(uint64_t physical)
{
    return physical % PAGE_SIZE == 0 && physical < ADDRESS_SPACE;
}

/*
 * The physical address of an access that lies in one page, that the guest may make at its CPL, and that would not have
 * to set an accessed or dirty bit.
 */
bool memory_plain_access(struct vcpu *vcpu, uint64_t linear, uint32_t size, uint32_t rights, uint64_t *physical);
