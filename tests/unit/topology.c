/* Sibling threads, by each of the CPUID leaves that can show them. */
#include "lib/platform/topology.h"

#include <setjmp.h>

#include <cmocka.h>

static const struct part {
    uint32_t thread_bits;
    struct profile_leaf leaves[4];
} *part;

static struct cpuid read_leaf(uint32_t leaf, uint32_t subleaf)
{
    for (size_t i = 0; i < COUNT_OF(part->leaves); i++)
        if (part->leaves[i].leaf == leaf && part->leaves[i].subleaf == subleaf)
            return part->leaves[i].value;
    return (struct cpuid){0};
}

static void threads_are_counted(void **state)
{
    (void)state;
    static const struct part parts[] = {
        /* Four threads by leaf 0xB */
        {2, {{0, 0, {.eax = 0xd}}, {0xb, 0, {.eax = 2, .ebx = 4}}}},
        /* Zen 1, whose leaf 0xB is empty */
        {1,
         {{0, 0, {.eax = 0xd}},
          {0x80000000, 0, {.eax = 0x8000001f}},
          {0x80000001, 0, {.ecx = 1 << 22}},
          {0x8000001e, 0, {.ebx = 0x100}}}},
        /* Bonnell: one core and two threads. Core 2: two cores. */
        {1, {{0, 0, {.eax = 0xa}}, {1, 0, {.ebx = 0x20800, .edx = 1 << 28}}, {4, 0, {.eax = 0x4121}}}},
        {0, {{0, 0, {.eax = 0xa}}, {1, 0, {.ebx = 0x20800, .edx = 1 << 28}}, {4, 0, {.eax = 0x4000121}}}},
        /* Family 0x10 counts its cores in leaf 1. */
        {0, {{0, 0, {.eax = 5}}, {1, 0, {.ebx = 0x40800, .edx = 1 << 28}}}},
    };
    for (part = parts; part < parts + COUNT_OF(parts); part++)
        assert_int_equal(topology_thread_bits(read_leaf), part->thread_bits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
