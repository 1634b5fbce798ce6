/* The option parser, on random settings as editors save them. */
#include "tests/unit/property.h"

#include "lib/run/options.h"

static void a_saved_file_gives_its_settings(void **state)
{
    (void)state;
    static const char *const levels[] = {"quick", "Standard", "FULL"}, *const equals[] = {"=", " = ", "\t=", "= "};
    for (uint64_t round = 0; round < 1000; round++) {
        uint64_t random = round, seed = random_next(&random);
        uint32_t level = pick(&random, COUNT_OF(levels)), loops = 1 + pick(&random, 1000), strict = pick(&random, 2);
        g_autoptr(GString) clean = g_string_new(NULL);
        g_string_printf(clean, "Level=%s\nseed=%lu\n%s\nloops=%#x\nSUITE=pebs.*,-pebs.lbr\n", levels[level], seed,
                        strict ? "strict" : "# strict", loops);
        g_string_replace(clean, "=", equals[pick(&random, COUNT_OF(equals))], 0);
        g_autoptr(GString) saved = as_saved(clean->str, &random);
        struct options options;
        options_init(&options);
        options_read_file(&options, "file", (const uint8_t *)saved->str, saved->len);
        assert_string_equal(options.error, "");
        assert_string_equal(options.suite, "pebs.*,-pebs.lbr");
        assert_int_equal(options.level, level);
        assert_int_equal(options.seed, seed);
        assert_int_equal(options.loops, loops);
        assert_int_equal(options.strict, strict);
    }
}

static void mutants_hold_the_fuzzed_properties(void **state)
{
    (void)state;
    fuzz_briefly("tests/fuzz/seeds/options/pmutest.cfg", 5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_file_gives_its_settings),
        cmocka_unit_test(mutants_hold_the_fuzzed_properties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
