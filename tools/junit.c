/* JUnit XML: a testsuite for each log, and a testcase for each test, plus those that describe the run itself. */
#include "tools/caveats.h"
#include "tools/commands.h"
#include "tools/markup.h"
#include "tools/wording.h"

struct counts {
    uint64_t results[RESULT_FAIL + 1], ms;
};

/* The result of the extra testcase, where the tests alone would look better than the verdict. Else a pass. */
static enum result run_result(const struct log *log)
{
    if (run_trouble(log) || (log->status == STATUS_ERROR && log->lost_lines))
        return RESULT_ERROR;
    if (log->status == STATUS_PASS || log->status == STATUS_UNTESTED)
        return log->status == STATUS_PASS ? RESULT_PASS : RESULT_SKIP;
    for_each (test, test, log->tests)
        if (test->result >= RESULT_ERROR)
            return RESULT_PASS;
    return log->status == STATUS_FAIL ? RESULT_FAIL : RESULT_ERROR;
}

/* A filter or an untested feature is a skipped testcase, because viewers show no properties in their summary. */
static bool is_shown_as_skip(const struct caveat *caveat)
{
    return caveat->kind == CAVEAT_PARTIAL || caveat->kind == CAVEAT_UNTESTED;
}

static void count_log(struct counts *counts, const struct log *log)
{
    g_autoptr(GArray) caveats = list_caveats(log);
    for (uint32_t i = 0; i < caveats->len; i++)
        counts->results[RESULT_SKIP] += is_shown_as_skip(&g_array_index(caveats, struct caveat, i));
    for_each (test, test, log->tests)
        counts->results[test->result]++;
    enum result extra = run_result(log);
    counts->results[extra] += extra != RESULT_PASS;
    counts->ms += field_number(log->totals, "ms");
}

static void put_time(xmlTextWriter *writer, uint64_t ms)
{
    put_attribute(writer, "time", "%lu.%03lu", ms / 1000, ms % 1000);
}

static void put_counts(xmlTextWriter *writer, const struct counts *counts)
{
    const uint64_t *results = counts->results;
    put_attribute(writer, "tests", "%lu",
                  results[RESULT_PASS] + results[RESULT_SKIP] + results[RESULT_FAIL] + results[RESULT_ERROR]);
    put_attribute(writer, "failures", "%lu", results[RESULT_FAIL]);
    put_attribute(writer, "errors", "%lu", results[RESULT_ERROR]);
    put_time(writer, counts->ms);
}

static void put_entries(xmlTextWriter *writer, const struct log *log, const struct test *test, bool failures)
{
    for_each (entry, entry, test->entries) {
        if (entry->kind == ENTRY_SKIP && !failures)
            put_text(writer, "skip %s: %s\n", field(entry->fields, "case"), field(entry->fields, "reason"));
        else if (entry->kind <= ENTRY_NOTE && is_failure(entry) == failures)
            put_text(writer, "%s %s\n%s\n", entry_names[entry->kind], finding_headline(log, entry),
                     finding_details(log, entry, "    "));
    }
}

static const char *message_of(const struct log *log, const struct test *test)
{
    for_each (entry, entry, test->entries)
        if (is_failure(entry))
            return finding_headline(log, entry);
    return test->result == RESULT_SKIP || *test->reason ? test->reason : unexplained(log);
}

static void put_test(xmlTextWriter *writer, const struct log *log, const struct test *test, const char *class_name)
{
    static const char *const tags[] = {[RESULT_SKIP] = "skipped", [RESULT_FAIL] = "failure", [RESULT_ERROR] = "error"};
    open_tag(writer, "testcase", NULL);
    put_attribute(writer, "classname", "%s", class_name);
    put_attribute(writer, "name", "%s", test->name);
    put_time(writer, field_number(test->stats, "ms"));
    if (test->result != RESULT_PASS) {
        open_tag(writer, tags[test->result], NULL);
        put_attribute(writer, "message", "%s", message_of(log, test));
        put_text(writer, "%s", test->result == RESULT_SKIP ? test->reason : "");
        put_entries(writer, log, test, true);
        close_tag(writer);
    }
    open_tag(writer, "system-out", NULL);
    put_text(writer, "%lu cases, %lu sampled\n", field_number(test->stats, "cases"),
             field_number(test->stats, "sampled"));
    put_entries(writer, log, test, false);
    close_tag(writer);
    close_tag(writer);
}

static void put_property(xmlTextWriter *writer, const char *prefix, struct pair pair)
{
    open_tag(writer, "property", NULL);
    put_attribute(writer, "name", "%s%s", prefix, pair.key);
    put_attribute(writer, "value", "%s", pair.value);
    xmlTextWriterEndElement(writer);
}

static void put_properties(xmlTextWriter *writer, const struct log *log, const GArray *caveats)
{
    open_tag(writer, "properties", NULL);
    put_property(writer, "", (struct pair){"kind", kind_names[log->kind]});
    put_property(writer, "", (struct pair){"verdict", verdict_line(log)});
    for (uint32_t i = 0; i < caveats->len; i++) {
        const struct caveat *caveat = &g_array_index(caveats, struct caveat, i);
        put_property(writer, "", (struct pair){caveat_names[caveat->kind], caveat->text});
    }
    for_each_pair (pair, log->header)
        put_property(writer, "", pair);
    for_each_pair (pair, log->machine)
        put_property(writer, "machine.", pair);
    for_each_pair (pair, log->host)
        put_property(writer, "host.", pair);
    close_tag(writer);
}

static void put_caveats(xmlTextWriter *writer, const struct log *log, const GArray *caveats, const char *class_name)
{
    g_autoptr(GString) lines = g_string_new(verdict_line(log));
    for (uint32_t i = 0; i < caveats->len; i++) {
        const struct caveat *caveat = &g_array_index(caveats, struct caveat, i);
        g_string_append_printf(lines, "\n%s", caveat->text);
        if (is_shown_as_skip(caveat))
            put_test(writer, log, &(struct test){.name = caveat->text, .result = RESULT_SKIP, .reason = caveat->text},
                     class_name);
    }
    put_element(writer, "system-out", nullptr, "%s\n", lines->str);
}

/* Viewers merge testcases of one class and name, so in a fleet the class names the log. */
static void put_log(xmlTextWriter *writer, const struct log *log, bool in_fleet)
{
    struct counts counts = {0};
    count_log(&counts, log);
    const char *name =
        log_text(log, "pmutest.%s%s%s", kind_names[log->kind], in_fleet ? "." : "", in_fleet ? log_title(log) : "");
    open_tag(writer, "testsuite", NULL);
    put_attribute(writer, "name", "%s", name);
    put_attribute(writer, "hostname", "%s", log_machine(log));
    put_counts(writer, &counts);
    /* The junit-10 schema allows this attribute here, but not on `testsuites`. */
    put_attribute(writer, "skipped", "%lu", counts.results[RESULT_SKIP]);
    g_autoptr(GArray) caveats = list_caveats(log);
    put_properties(writer, log, caveats);
    for_each (test, test, log->tests)
        put_test(writer, log, test, name);
    struct test run = {.name = "run", .result = run_result(log), .reason = verdict_line(log)};
    if (run.result != RESULT_PASS)
        put_test(writer, log, &run, name);
    put_caveats(writer, log, caveats, name);
    close_tag(writer);
}

void write_junit(FILE *out, const GPtrArray *logs)
{
    struct counts counts = {0};
    for (uint32_t i = 0; i < logs->len; i++)
        count_log(&counts, logs->pdata[i]);
    xmlTextWriter *writer = open_markup(out);
    xmlTextWriterSetIndent(writer, true);
    xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL);
    open_tag(writer, "testsuites", NULL);
    put_attribute(writer, "name", "pmutest");
    put_counts(writer, &counts);
    for (uint32_t i = 0; i < logs->len; i++)
        put_log(writer, logs->pdata[i], logs->len > 1);
    close_markup(writer);
}
