/* The log reader, on a log as consoles deliver it, damage it and cut it. */
#include "tests/unit/property.h"
#include "tests/unit/property_page.h"
#include "tools/reader.h"

#define PASSING "tests/fixtures/made-up.ktap"
#define FAILING "tests/fuzz/seeds/log/failure.ktap"

/* Feeds the text in pieces of any size. */
static GPtrArray *read_text(const char *text, size_t size, uint64_t random)
{
    GPtrArray *logs = log_list_new();
    struct reader *reader = reader_new("log", "log", false, logs);
    for (size_t at = 0, piece; at < size; at += piece) {
        piece = 1 + pick(&random, size - at);
        reader_feed(reader, text + at, piece);
    }
    reader_finish(reader, nullptr);
    return logs;
}

static char *page_of(const GString *text, uint64_t random)
{
    g_autoptr(GPtrArray) logs = read_text(text->str, text->len, random);
    return render_page(logs);
}

static enum status status_of(const char *text, size_t size)
{
    g_autoptr(GPtrArray) logs = read_text(text, size, 0);
    return fleet_status(logs);
}

static GString *as_captured(const GString *clean, uint64_t random)
{
    static const char *const noise[] = {
        "",
        "",
        "\033[2J\033[01;01H\033[=3h",
        "BdsDxe: loading Boot0001 \"UEFI\"\n",
        "\xff\xfe\x01\n",
        "memory ok\n",
        "# host: lab7\n",
    };
    static const char *const prefixes[] = {
        "",   "[   12.345678] ", "2027-01-04T10:00:01.100 ",    "\033[32mlab1|\033[0m ", "[10:01:11]",
        "# ", "# lab1: ",        "Jan  8 11:00:00 lab1 ttyS0: "};
    static const char *const line_ends[] = {"\n", "\r\n", "\r\r\n", "\r", " \n", "#015\n", "^M\n"};
    const char *prefix = prefixes[pick(&random, COUNT_OF(prefixes))],
               *end = line_ends[pick(&random, COUNT_OF(line_ends))];
    GString *capture = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(clean->str, "\n", -1);
    for (char **line = lines; *line; line++)
        g_string_append_printf(capture, "%s%s%s%s", noise[pick(&random, COUNT_OF(noise))], prefix, *line, end);
    if (pick(&random, 2))
        g_string_replace(capture, "\"", "\\\"", 0); /* as LAVA does */
    return g_string_insert_c(capture, pick(&random, capture->len), '\0');
}

static void a_capture_reads_as_the_clean_log(void **state)
{
    (void)state;
    g_autoptr(GString) clean = file_text(FAILING);
    g_autofree char *expected = page_of(clean, 0);
    assert_non_null(strstr(expected, "FAIL in a guest"));
    for (uint64_t seed = 0; seed < 200; seed++) {
        g_autoptr(GString) capture = as_captured(clean, seed);
        g_autofree char *page = page_of(capture, seed);
        assert_string_equal(page, expected);
    }
}

/* `prefix` is added to each line after the wrap, as by a logger behind the terminal. */
static GString *wrap_lines(const GString *log, size_t width, const char *prefix)
{
    GString *wrapped = g_string_new(nullptr);
    for (const char *at = log->str; *at; at += *at == '\n') {
        size_t length = MIN(strcspn(at, "\n"), width);
        g_string_append_printf(wrapped, "%s%.*s\r\n", prefix, (int)length, at);
        at += length;
    }
    return wrapped;
}

static void test_wrapped_log_reads_as_the_clean_log(void **)
{
    g_autoptr(GString) clean = file_text("tests/fixtures/format-1.ktap");
    g_autofree char *expected = page_of(clean, 0);
    for (size_t width = 72; width < 260; width++) {
        g_autoptr(GString) wrapped = wrap_lines(clean, width, width % 3 ? "" : "[   12.345678] ");
        g_autofree char *page = page_of(wrapped, width);
        if (strcmp(page, expected) != 0)
            fail_msg("the page differs at a width of %zu", width);
    }
}

static void a_log_cut_anywhere_is_an_error(void **state)
{
    (void)state;
    g_autoptr(GString) log = file_text(PASSING);
    assert_int_equal(status_of(log->str, log->len - 1), STATUS_PASS);
    for (size_t size = 0; size < log->len - 1; size++)
        assert_int_equal(status_of(log->str, size), STATUS_ERROR);
}

static void a_lost_line_is_an_error_or_changes_no_verdict(void **state)
{
    (void)state;
    g_autoptr(GString) log = file_text(FAILING);
    for (const char *line = log->str; *line; line = strchr(line, '\n') + 1) {
        g_autofree char *rest = g_strdup_printf("%.*s%s", (int)(line - log->str), log->str, strchr(line, '\n') + 1);
        bool needed = g_regex_match_simple("^((not )?ok|1\\.\\.|# pmutest|# totals)", line, 0, 0);
        assert_int_equal(status_of(rest, strlen(rest)), needed ? STATUS_ERROR : STATUS_FAIL);
    }
}

static void a_good_boot_does_not_hide_a_cut_one(void **state)
{
    (void)state;
    g_autoptr(GString) log = file_text(PASSING);
    for (size_t size = strlen("KTAP version 1"); size < log->len - 1; size++) {
        g_autofree char *both = g_strdup_printf("%.*s\n%s", (int)size, log->str, log->str);
        g_autoptr(GPtrArray) logs = read_text(both, strlen(both), size);
        assert_int_equal(logs->len, 2);
        assert_int_equal(log_at(logs, 0)->status, STATUS_ERROR);
        assert_int_equal(log_at(logs, 1)->status, STATUS_PASS);
    }
}

static void mutants_hold_the_fuzzed_properties(void **state)
{
    (void)state;
    fuzz_briefly(FAILING, 1000);
    fuzz_briefly("tests/fuzz/seeds/log/long-name.ktap", 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_capture_reads_as_the_clean_log),
        cmocka_unit_test(test_wrapped_log_reads_as_the_clean_log),
        cmocka_unit_test(a_log_cut_anywhere_is_an_error),
        cmocka_unit_test(a_lost_line_is_an_error_or_changes_no_verdict),
        cmocka_unit_test(a_good_boot_does_not_hide_a_cut_one),
        cmocka_unit_test(mutants_hold_the_fuzzed_properties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
