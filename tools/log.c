#include "tools/log.h"

#include "tools/kind.h"

const char *const kind_names[LOG_KINDS] = {"unknown", "silicon", "guest", "model", "model-guest"};
const char *const entry_names[ENTRY_KINDS] = {"fail",  "error",   "known", "note",   "skip",
                                              "table", "covered", "limit", "partial"};

struct log *log_new(const char *path, const char *name)
{
    struct log *log = g_new0(struct log, 1);
    log->store = g_string_chunk_new(1024);
    log->cores_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    log->path = log_text(log, "%s", path);
    log->name = log_text(log, "%s", name);
    return log;
}

void free_entries(struct entry *entry)
{
    for (struct entry *next; entry; entry = next) {
        next = entry->next;
        if (entry->record)
            g_byte_array_unref(entry->record);
        g_free(entry);
    }
}

void log_free(struct log *log)
{
    for (struct test *test = log->tests, *next; test; test = next) {
        next = test->next;
        free_entries(test->entries);
        g_free(test);
    }
    for (struct core_type *core = log->cores, *next; core; core = next) {
        next = core->next;
        g_ptr_array_unref(core->cpuid);
        g_ptr_array_unref(core->msr);
        g_free(core);
    }
    free_entries(log->limits);
    free_entries(log->filters);
    g_hash_table_unref(log->cores_by_name);
    g_string_chunk_free(log->store);
    g_free(log);
}

const char *log_text(const struct log *log, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(log->store, text);
}

struct core_type *log_core(const struct log *log, const char *name)
{
    return g_hash_table_lookup(log->cores_by_name, name);
}

static enum status worse_status(enum status a, enum status b)
{
    static const enum status worst_first[] = {STATUS_ERROR, STATUS_USAGE, STATUS_FAIL, STATUS_UNTESTED};
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        if (a == worst_first[i] || b == worst_first[i])
            return worst_first[i];
    return STATUS_PASS;
}

enum status fleet_status(const GPtrArray *logs)
{
    enum status status = STATUS_PASS;
    for (uint32_t i = 0; i < logs->len; i++)
        status = worse_status(status, log_at(logs, i)->status);
    return status;
}

static enum status status_of_results(const struct log *log)
{
    enum status status = field_number(log->totals, "failed") ? STATUS_FAIL : STATUS_PASS;
    bool checked = false;
    for_each (test, test, log->tests) {
        if (test->result >= RESULT_ERROR)
            status = worse_status(status, test->result == RESULT_FAIL ? STATUS_FAIL : STATUS_ERROR);
        bool of_pmu = *test->core && !g_str_has_prefix(test->suite, "selftest");
        checked |= test->result == RESULT_PASS && (of_pmu || log->foreign);
    }
    return worse_status(status, checked ? STATUS_PASS : STATUS_UNTESTED);
}

/* The kernel's own status counts, but it cannot turn the results, or a log that fails its checksums, into a pass. */
static enum status find_status(const struct log *log)
{
    if (log->damage || log->panic)
        return STATUS_ERROR;
    if (log->usage)
        return STATUS_USAGE;
    enum status asked = (enum status)field_number(log->totals, "status"), found = status_of_results(log);
    if (asked == STATUS_FAIL)
        return asked;
    return log->has_checksums && log->lost_lines ? STATUS_ERROR : worse_status(asked, found);
}

const char *status_word(enum status status)
{
    switch (status) {
    case STATUS_PASS:
        return "PASS";
    case STATUS_FAIL:
        return "FAIL";
    case STATUS_USAGE:
        return "WRONG OPTIONS";
    case STATUS_UNTESTED:
        return "NOTHING TESTED";
    default:
        return "ERROR";
    }
}

const char *result_word(enum result result)
{
    static const char *const words[] = {"pass", "skip", "error", "fail"};
    return words[result];
}

void log_conclude(struct log *log, const char *damage)
{
    log->damage = damage;
    log->status = find_status(log);
    log->kind = detect_log_kind(log);
}

const char *log_title(const struct log *log)
{
    return log->boot ? log_text(log, "%s, boot %u", log->path, log->boot) : log->path;
}

const char *log_machine(const struct log *log)
{
    if (*field(log->host, "name"))
        return log_text(log, "KVM on %s", field(log->host, "name"));
    if (log->kind == KIND_MODEL && !has_field(log->machine, "serial") && has_field(log->cores->cpu, "brand"))
        return field(log->cores->cpu, "brand");
    return format_machine_fields(log, (const char *const[]){"maker", "product", "serial", nullptr});
}

const char *format_machine_fields(const struct log *log, const char *const *keys)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; keys[i]; i++)
        if (*field(log->machine, keys[i]) && !field_is(log->machine, keys[i], "-"))
            g_string_append_printf(name, "%s%s", name->len ? " " : "", field(log->machine, keys[i]));
    return log_text(log, "%s", name->len ? name->str : "unnamed machine");
}

bool is_failure(const struct entry *entry)
{
    return entry->kind == ENTRY_FAIL || entry->kind == ENTRY_ERROR;
}

bool is_tolerated(const struct entry *entry)
{
    return entry->kind == ENTRY_KNOWN || (entry->kind == ENTRY_NOTE && !has_field(entry->fields, "values"));
}

const struct rule *finding_rule(const struct entry *entry)
{
    const char *name = field(entry->fields, "rule");
    for (const struct rule *rule = rules; rule < rules + RULE_TOTAL; rule++)
        if (g_str_equal(rule->name, name))
            return rule;
    return NULL;
}

const char *finding_counters(const struct entry *entry)
{
    return field(entry->fields, has_field(entry->fields, "counters") ? "counters" : "counter");
}

GHashTable *largest_failures(const struct log *log)
{
    GHashTable *largest = g_hash_table_new(g_str_hash, g_str_equal);
    for_each (test, test, log->tests) {
        for_each (entry, entry, test->entries) {
            if (!is_failure(entry))
                continue;
            const char *rule = field(entry->fields, "rule");
            const struct entry *other = g_hash_table_lookup(largest, rule);
            if (!other || field_number(entry->fields, "count") > field_number(other->fields, "count"))
                g_hash_table_insert(largest, (char *)rule, (void *)entry);
        }
    }
    return largest;
}

bool lacks_details(const struct test *test)
{
    for_each (entry, entry, test->entries)
        if (is_failure(entry))
            return false;
    return test->result >= RESULT_ERROR;
}
