/* The profile parser on AIDA64 dumps, in the layouts of its old and new versions. */
#include "tests/unit/property.h"

#include "lib/msr.h"
#include "lib/profile.h"

#define HYBRID_DUMP "tests/fuzz/seeds/aida64/hybrid.txt"
#define LEAF_0      "CPUID 00000000: 00000007-756E6547-6C65746E-49656E69\n"
#define LEAF_1      "CPUID 00000001: 000506E3-00000000-00000000-00000000\n"

static struct profile profiles[2];
static char message[256];

static uint32_t parse_dump(const char *bytes, size_t size)
{
    struct text error = TEXT_IN(message);
    return profile_parse(bytes, size, profiles, COUNT_OF(profiles), &error);
}

static uint64_t get_msr(uint32_t cpu, uint32_t index)
{
    uint64_t value = 0;
    profile_msr(&profiles[cpu], index, &value);
    return value;
}

static void test_each_cpu_gets_its_leaves_and_msrs(void **)
{
    g_autoptr(GString) dump = file_text(HYBRID_DUMP);
    for (uint64_t seed = 0; seed < 50; seed++) {
        uint64_t random = seed;
        g_autoptr(GString) saved = as_saved(dump->str, &random);
        assert_int_equal(parse_dump(saved->str, saved->len), 2);
        assert_int_equal(profile_cpuid(&profiles[0], 0x23, 1).eax, 0x3ff);
        assert_int_equal(profile_cpuid(&profiles[0], 0x23, 2).eax, 0);
        assert_int_equal(profile_cpuid(&profiles[0], 0x23, 3).eax, 0xff);
        assert_int_equal(profile_cpuid(&profiles[1], 0x1a, 0).eax, 0x20000003);
        assert_int_equal(get_msr(0, MSR_MICROCODE), 0x11600000000);
        assert_int_equal(get_msr(1, MSR_MICROCODE), 0x11700000000);
        assert_int_equal(profiles[0].msr_count, 2);
    }
}

static void test_old_layouts_are_read(void **)
{
    static const char numbered_from_1[] =
        "CPUID Registers (CPU #1):\n" LEAF_0 LEAF_1 "CPUID 00000007  \t00000001-00000000-00000000-00000000\n"
        "CPUID 00000007 : 000000ab 00000000 00000000 00000000\n"
        "CPUID Registers (CPU #2 Virtual):\n" LEAF_0 LEAF_1
        "MSR Registers (CPU #1):\nMSR 00000345  \t0000-0000-0000-33C5\n"
        "MSR Registers (CPU #2):\nMSR 00000345  \t0000-0000-0000-33C4\n";
    assert_int_equal(parse_dump(numbered_from_1, strlen(numbered_from_1)), 2);
    assert_int_equal(profile_cpuid(&profiles[0], 7, 1).eax, 0xab);
    assert_int_equal(get_msr(0, MSR_PERF_CAPABILITIES), 0x33c5);
    assert_int_equal(get_msr(1, MSR_PERF_CAPABILITIES), 0x33c4);
    static const char shared_msrs[] =
        LEAF_0 LEAF_1 LEAF_0 LEAF_1 "---[ MSR Registers ]---\nMSR 00000345: 0000-0000-0000-33C5";
    assert_int_equal(parse_dump(shared_msrs, strlen(shared_msrs)), 2);
    assert_int_equal(get_msr(1, MSR_PERF_CAPABILITIES), 0x33c5);
}

static void test_errors_name_the_line_and_the_format(void **)
{
    static const char *const cases[][2] = {
        {LEAF_0 "CPUID 00000001: 000506E3-00000000-0000",
         "line 2: expected `CPUID LEAF: EAX-EBX-ECX-EDX` in this AIDA64"},
        {LEAF_0 LEAF_1 "MSR 00000345: 0000-33C5", "line 3: expected `MSR INDEX"},
        {LEAF_1 LEAF_0, "line 1: the first CPUID line of an AIDA64 dump must be leaf 0"},
        {LEAF_0 LEAF_0 LEAF_0, "line 3: too many CPUs"},
        {LEAF_0, "lacks CPUID leaf 0 or 1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(parse_dump(cases[i][0], strlen(cases[i][0])), 0);
        assert_non_null(strstr(message, cases[i][1]));
    }
}

static void test_mutants_hold_the_fuzzed_properties(void **)
{
    fuzz_briefly(HYBRID_DUMP, 2000);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_cpu_gets_its_leaves_and_msrs),
        cmocka_unit_test(test_old_layouts_are_read),
        cmocka_unit_test(test_errors_name_the_line_and_the_format),
        cmocka_unit_test(test_mutants_hold_the_fuzzed_properties),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
