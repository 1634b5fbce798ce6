/* From checks to the log: outcomes, grouping, merging of CPUs, bounds and the exit status. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/msr.h"
#include "lib/run/features.h"
#include "lib/run/ktap.h"

static char written[1 << 16];
static struct text log_text;
static struct options options;
static struct ktap ktap;
static struct core core;
static struct pmu pmu;
static struct core_type type;
static struct verdict verdict;
static struct tally own, merged;
static struct figures figures;

static void keep_line(const char *line)
{
    assert_true(strlen(line) < KTAP_LINE_SIZE);
    text_add(&log_text, "%s\n", line);
}

static void ignore_line(const char *line)
{
    (void)line;
}

static int start_run(void **state)
{
    (void)state;
    log_text = TEXT_IN(written);
    options_init(&options);
    ktap = (struct ktap){.write = keep_line, .show_failure = ignore_line, .options = &options};
    core = (struct core){.name = "cove", .known = true};
    pmu = (struct pmu){.core = &core, .kind = PMU_INTEL};
    type = (struct core_type){.name = "cove", .pmu = &pmu};
    verdict = (struct verdict){.pmu = &pmu, .counter = NO_COUNTER};
    tally_clear(&own);
    tally_clear(&merged);
    figures_clear(&figures);
    return 0;
}

static void assert_logged(const char *words)
{
    if (!strstr(written, words))
        fail_msg("the log lacks '%s':\n%s", words, written);
}

static void finish_suite(const char *name, const struct tally *tally)
{
    ktap_result(&ktap, &(struct test){.name = name, .type = &type, .idle = "no PEBS", .loops = options.loops}, tally);
}

static enum exit_status finish_run(void)
{
    char summary[128];
    struct text text = TEXT_IN(summary);
    return ktap_totals(&ktap, 5, &text);
}

static void a_full_verdict_keeps_wrong_contents(void **state)
{
    (void)state;
    for (uint32_t i = 0; i < 3 * VERDICT_FINDINGS; i++)
        assert_non_null(check_equal(&verdict, SELF_NMI, "count", 0, 1 + i));
    check_equal(&verdict, SELF_TRAP, "content", 0, 1);
    assert_int_equal(verdict.count, VERDICT_FINDINGS);
    assert_int_equal(verdict.findings[0].actual, 1);
    assert_int_equal(verdict.findings[VERDICT_FINDINGS - 1].rule, SELF_TRAP);
}

/* One loop of a sweep in which gp5 goes wrong with cfg 0x4, if `faulty`. */
static void sweep(uint32_t cpu, uint64_t loop, bool faulty)
{
    static const uint64_t starts[] = {-1ULL, -2ULL}, groups[] = {0, 4};
    static const uint8_t record[65] = {0xab, [64] = 0xcd};
    static struct walk walk;
    struct grid grid = {0};
    const uint64_t *counter = grid_counters(&grid, BIT(0) | BIT(5));
    grid_numbers(&grid, "start", AXIS_SIGNED, starts, 2);
    const uint64_t *cfg = grid_numbers(&grid, "cfg", AXIS_HEX, groups, 2);
    struct whereabouts where = {.walk = &walk, .cpu = cpu, .loop = loop, .serial = loop << 32};
    for (walk_start(&walk, "pebs.sweep", &grid, &options); walk_next(&walk); where.serial++) {
        verdict = (struct verdict){.pmu = &pmu, .counter = walk_counter(&walk), .record = record, .record_size = 65};
        bool wrong = faulty && *counter == 5 && *cfg == 4;
        struct finding *finding = finding_at(check_equal(&verdict, SELF_TRAP, "size", 0x20, wrong ? 0x40 : 0x20), 8);
        for (uint32_t repeat = 0; finding && repeat < 2; repeat++)
            tally_finding(&own, finding, &where);
        tally_case(&own, wrong ? OUTCOME_FAIL : OUTCOME_PASS, NULL);
    }
}

static void failures_are_grouped_against_their_cpus(void **state)
{
    (void)state;
    options.loops = 3;
    options.level = LEVEL_FULL;
    for (uint32_t cpu = 0; cpu < 8; cpu++) {
        tally_clear(&own);
        for (uint64_t loop = 0; loop < options.loops; loop++)
            sweep(cpu, loop, loop == 2 && (cpu == 2 || cpu == 3 || cpu == 6));
        tally_merge(&merged, &own);
    }
    finish_suite("pebs.sweep", &merged);
    assert_logged("# fail: rule=SELF-TRAP case=pebs.sweep/gp5/start:-1/cfg:0x4 cpus=2-3,6 field=size expected=0x20 "
                  "actual=0x40 counter=gp5 count=6 offset=0x8 rate=3/9\n# why: text=\"");
    assert_logged(
        " common=\"gp5 cfg:0x4\" rerun=\"case=pebs.sweep/gp5/start:-1/cfg:0x4 seed=3 cpus=2 level=full loops=1\"\n"
        "# scope: parameters=\"start:-1 cfg:0x4 start:-2\"\n"
        "# record: ab00");
    assert_logged("00\n# record: cd\n# stats: cases=192 failed=6\nnot ok 1 pebs.sweep@cove\n");
    assert_int_equal(finish_run(), STATUS_FAIL);
    assert_logged("# totals: cases=192 sampled=0 records=0 failed=6 skipped=0 ms=5 errors=0 status=1\n");
}

static void add_finding(struct tally *tally, enum rule_id rule, uint32_t field, enum outcome outcome, uint32_t cpu)
{
    static const uint8_t record[2 * RECORD_LIMIT];
    char name[16];
    struct text text = TEXT_IN(name);
    text_add(&text, "field%u", field);
    verdict = (struct verdict){.pmu = &pmu, .counter = NO_COUNTER, .record = record, .record_size = sizeof(record)};
    struct finding *finding = finding_as(check_broken(&verdict, rule, name, 1), outcome, NULL);
    tally_finding(tally, finding, &(struct whereabouts){.name = "pebs.sweep", .cpu = cpu});
    tally_case(tally, outcome, NULL);
}

static void the_log_is_bounded_and_keeps_each_rule(void **state)
{
    (void)state;
    for (uint32_t cpu = 0; cpu < CPU_SET_LIMIT; cpu += 2) {
        tally_clear(&own);
        add_finding(&own, SELF_USER, cpu, OUTCOME_NOTE, cpu);
        add_finding(&own, SELF_TRAP, cpu, OUTCOME_FAIL, cpu);
        add_finding(&own, cpu == 4000 ? SELF_MAPPING : NO_FAULT, 0, OUTCOME_FAIL, cpu);
        tally_merge(&merged, &own);
    }
    finish_suite("pebs.sweep", &merged);
    assert_logged("rule=SELF-MAPPING case=pebs.sweep cpus=4000 field=field0 expected=- actual=0x1");
    assert_logged(",46,... field=field0");
    assert_logged(" failed=4096 unlisted=");
    assert_in_range(log_text.length, 1, 40000);
}

static void notes_are_few_and_given_once(void **state)
{
    (void)state;
    for (uint32_t field = 0; field < 10; field++)
        add_finding(&own, SELF_USER, field, OUTCOME_NOTE, 0);
    finish_suite("pebs.one", &own);
    assert_logged("field=field1");
    assert_null(strstr(written, "field=field2"));
    log_text = TEXT_IN(written);
    finish_suite("pebs.two", &own);
    assert_string_equal(written, "# stats: cases=10 unlisted=8\nok 2 pebs.two@cove\n");
    assert_int_equal(finish_run(), STATUS_PASS);
}

static void equal_rows_share_a_line(void **state)
{
    (void)state;
    static const char *const groups[] = {"basic", "memory", "gpr"};
    figures.records = 3;
    for (uint32_t counter = 0; counter < 3; counter++) {
        figures_count(&figures, "skid", counter_name(counter), counter == 1 ? "10" : "2", 1);
        figures_count(&figures, "skid", counter_name(counter), counter == 0 ? "more" : "1", 2);
        figures_count(&figures, "skid", counter_name(counter), counter == 2 ? "more" : "1", counter == 1 ? 0 : 2);
        figures_measure(&figures, SELF_NMI, "skid", counter_name(counter), 4);
        figures_cover(&figures, counter_name(counter), groups, 1);
    }
    figures_measure(&figures, SELF_NMI, "skid", "gp2", 17);
    figures_cover(&figures, "gp2", groups, 4);
    tally_case(&own, OUTCOME_PASS, &figures);
    cpu_set_add(&own.cpus, 1);
    tally_merge(&merged, &own);
    tally_merge(&merged, &own);
    finish_suite("pebs.skid", &merged);
    assert_string_equal(written, "# table: name=skid row=gp0,gp2 1=4 2=2 more=4\n"
                                 "# table: name=skid row=gp1 1=4 10=2\n"
                                 "# note: rule=SELF-NMI case=pebs.skid cpus=1 field=skid expected=- actual=0x11 "
                                 "values=\"gp0,gp1:4 gp2:4..17\"\n"
                                 "# covered: sources=gp0,gp1 groups=basic\n"
                                 "# covered: sources=gp2 groups=basic,gpr\n"
                                 "# stats: cases=2 sampled=2 records=6\n"
                                 "ok 1 pebs.skid@cove\n");
}

static void only_a_checked_pmu_passes(void **state)
{
    (void)state;
    finish_suite("pebs.none", &own);
    tally_skip(&own, &(struct whereabouts){.name = "pebs.some"}, "lbr", "no LBR");
    finish_suite("pebs.some", &own);
    tally_case(&own, OUTCOME_PASS, NULL);
    finish_suite("selftest.nmi", &own);
    assert_int_equal(finish_run(), STATUS_NOTHING_TESTED);
    assert_logged("ok 1 pebs.none@cove # SKIP no PEBS\n# stats: skipped=1\nok 2 pebs.some@cove # SKIP no LBR\n"
                  "# skip: case=pebs.some/lbr count=1 reason=\"no LBR\"\n");
    assert_logged("status=77 reason=\"no PEBS\"\n");
    finish_suite("pebs.other", &own);
    assert_int_equal(finish_run(), STATUS_PASS);
    add_finding(&own, SELF_TRAP, 0, OUTCOME_ERROR, 0);
    finish_suite("pebs.unstable", &own);
    assert_logged("not ok 5 pebs.unstable@cove\n");
    assert_int_equal(finish_run(), STATUS_ERROR);
    add_finding(&own, SELF_TRAP, 0, OUTCOME_FAIL, 0);
    finish_suite("pebs.wrong", &own);
    assert_int_equal(finish_run(), STATUS_FAIL);
    ktap_options_result(&ktap, "no \"such\" key\n");
    assert_logged("# usage: text=\"no \\\"such\\\" key?\"\nnot ok 7 options\n");
    assert_int_equal(finish_run(), STATUS_USAGE);
}

static void test_the_last_test_fails_until_a_case_has_run(void **)
{
    finish_suite("pebs.none", &own);
    ktap_write_tested_result(&ktap);
    assert_logged("\nnot ok 2 tested # no PEBS\n");
    tally_case(&own, OUTCOME_PASS, nullptr);
    finish_suite("pebs.some", &own);
    ktap_write_tested_result(&ktap);
    assert_logged("\nok 4 tested\n");
}

static void test_a_tolerated_rule_is_named_even_without_room_for_its_line(void **)
{
    for (uint32_t field = 0; field < TALLY_GROUPS; field++)
        add_finding(&own, SELF_TRAP, field, OUTCOME_KNOWN, 0);
    add_finding(&own, SELF_USER, 0, OUTCOME_NOTE, 0);
    figures_measure(&own.figures, SELF_NMI, "skid", "gp0", 4);
    tally_merge(&merged, &own);
    finish_suite("pebs.some", &merged);
    assert_null(strstr(written, "SELF-USER"));
    ktap_features(&ktap, &type);
    assert_logged("# tolerated: core=cove rules=SELF-TRAP,SELF-USER\n");
}

static void test_enumerated_features_that_no_case_checked_are_named(void **)
{
    pmu.counters = 0xf;
    type.features = BIT(FEATURE_COUNTERS) | BIT(FEATURE_PMI);
    ktap_features(&ktap, &type);
    assert_string_equal(written, "# features: core=cove checked=counters,pmi\n");

    /* CPUID has the debug store, while the kernel found no PEBS that it can use. */
    profile_set_cpuid(&pmu.profile, 0, 0, (struct cpuid){.eax = 1});
    profile_set_cpuid(&pmu.profile, 1, 0, (struct cpuid){.edx = BIT(21)});
    pmu.metrics = true;
    ktap_features(&ktap, &type);
    assert_logged(" checked=counters,pmi untested=metrics,pebs\n");
    profile_set_msr(&pmu.profile, MSR_MISC_ENABLE, MISC_PEBS_UNAVAILABLE);
    ktap_features(&ktap, &type);
    assert_logged(" checked=counters,pmi untested=metrics\n");
}

static void test_a_core_type_gives_each_provisional_report_once_in_a_suite(void **)
{
    const struct test test = {.name = "pebs.sweep", .type = &type};
    sweep(3, 4, true);
    assert_true(ktap_write_provisional(&ktap, &test, &own.groups[0]));
    assert_logged(" provisional=cove loop=5\n# why: ");
    assert_logged(" seed=1 cpus=all loops=40 preceding=on\"\n# record: ");
    assert_false(ktap_write_provisional(&ktap, &test, &own.groups[0]));
    finish_suite("pebs.sweep", &own);
    assert_true(ktap_write_provisional(&ktap, &test, &own.groups[0]));
}

static void a_cut_value_is_still_closed(void **state)
{
    (void)state;
    char line[16];
    struct text text = TEXT_IN(line);
    ktap_pair(&text, "k", "a \\\\\\\\\\\\\\\\\\\\");
    assert_string_equal(line, " k=\"a \\\\\\\\\\\\\\\\\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_full_verdict_keeps_wrong_contents, start_run),
        cmocka_unit_test_setup(failures_are_grouped_against_their_cpus, start_run),
        cmocka_unit_test_setup(the_log_is_bounded_and_keeps_each_rule, start_run),
        cmocka_unit_test_setup(notes_are_few_and_given_once, start_run),
        cmocka_unit_test_setup(equal_rows_share_a_line, start_run),
        cmocka_unit_test_setup(only_a_checked_pmu_passes, start_run),
        cmocka_unit_test_setup(test_the_last_test_fails_until_a_case_has_run, start_run),
        cmocka_unit_test_setup(test_a_tolerated_rule_is_named_even_without_room_for_its_line, start_run),
        cmocka_unit_test_setup(test_enumerated_features_that_no_case_checked_are_named, start_run),
        cmocka_unit_test_setup(test_a_core_type_gives_each_provisional_report_once_in_a_suite, start_run),
        cmocka_unit_test_setup(a_cut_value_is_still_closed, start_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
