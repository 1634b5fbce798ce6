#include "tools/damage.h"

static bool has_valid_status(const struct fields *totals)
{
    static const char *const statuses[] = {"0", "1", "2", "77", "99", nullptr};
    return g_strv_contains(statuses, field(totals, "status"));
}

const char *find_structural_damage(const struct boot *boot)
{
    const struct log *log = boot->log;
    if (field_number(log->header, "format") > LOG_FORMAT)
        return log_text(log, "the log has format %s, which needs a newer pmureport", field(log->header, "format"));
    if (log->totals && !has_valid_status(log->totals))
        return "the log's last line is cut or altered; capture it with no wrapping of long lines";
    if (log->foreign ? !boot->results : !log->totals)
        return log->running ? log_text(log, "the log is cut off in suite %s", log->running) : "the log is cut off";
    if (log->panic)
        return nullptr;
    if (!log->foreign && !log->header)
        return "the start of the log is lost";
    if (!boot->has_plan)
        return "the log has lost its plan";
    if (boot->results != boot->planned)
        return log_text(log, "the log has %lu of %lu results", boot->results, boot->planned);
    return boot->out_of_order ? "the results of the log are out of order" : nullptr;
}

/* Every case that the `stats` line counts is in the `count` of a line, or among the `unlisted`. */
static bool lacks_findings(const struct test *test)
{
    uint64_t listed[ENTRY_KINDS] = {}, unlisted = field_number(test->stats, "unlisted");
    for_each (entry, entry, test->entries)
        listed[entry->kind] += field_number(entry->fields, "count");
    /* A test without cases has its first skip in the result line. */
    uint64_t skipped = field_number(test->stats, "cases") ? field_number(test->stats, "skipped") : 0;
    return field_number(test->stats, "failed") > listed[ENTRY_FAIL] + unlisted ||
           field_number(test->stats, "errors") > listed[ENTRY_ERROR] + unlisted ||
           skipped > listed[ENTRY_SKIP] + unlisted;
}

const char *find_count_mismatch(const struct log *log)
{
    uint64_t case_count = 0;
    for_each (test, test, log->tests) {
        if (lacks_findings(test))
            return log_text(log, "in %s, which lists fewer findings than it counts", test->name);
        case_count += field_number(test->stats, "cases");
    }
    if (log->totals && case_count != field_number(log->totals, "cases"))
        return log_text(log, "among the stats lines, which count %lu of %s cases", case_count,
                        field(log->totals, "cases"));
    return nullptr;
}
