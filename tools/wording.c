#include "tools/wording.h"

#include "tools/caveats.h"

#define CORES_NAMED 4
#define DIGITS      "0123456789"

static const char *place(const struct log *log)
{
    static const char *const places[LOG_KINDS] = {
        [KIND_UNKNOWN] = "on an unknown kind of machine",
        [KIND_SILICON] = "on silicon",
        [KIND_GUEST] = "in a guest",
        [KIND_MODEL] = "on the model",
        [KIND_MODEL_GUEST] = "in a guest on the model",
    };
    if (!log->cores)
        return "";
    g_autoptr(GString) cores = g_string_new(NULL);
    uint32_t count = 0;
    for_each (core_type, core, log->cores)
        if (count++ < CORES_NAMED)
            g_string_append_printf(cores, "%s%s", cores->len ? ", " : "", core->name);
    return log_text(log, " %s (%s%s)", places[log->kind], cores->str, count > CORES_NAMED ? ", ..." : "");
}

const char *run_trouble(const struct log *log)
{
    if (log->panic)
        return log_text(log, "the kernel stopped%s%s: %s", log->running ? " in suite " : "",
                        log->running ? log->running : "", field(log->panic, "text"));
    if (log->damage)
        return log->damage;
    return log->usage ? field(log->usage, "text") : NULL;
}

const char *describe_lost_lines(const struct log *log)
{
    return log_text(log, "lines are lost or altered %s", log->lost_lines);
}

const char *unexplained(const struct log *log)
{
    return run_trouble(log) ? run_trouble(log) : "the test failed, and the log does not say why";
}

/* A test of the run as a whole, such as that of its options, counts only if it did not pass. */
static const char *tally(const struct log *log)
{
    uint64_t counts[RESULT_FAIL + 1] = {0};
    for_each (test, test, log->tests)
        counts[test->result] += *test->core || log->foreign || test->result != RESULT_PASS;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%lu test%s passed, %lu failed, %lu skipped", counts[RESULT_PASS],
                    plural(counts[RESULT_PASS]), counts[RESULT_FAIL], counts[RESULT_SKIP]);
    if (counts[RESULT_ERROR])
        g_string_append_printf(text, ", %lu could not be trusted", counts[RESULT_ERROR]);
    uint64_t cases = field_number(log->totals, "cases"), records = field_number(log->totals, "records");
    if (cases)
        g_string_append_printf(text, "; %lu case%s, %lu record%s checked, %.1f s", cases, plural(cases), records,
                               plural(records), (double)field_number(log->totals, "ms") / 1000);
    return log_text(log, "%s", text->str);
}

const char *get_verdict_word(enum status status, bool is_partial)
{
    return status == STATUS_PASS && is_partial ? "PARTIAL PASS" : status_word(status);
}

const char *verdict_line(const struct log *log)
{
    const char *trouble = run_trouble(log);
    if (log->status == STATUS_UNTESTED && has_field(log->totals, "reason"))
        trouble = field(log->totals, "reason");
    if (log->status == STATUS_ERROR && log->lost_lines && !trouble)
        trouble = describe_lost_lines(log);
    return log_text(log, "%s%s: %s", get_verdict_word(log->status, is_partial(log)), place(log), trouble ?: tally(log));
}

static uint32_t logs_with(const GPtrArray *logs, enum status status)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < logs->len; i++)
        count += log_at(logs, i)->status == status;
    return count;
}

char *fleet_line(const GPtrArray *logs)
{
    static const struct {
        enum status status;
        const char *words;
    } others[] = {
        {STATUS_FAIL, "failed"},
        {STATUS_ERROR, "had an error"},
        {STATUS_USAGE, "had wrong options"},
        {STATUS_UNTESTED, "tested nothing"},
    };
    uint32_t partial_count = count_partial_logs(logs);
    GString *text = g_string_new(get_verdict_word(fleet_status(logs), partial_count));
    g_string_append_printf(text, ": %u of %u logs passed", logs_with(logs, STATUS_PASS), logs->len);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        uint32_t count = logs_with(logs, others[i].status);
        if (count)
            g_string_append_printf(text, ", %u %s", count, others[i].words);
    }
    if (partial_count)
        g_string_append_printf(text, "; %u of the runs %s partial", partial_count, partial_count == 1 ? "is" : "are");
    return g_string_free(text, false);
}

/* Adds a field with the words around it, if the line has it. */
static void add_field(GString *text, const char *before, const struct fields *fields, const char *key)
{
    if (*field(fields, key) && !field_is(fields, key, "-"))
        g_string_append(g_string_append(text, before), field(fields, key));
}

/* Whether `name` is the counter after `before`, as gp4 is after gp3. */
static bool follows(const char *before, const char *name)
{
    size_t letters = strcspn(before, DIGITS);
    uint64_t low, high;
    return strncmp(before, name, letters) == 0 && parse_number(before + letters, strlen(before + letters), &low) &&
           parse_number(name + letters, strlen(name + letters), &high) && high == low + 1;
}

/* "gp0-7,fixed0,fixed1" */
static void add_counters(GString *text, const char *list)
{
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (char **first = names, **last; *first; first = last + 1) {
        for (last = first; last[1] && follows(last[0], last[1]);)
            last++;
        g_string_append_printf(text, "%s%s", first == names ? " on " : ",", *first);
        if (last > first + 1)
            g_string_append_printf(text, "-%s", *last + strcspn(*last, DIGITS));
        else
            last = first;
    }
}

const char *finding_headline(const struct log *log, const struct entry *entry)
{
    g_autoptr(GString) text = g_string_new(field(entry->fields, "rule"));
    add_counters(text, finding_counters(entry));
    add_field(text, ": ", entry->fields, "field");
    add_field(text, " is ", entry->fields, has_field(entry->fields, "values") ? "values" : "actual");
    add_field(text, ", expected ", entry->fields, "expected");
    return log_text(log, "%s", text->str);
}

const char *finding_details(const struct log *log, const struct entry *entry, const char *indent)
{
    g_autoptr(GString) text = g_string_new(NULL);
    add_field(text, log_text(log, "\n%s", indent), entry->why, "text");
    add_field(text, log_text(log, "\n%sCause: ", indent), entry->fields, "reason");
    uint64_t count = field_number(entry->fields, "count");
    if (count) {
        g_string_append_printf(text, "\n%s%lu case%s", indent, count, plural(count));
        add_field(text, strpbrk(field(entry->fields, "cpus"), ",-") ? " on CPUs " : " on CPU ", entry->fields, "cpus");
        add_field(text, ", at a rate of ", entry->fields, "rate");
        add_field(text, " so far, first seen in loop ", entry->fields, "loop");
    }
    if (count > 1)
        add_field(text, ", all with ", entry->why, "common");
    if (has_field(entry->why, "rerun")) {
        add_field(text, log_text(log, "\n%sRepeat with: ", indent), entry->why, "rerun");
        /* A comment, both to the shell and in pmutest.cfg */
        add_field(text, "  # ", entry->why, "condition");
        add_field(text, log_text(log, "\n%sReplays of this case alone that failed: ", indent), entry->why, "repeated");
    } else if (strchr(field(entry->fields, "case"), '/')) {
        add_field(text, log_text(log, "\n%sCase: ", indent), entry->fields, "case");
    }
    if (entry->is_unverified)
        g_string_append_printf(text, "\n%sThese lines are unverified, and may be damaged.", indent);
    if (entry->precedes_gap)
        g_string_append_printf(text, "\n%sLines after this finding are lost, so details may be missing.", indent);
    return log_text(log, "%s", text->str + (text->len > 0));
}

const char *limit_advice(const struct log *log, const struct entry *limit)
{
    g_autoptr(GString) text = g_string_new(field(limit->fields, "text"));
    add_field(text, " Run: ", limit->fields, "mend");
    return log_text(log, "%s", text->str);
}

static bool fell_short(const struct test *test)
{
    for_each (entry, entry, test->entries)
        if (entry->kind == ENTRY_SKIP || entry->kind == ENTRY_KNOWN)
            return true;
    return test->result != RESULT_PASS;
}

/* Every suite stands on the counters. */
bool limit_matters(const struct log *log, const struct entry *limit)
{
    if (field_is(limit->fields, "affects", "all") || field_is(limit->fields, "affects", "counters"))
        return true;
    for_each (test, test, log->tests)
        if (g_str_has_prefix(test->suite, field(limit->fields, "affects")) && fell_short(test))
            return true;
    return false;
}
