/* The short verdict for a terminal: one line, then the first failures, every caveat and the reasons for skips. */
#include "tools/caveats.h"
#include "tools/commands.h"
#include "tools/wording.h"

#define FAILURES_SHOWN 5

/* Shows each rule once, since one defect often breaks a rule in many suites. */
static void write_failures(FILE *out, const struct log *log)
{
    g_autoptr(GHashTable) largest = largest_failures(log);
    uint64_t shown = 0, hidden = 0;
    for_each (test, test, log->tests) {
        if (lacks_details(test) && !run_trouble(log) && shown++ < FAILURES_SHOWN)
            fprintf(out, "  fail %s: %s\n", test->name, unexplained(log));
        for_each (entry, entry, test->entries) {
            if (!is_failure(entry))
                continue;
            if (shown >= FAILURES_SHOWN || g_hash_table_lookup(largest, field(entry->fields, "rule")) != entry) {
                hidden++;
                continue;
            }
            shown++;
            const char *details = finding_details(log, entry, "      ");
            fprintf(out, "  %s %s: %s\n%s%s", entry_names[entry->kind], test->name, finding_headline(log, entry),
                    details, *details ? "\n" : "");
        }
    }
    if (hidden)
        fprintf(out, "  and %lu more group%s of failures in the log\n", hidden, plural(hidden));
}

static void write_caveats(FILE *out, const struct log *log)
{
    g_autoptr(GArray) caveats = list_caveats(log);
    for (uint32_t i = 0; i < caveats->len; i++)
        fprintf(out, "  %s\n", g_array_index(caveats, struct caveat, i).text);
}

/* Tests that are skipped for one reason share a line. */
static void write_skips(FILE *out, const struct log *log)
{
    g_autoptr(GHashTable) test_counts = g_hash_table_new(g_str_hash, g_str_equal);
    for_each (test, test, log->tests)
        if (test->result == RESULT_SKIP)
            g_hash_table_insert(test_counts, (char *)test->reason,
                                GSIZE_TO_POINTER(GPOINTER_TO_SIZE(g_hash_table_lookup(test_counts, test->reason)) + 1));
    for_each (test, test, log->tests) {
        size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(test_counts, test->reason));
        if (test->result == RESULT_SKIP && g_hash_table_remove(test_counts, test->reason))
            fprintf(out, "  skip %s%s: %s\n", test->name, count > 1 ? log_text(log, " and %zu more", count - 1) : "",
                    test->reason);
    }
}

static void write_log(FILE *out, const struct log *log)
{
    fprintf(out, "%s\n", verdict_line(log));
    write_failures(out, log);
    write_caveats(out, log);
    write_skips(out, log);
    for_each (entry, limit, log->limits)
        if (limit_matters(log, limit))
            fprintf(out, "  host: %s\n", limit_advice(log, limit));
}

static void write_fleet_part(FILE *out, const GPtrArray *logs, bool passing)
{
    for (uint32_t i = 0; i < logs->len; i++) {
        const struct log *log = logs->pdata[i];
        if ((log->status == STATUS_PASS) != passing)
            continue;
        fprintf(out, "%s: %s\n", log_title(log), verdict_line(log));
        write_failures(out, log);
        write_caveats(out, log);
    }
}

/* Of a fleet, the logs that did not pass come first, and no skips are shown. */
void write_verdict(FILE *out, const GPtrArray *logs)
{
    if (logs->len == 1) {
        write_log(out, logs->pdata[0]);
        return;
    }
    g_autofree char *summary = fleet_line(logs);
    fprintf(out, "%s\n", summary);
    write_fleet_part(out, logs, false);
    write_fleet_part(out, logs, true);
}
