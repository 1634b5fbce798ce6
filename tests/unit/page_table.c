/* Page tables of four and five levels, read back as the CPU would walk them. */
#include "lib/platform/page_table.h"

#include <setjmp.h>

#include <cmocka.h>

static _Alignas(4096) uint64_t pages[32][512];
static size_t pages_used;

static uint64_t *new_table(void)
{
    assert_true(pages_used < COUNT_OF(pages));
    return memset(pages[pages_used++], 0, sizeof(pages[0]));
}

static struct page_table fresh(uint32_t levels)
{
    pages_used = 0;
    return (struct page_table){new_table(), levels, new_table};
}

/* The last entry of the walk */
static uint64_t walk(const struct page_table *table, uint64_t linear)
{
    uint64_t entry = (uintptr_t)table->root | 7;
    for (int shift = table->levels == 5 ? 48 : 39; shift >= 12 && entry && !(entry & 0x80); shift -= 9) {
        assert_int_equal(entry & (PAGE_NO_EXECUTE | 7), 7);
        entry = ((const uint64_t *)(entry & 0xffffffffff000))[(linear >> shift) % 512];
    }
    return entry;
}

static void both_halves_map_at_either_depth(void **state)
{
    (void)state;
    for (uint32_t levels = 4; levels <= 5; levels++) {
        struct page_table table = fresh(levels);
        page_table_map(&table, 0xffffb4a56c3ff000, 0x140000000, 0x2000, PAGE_WRITABLE | PAGE_NO_EXECUTE, false);
        page_table_map(&table, 0x6b5a93c00ff8, 0x5ff8, 16, PAGE_USER, false);
        assert_int_equal(walk(&table, 0xffffb4a56c3fe000), 0);
        assert_int_equal(walk(&table, 0xffffb4a56c3ff000), 0x8000000140000063);
        assert_int_equal(walk(&table, 0xffffb4a56c400000), 0x8000000140001063);
        assert_int_equal(walk(&table, 0xffffb4a56c401000), 0);
        assert_int_equal(walk(&table, 0x6b5a93c00000), 0x5065);
        assert_int_equal(walk(&table, 0x6b5a93c01000), 0x6065);
    }
}

static void five_levels_reach_past_48_bits(void **state)
{
    (void)state;
    struct page_table table = fresh(5);
    page_table_map(&table, 0x3000000001000, 0x3000000001000, 8, PAGE_UNCACHED, true);
    assert_int_equal(walk(&table, 0x3000000001000), 0x3000000001079);
    assert_int_equal(walk(&table, 0x1000), 0);
}

static void large_pages_stay_inside_the_range(void **state)
{
    (void)state;
    struct page_table table = fresh(4);
    page_table_map(&table, 0x40001ff000, 0x40001ff000, 0x202000, PAGE_WRITE_COMBINING, true);
    assert_int_equal(walk(&table, 0x40001fe000), 0);
    assert_int_equal(walk(&table, 0x40001ff000), 0x40001ff0e9);
    assert_int_equal(walk(&table, 0x4000300000), 0x40002010e9);
    assert_int_equal(walk(&table, 0x4000400000), 0x40004000e9);
    assert_int_equal(walk(&table, 0x4000401000), 0);
}

static void earlier_mappings_stay(void **state)
{
    (void)state;
    struct page_table table = fresh(4);
    page_table_map(&table, 0x201000, 0x201000, 0x1000, PAGE_USER, true);
    page_table_map(&table, 0x200000, 0x200000, 0x400000, PAGE_WRITABLE, true);
    page_table_map(&table, 0x401000, 0x401000, 0x1000, PAGE_UNCACHED, true);
    assert_int_equal(walk(&table, 0x201000), 0x201065);
    assert_int_equal(walk(&table, 0x202000), 0x202063);
    assert_int_equal(walk(&table, 0x401000), 0x4000e3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_halves_map_at_either_depth),
        cmocka_unit_test(five_levels_reach_past_48_bits),
        cmocka_unit_test(large_pages_stay_inside_the_range),
        cmocka_unit_test(earlier_mappings_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
