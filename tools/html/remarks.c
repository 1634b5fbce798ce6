/* The lists at the foot of a log's page: skips, tolerated violations, measurements, and what the machine is. */
#include "tools/html/page.h"
#include "tools/html/table.h"
#include "tools/wording.h"

static bool is_measurement(const struct entry *entry)
{
    return entry->kind == ENTRY_NOTE && !is_tolerated(entry);
}

static void put_findings(xmlTextWriter *page, const struct log *log, bool (*is_selected)(const struct entry *),
                         const char *title)
{
    uint64_t count = 0;
    for_each (test, test, log->tests) {
        for_each (entry, entry, test->entries) {
            if (!is_selected(entry))
                continue;
            if (!count++) {
                put_element(page, "h2", NULL, "%s", title);
                open_table(page, NULL, "Test|Finding|Rule|Reason");
            }
            const struct rule *rule = finding_rule(entry);
            put_row(page, NULL, test->name, finding_headline(log, entry), rule ? rule->text : "",
                    field(entry->fields, "reason"), NULL);
        }
    }
    if (count)
        close_table(page);
}

struct skips {
    GPtrArray *reasons; /* in the order of their first use */
    GHashTable *lists;  /* from a reason to a GString of what was skipped for it */
};

static void add_skip(const struct skips *skips, const char *reason, const char *what, const char *core)
{
    GString *list = g_hash_table_lookup(skips->lists, reason);
    if (!list) {
        list = g_string_new(NULL);
        g_hash_table_insert(skips->lists, (char *)reason, list);
        g_ptr_array_add(skips->reasons, (char *)reason);
    }
    g_string_append_printf(list, "%s%s%s%s", list->len ? ", " : "", what, *core ? "@" : "", core);
}

static void put_skips(xmlTextWriter *page, const struct log *log)
{
    g_autoptr(GPtrArray) reasons = g_ptr_array_new();
    g_autoptr(GHashTable) lists = g_hash_table_new(g_str_hash, g_str_equal);
    const struct skips skips = {reasons, lists};
    for_each (test, test, log->tests) {
        if (test->result == RESULT_SKIP)
            add_skip(&skips, test->reason, test->suite, test->core);
        for_each (entry, entry, test->entries)
            if (entry->kind == ENTRY_SKIP)
                add_skip(&skips, field(entry->fields, "reason"), field(entry->fields, "case"), test->core);
    }
    if (!reasons->len)
        return;
    put_element(page, "h2", NULL, "Skips");
    open_table(page, "skips", "Reason|Tests and cases");
    for (uint32_t i = 0; i < reasons->len; i++) {
        g_autoptr(GString) list = g_hash_table_lookup(lists, reasons->pdata[i]);
        put_row(page, NULL, reasons->pdata[i], list->str, NULL);
    }
    close_table(page);
}

void put_remarks(xmlTextWriter *page, const struct log *log)
{
    put_skips(page, log);
    put_findings(page, log, is_tolerated, "Tolerated violations");
    put_findings(page, log, is_measurement, "Measured values");
}

static void put_line(xmlTextWriter *page, const char *name, const struct fields *fields)
{
    if (!fields)
        return;
    open_tag(page, "tr", NULL);
    put_element(page, "td", NULL, "%s", name);
    open_tag(page, "td", "code");
    for_each_pair (pair, fields)
        put_text(page, strchr(pair.value, ' ') ? "%s=\"%s\" " : "%s=%s ", pair.key, pair.value);
    close_tag(page);
    close_tag(page);
}

void put_identity(xmlTextWriter *page, const struct log *log)
{
    if (!log->header)
        return;
    put_element(page, "h2", NULL, "Machine and run");
    open_table(page, NULL, NULL);
    put_line(page, "pmutest", log->header);
    put_line(page, "options", log->options);
    put_line(page, "machine", log->machine);
    put_line(page, "host", log->host);
    put_line(page, "offer", log->offer);
    put_line(page, "boot", log->boot_line);
    for_each (core_type, core, log->cores) {
        put_line(page, "cpu", core->cpu);
        put_line(page, "pmu", core->pmu);
        put_line(page, "features", core->features);
    }
    put_line(page, "totals", log->totals);
    close_table(page);
}
