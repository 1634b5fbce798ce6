/* The memory that the boot code reserves. kernel/cpus.c asserts that MEMORY_PER_LISTED_CPU is enough. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/platform/acpi.h"
#include "lib/platform/memory_budget.h"

static void test_unselected_cpus_take_nothing_from_the_selected(void **)
{
    for (uint32_t listed = 1; listed <= CPU_LIMIT; listed++) {
        for (uint32_t selected = 1; selected <= listed; selected *= 2) {
            const struct memory_budget budget = get_memory_budget(listed, selected);
            const uint64_t table_size = listed * MEMORY_PER_LISTED_CPU;
            assert_in_range(budget.preferred_size - table_size, (16 + 3ULL * selected) << 20,
                            (17 + 3ULL * selected) << 20);
            assert_in_range(budget.minimum_size, table_size + (4 << 20), budget.preferred_size);
            assert_int_equal((budget.preferred_size | budget.minimum_size) % PAGE_SIZE, 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_unselected_cpus_take_nothing_from_the_selected)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
