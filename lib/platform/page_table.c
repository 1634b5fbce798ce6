#include "lib/platform/page_table.h"

#define PRESENT      BIT(0)
#define ACCESSED     BIT(5)
#define DIRTY        BIT(6)
#define LARGE        BIT(7)
#define SMALL_PAT    BIT(7)
#define LARGE_PAT    BIT(12)
#define ADDRESS_BITS BITS(51, 12)

/* The entry for `linear` at a level, where 1 maps 4 KiB; or that of a large page that already covers it. */
static uint64_t *entry_for(const struct page_table *table, uint64_t linear, uint32_t level)
{
    uint64_t *entries = table->root;
    for (uint32_t at = table->levels;; at--) {
        uint64_t *entry = &entries[linear >> (3 + 9 * at) & 511];
        if (at <= level || *entry & LARGE)
            return entry;
        if (!*entry)
            *entry = (uintptr_t)table->new_table() | PRESENT | PAGE_WRITABLE | PAGE_USER | ACCESSED;
        entries = (uint64_t *)(*entry & ADDRESS_BITS);
    }
}

void page_table_map(const struct page_table *table, uint64_t linear, uint64_t physical, uint64_t size, uint64_t flags,
                    bool large)
{
    uint64_t small_flags = flags | PRESENT | ACCESSED | DIRTY;
    uint64_t large_flags = small_flags | LARGE | (flags & SMALL_PAT ? LARGE_PAT : 0);
    uint64_t end = physical + size, offset = linear - physical;
    for (uint64_t page = physical & ADDRESS_BITS; page < end;) {
        bool fits = large && (page | offset) % LARGE_PAGE_SIZE == 0 && end - page >= LARGE_PAGE_SIZE &&
                    !*entry_for(table, page + offset, 2);
        uint64_t *entry = entry_for(table, page + offset, fits ? 2 : 1);
        if (!*entry)
            *entry = page | (fits ? large_flags : small_flags);
        page += fits ? LARGE_PAGE_SIZE : PAGE_SIZE;
    }
}
