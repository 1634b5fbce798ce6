/* Builds x86-64 page tables of four or five levels, in identity-mapped memory. */
#pragma once

#include "lib/base.h"

#define LARGE_PAGE_SIZE (2U << 20)

#define PAGE_WRITABLE   BIT(1)
#define PAGE_USER       BIT(2)
#define PAGE_NO_EXECUTE BIT(63)
/* Entry 3 of the PAT, which is UC from reset, and entry 5, which the kernel makes WC. */
#define PAGE_UNCACHED        (BIT(4) | BIT(3))
#define PAGE_WRITE_COMBINING (BIT(7) | BIT(3))

struct page_table {
    uint64_t *root;
    uint32_t levels;
    uint64_t *(*new_table)(void); /* gives a zeroed page */
};

/*
 * Maps the pages that the range touches, as accessed and dirty, so that no access needs an assist. With `large`, 2 MiB
 * pages are used where they fit. A page that is already mapped stays as it is, so no TLB ever needs a flush.
 */
void page_table_map(const struct page_table *table, uint64_t linear, uint64_t physical, uint64_t size, uint64_t flags,
                    bool large);
