/* From the replays of a failure to the options that repeat it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/run/rerun.h"

static void test_each_result_of_the_replays_gives_its_options(void **)
{
    static const struct {
        const char *run_options;
        struct replays replays;
        bool follows_failure;
        uint64_t failed_cases, first_loop;
        const char *condition, *expected_options;
    } rows[] = {
        {"", {16, 16, 16}, false, 1, 0, "", "case=a.b/gp1 seed=1 cpus=2"},
        {"", {0, 0, 0}, false, 1, 0, "", "case=a.b/gp1 seed=1 cpus=2"},
        {"seed=5 loops=9", {16, 16, 16}, false, 1, 3, "", "case=a.b/gp1 seed=8 cpus=2 loops=1"},
        {"", {16, 16, 16}, true, 1, 0, "may need the state", "case=a.b/gp1 seed=1 cpus=2 preceding=on"},
        {"", {16, 4, 0}, false, 1, 0, "comes at a rate", "case=a.b/gp1 seed=1 cpus=2 loops=32"},
        {"", {16, 4, 0}, true, 4, 0, "comes at a rate", "case=a.b/gp1 seed=1 cpus=2 loops=2 preceding=on"},
        {"suite=a", {16, 16, 1}, false, 1, 0, "may need the cases", "case=a.b/gp1 seed=1 cpus=2 preceding=on suite=a"},
        {"cpus=1-2", {16, 1, 1}, false, 8, 0, "needs the cases", "case=a.b/gp1 seed=1 cpus=1-2 preceding=on"},
        {"loops=50", {16, 0, 0}, false, 2, 7, "needs the cases", "case=a.b/gp1 seed=1 cpus=all loops=200 preceding=on"},
        {"case=a.b/gp*", {16, 0, 0}, false, 8, 0, "needs the cases", "case=a.b/gp* seed=1 cpus=all"},
        {"case=a.b/gp5 preceding",
         {16, 0, 0},
         false,
         8,
         0,
         "needs the cases",
         "case=a.b/gp1 seed=1 cpus=all preceding=on"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct options options;
        options_init(&options);
        options_read_line(&options, "test", rows[i].run_options);
        struct group group = {.id = "a.b/gp1",
                              .cpu = 2,
                              .cases = rows[i].failed_cases,
                              .loop = rows[i].first_loop,
                              .follows_failure = rows[i].follows_failure,
                              .replays = rows[i].replays};
        cpu_set_add(&group.cpus, group.cpu);
        const struct rerun rerun = rerun_choose(&group, &options);
        assert_true(rerun.condition ? *rows[i].condition && starts_with(rerun.condition, rows[i].condition)
                                    : !*rows[i].condition);
        char line[OPTION_TEXT_LIMIT];
        struct text text = TEXT_IN(line);
        rerun_format(&rerun, &group, &options, &text);
        assert_string_equal(line, rows[i].expected_options);
        options_read_line(&options, "test", line);
        assert_string_equal(options.error, "");
    }
}

static void test_an_exceeded_rate_needs_the_whole_suite(void **)
{
    struct options options;
    options_init(&options);
    struct group group = {.cases = 4, .finding.over_rate = true};
    cpu_set_add(&group.cpus, 0);
    const struct rerun rerun = rerun_choose(&group, &options);
    assert_non_null(rerun.condition);
    assert_true(rerun.needs_preceding);
    assert_int_equal(rerun.loops, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_result_of_the_replays_gives_its_options),
        cmocka_unit_test(test_an_exceeded_rate_needs_the_whole_suite),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
