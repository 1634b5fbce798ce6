/* The profile parser, on dumps as the cpuid program writes them and editors save them. */
#include "tests/unit/property.h"

#include "lib/profile.h"

#define LEAF_0 "0x0 0x0: eax=0x1 ebx=0x756e6547 ecx=0x6c65746e edx=0x49656e69\n"
#define LEAF_1 "0x1 0x0: eax=0x606a6 ebx=0x0 ecx=0x0 edx=0x0\n"
#define MANY   512

static struct profile parsed[MANY];
static char message[256];

static uint32_t parse(const char *bytes, size_t size, uint32_t capacity)
{
    struct text error = TEXT_IN(message);
    return profile_parse(bytes, size, parsed, capacity, &error);
}

static void add_random_cpu(GString *dump, struct profile *profile, uint64_t *random)
{
    *profile = (struct profile){0};
    g_string_append(dump, "CPU:\n   0x00000004 0x03: eax=0x1c03c163 ebx=0x03c0003f ecx=0x00001fff edx=0x00000006\n");
    for (const struct leaf_id *id = profile_leaf_ids; id < profile_leaf_ids + profile_leaf_id_count; id++) {
        uint64_t low = random_next(random) | BIT(0) | BIT(32), high = random_next(random);
        struct cpuid value = {(uint32_t)low, (uint32_t)(low >> 32), (uint32_t)high, (uint32_t)(high >> 32)};
        profile_set_cpuid(profile, id->leaf, id->subleaf, value);
        g_string_append_printf(dump, "   0x%08x 0x%02x: eax=0x%08x ebx=0x%08x ecx=0x%08X EDX = 0x%x\n", id->leaf,
                               id->subleaf, value.eax, value.ebx, value.ecx, value.edx);
    }
    profile_set_msr(profile, 0x345, random_next(random));
    g_string_append_printf(dump, "   msr 0x00000345: 0x%016lx\n", profile->msrs[0].value);
}

static void a_saved_dump_gives_its_values(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t random = seed;
        struct profile written[3];
        uint32_t count = 1 + pick(&random, COUNT_OF(written));
        g_autoptr(GString) dump = g_string_new(NULL);
        for (uint32_t i = 0; i < count; i++)
            add_random_cpu(dump, &written[i], &random);
        g_autoptr(GString) saved = as_saved(dump->str, &random);
        assert_int_equal(parse(saved->str, saved->len, MANY), count);
        for (uint32_t i = 0; i < count; i++) {
            assert_memory_equal(parsed[i].leaves, written[i].leaves, sizeof(written[i].leaves));
            assert_int_equal(parsed[i].msrs[0].value, written[i].msrs[0].value);
        }
    }
}

static void msrs_below_a_whole_machine_hold_for_each_cpu(void **state)
{
    (void)state;
    g_autoptr(GString) dump = g_string_new(NULL);
    for (uint32_t cpu = 0; cpu < MANY; cpu++)
        g_string_append_printf(dump, "CPU %u:\n" LEAF_0 LEAF_1, cpu);
    g_string_append(dump, "msr 0x345: 0x64c5\n");
    assert_int_equal(parse(dump->str, dump->len, MANY), MANY);
    for (uint32_t cpu = 0; cpu < MANY; cpu++)
        assert_int_equal(parsed[cpu].msrs[0].value, 0x64c5);
    assert_int_equal(parse(dump->str, dump->len, MANY - 1), 0);
    assert_non_null(strstr(message, "too many CPUs"));
}

static void a_mistake_is_named_with_its_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "lacks CPUID leaf 0 or 1"},
        {LEAF_0, "lacks CPUID leaf 0 or 1"},
        {"CPU:\r\n   vendor_id = \"GenuineIntel\"\r\n", "line 2: not a line of `cpuid -1 -r`"},
        {LEAF_0 LEAF_1 "0xa 0x0: eax=0x1 ebx=0x0", "line 3: expected `0xLEAF"},
        {LEAF_0 "0x1 0x0: eax=0x100000000 ebx=0x0 ecx=0x0 edx=0x0", "line 2: expected `0xLEAF"},
        {LEAF_0 LEAF_1 LEAF_0, "line 3: leaf 0 comes twice"},
        {LEAF_0 LEAF_1 "msr 0x345:", "line 3: expected `msr"},
        {LEAF_0 LEAF_1 "msr 0x345: 1\nmsr 0x345: 2", "line 4: this MSR already has another value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse(cases[i][0], strlen(cases[i][0]), MANY), 0);
        assert_non_null(strstr(message, cases[i][1]));
    }
    assert_int_equal(parse("", PROFILE_FILE_LIMIT + 1, MANY), 0);
    assert_non_null(strstr(message, "64 MiB"));
}

static void mutants_hold_the_fuzzed_properties(void **state)
{
    (void)state;
    fuzz_briefly("tests/fuzz/seeds/profile/two.cpuid", 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_dump_gives_its_values),
        cmocka_unit_test(msrs_below_a_whole_machine_hold_for_each_cpu),
        cmocka_unit_test(a_mistake_is_named_with_its_line),
        cmocka_unit_test(mutants_hold_the_fuzzed_properties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
