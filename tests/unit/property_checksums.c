/* The reader's verification of checksums, under every single loss, cut and alteration of a line. */
#include "tests/fuzz/checksums.h"
#include "tests/unit/property.h"
#include "tests/unit/property_page.h"
#include "tools/reader.h"

#define PASSING_LOG "tests/fixtures/made-up.ktap"
#define FAILING_LOG "tests/fuzz/seeds/log/failure.ktap"

static GString *read_with_checksums(const char *path)
{
    g_autoptr(GString) log = file_text(path);
    return add_checksums(log->str);
}

static GPtrArray *parse_with_edit(const GString *log, size_t position, size_t deleted_length, const char *inserted)
{
    g_autofree char *text =
        g_strdup_printf("%.*s%s%s", (int)position, log->str, inserted, log->str + position + deleted_length);
    return parse_logs("log", text, strlen(text), false);
}

static void expect_error_after_edit(const GString *log, size_t position, size_t deleted_length, const char *inserted)
{
    g_autoptr(GPtrArray) logs = parse_with_edit(log, position, deleted_length, inserted);
    if (fleet_status(logs) != STATUS_ERROR)
        fail_msg("replacing %zu bytes by '%s' is not detected at: %.40s", deleted_length, inserted,
                 log->str + position);
}

static void test_every_single_damage_is_an_error(void **)
{
    g_autoptr(GString) log = read_with_checksums(PASSING_LOG);
    g_autoptr(GPtrArray) intact = parse_with_edit(log, 0, 0, "");
    assert_int_equal(log_at(intact, 0)->status, STATUS_PASS);
    assert_int_equal(log_at(intact, 0)->kind, KIND_SILICON);
    for (size_t position = 0; position < log->len; position++) {
        if (g_ascii_isspace(log->str[position]))
            continue;
        expect_error_after_edit(log, position, strcspn(log->str + position, "\n"), "");
        expect_error_after_edit(log, position, 1, "");
        expect_error_after_edit(log, position, 1, log->str[position] == '7' ? "8" : "7");
    }
}

static void test_damaged_header_is_never_silicon(void **)
{
    g_autoptr(GString) log = read_with_checksums(PASSING_LOG);
    for (size_t position = 0; !starts_with(log->str + position, "# sum:"); position++) {
        g_autoptr(GPtrArray) logs = parse_with_edit(log, position, 1, "~");
        for (uint32_t i = 0; i < logs->len; i++)
            assert_int_not_equal(log_at(logs, i)->kind, KIND_SILICON);
    }
}

static void test_other_output_is_no_damage(void **)
{
    g_autoptr(GString) log = read_with_checksums(PASSING_LOG);
    for (const char *line = log->str; *line; line = strchr(line, '\n') + 1) {
        g_autoptr(GPtrArray) logs =
            parse_with_edit(log, (size_t)(line - log->str), 0, "BMC: fan 2 ok\n# note: fan 2 is loud\n");
        assert_int_equal(fleet_status(logs), STATUS_PASS);
    }
}

static char *render_after_edit(const char *original, const char *replacement)
{
    g_autoptr(GString) log = read_with_checksums(FAILING_LOG);
    g_autoptr(GPtrArray) logs =
        parse_with_edit(log, (size_t)(strstr(log->str, original) - log->str), strlen(original), replacement);
    assert_int_equal(fleet_status(logs), STATUS_FAIL);
    return render_page(logs);
}

static void test_altered_details_are_shown_as_lost(void **)
{
    static const char *const edits[][3] = {
        /* The original text, its replacement, and what the page must then lack */
        {"actual=0x1004", "actual=0x1777", "0x1777"},
        {"seed=1 cpus=2", "seed=7 cpus=2", "Repeat with"},
        {"0x187=0x4300c0", "0x187=0x4377c0", "MSRs:"},
        {"8877665544332211", "8877665544332277", ">tsc<"},
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        g_autofree char *intact_page = render_after_edit(edits[i][0], edits[i][0]);
        g_autofree char *page = render_after_edit(edits[i][0], edits[i][1]);
        assert_null(strstr(intact_page, "lost or altered"));
        assert_non_null(strstr(page, "lines are lost or altered in suite pebs.sweep"));
        assert_null(strstr(page, edits[i][2]));
    }
}

static void test_mutants_hold_the_fuzzed_properties(void **)
{
    fuzz_briefly("tests/fuzz/seeds/checksums/repeated-lines", 1000);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_single_damage_is_an_error),
        cmocka_unit_test(test_damaged_header_is_never_silicon),
        cmocka_unit_test(test_other_output_is_no_damage),
        cmocka_unit_test(test_altered_details_are_shown_as_lost),
        cmocka_unit_test(test_mutants_hold_the_fuzzed_properties),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
