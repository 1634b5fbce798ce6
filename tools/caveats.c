#include "tools/caveats.h"

#include "tools/wording.h"

const char *const caveat_names[CAVEAT_KINDS] = {"damaged", "partial", "untested", "tolerated"};

static const char *const filter_keys[] = {"case", "suite", "cpus"};

static void add_caveat(GArray *caveats, enum caveat_kind kind, const char *text)
{
    g_array_append_vals(caveats, &(struct caveat){kind, text}, 1);
}

/* A log without checksums predates the `partial` line, so its options decide. */
static bool has_filter_option(const struct log *log, const char *key)
{
    return !log->has_checksums && !log->filters && *field(log->options, key);
}

bool is_partial(const struct log *log)
{
    for (size_t i = 0; i < COUNT_OF(filter_keys); i++)
        if (has_filter_option(log, filter_keys[i]))
            return true;
    return log->filters;
}

uint32_t count_partial_logs(const GPtrArray *logs)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < logs->len; i++)
        count += is_partial(log_at(logs, i));
    return count;
}

static void add_filters(GArray *caveats, const struct log *log)
{
    for (size_t i = 0; i < COUNT_OF(filter_keys); i++)
        if (has_filter_option(log, filter_keys[i]))
            add_caveat(caveats, CAVEAT_PARTIAL,
                       log_text(log, "partial: %s=%s", filter_keys[i], field(log->options, filter_keys[i])));
    for_each (entry, filter, log->filters) {
        const char *selected = field(filter->fields, "selected");
        add_caveat(caveats, CAVEAT_PARTIAL,
                   log_text(log, "partial: %s=%s%s%s", field(filter->fields, "filter"), field(filter->fields, "value"),
                            *selected ? " selected " : "", selected));
    }
}

static void add_untested_features(GArray *caveats, const struct log *log)
{
    g_autoptr(GString) accounted = g_string_new(nullptr);
    for_each (core_type, core, log->cores) {
        const char *untested = field(core->features, "untested");
        g_string_append_printf(accounted, "%s,%s,", field(core->features, "checked"), untested);
        if (*untested)
            add_caveat(caveats, CAVEAT_UNTESTED,
                       log_text(log, "untested: %s, which CPUID offers on %s", untested, core->name));
    }
    g_auto(GStrv) features = subtract_list(field(log->offer, "features"), accounted->str);
    g_autofree char *list = g_strjoinv(",", features);
    if (*list && log->totals)
        add_caveat(caveats, CAVEAT_UNTESTED, log_text(log, "untested: %s, which the host offers", list));
}

/* The violations of one rule for one reason, in any number of tests */
struct violation {
    const struct entry *entry;
    const struct test *first_test, *last_test;
    uint32_t test_count;
};

static GPtrArray *group_violations(const struct log *log)
{
    GPtrArray *violations = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) index = g_hash_table_new(g_str_hash, g_str_equal);
    for_each (test, test, log->tests) {
        for_each (entry, entry, test->entries) {
            if (!is_tolerated(entry))
                continue;
            const char *key =
                log_text(log, "%u %s %s", entry->kind, field(entry->fields, "rule"), field(entry->fields, "reason"));
            struct violation *violation = g_hash_table_lookup(index, key);
            if (!violation) {
                violation = g_memdup2(&(struct violation){.entry = entry, .first_test = test}, sizeof(*violation));
                g_hash_table_insert(index, (char *)key, violation);
                g_ptr_array_add(violations, violation);
            }
            violation->test_count += violation->last_test != test;
            violation->last_test = test;
        }
    }
    return violations;
}

/* A known limit is explained by its reason. A note may have none, so it shows its values too. */
static const char *format_violation(const struct log *log, const struct violation *violation)
{
    const struct entry *entry = violation->entry;
    const char *reason = field(entry->fields, "reason");
    bool is_known = entry->kind == ENTRY_KNOWN;
    return log_text(log, "%s %s%s: %s%s%s", entry_names[entry->kind], violation->first_test->name,
                    violation->test_count > 1 ? log_text(log, " and %u more", violation->test_count - 1) : "",
                    is_known ? field(entry->fields, "rule") : finding_headline(log, entry),
                    !*reason   ? ""
                    : is_known ? ": "
                               : "; ",
                    reason);
}

static void add_violations(GArray *caveats, const struct log *log)
{
    g_autoptr(GPtrArray) violations = group_violations(log);
    g_autoptr(GString) listed = g_string_new(nullptr);
    for (uint32_t i = 0; i < violations->len; i++) {
        const struct violation *violation = violations->pdata[i];
        add_caveat(caveats, CAVEAT_TOLERATED, format_violation(log, violation));
        g_string_append_printf(listed, "%s,", field(violation->entry->fields, "rule"));
    }
    g_autoptr(GString) tolerated = g_string_new(nullptr);
    for_each (core_type, core, log->cores)
        g_string_append_printf(tolerated, "%s,", field(core->tolerated, "rules"));
    g_auto(GStrv) unlisted = subtract_list(tolerated->str, listed->str);
    for (char **rule = unlisted; *rule; rule++)
        add_caveat(caveats, CAVEAT_TOLERATED, log_text(log, "tolerated: %s, whose details are not in the log", *rule));
}

GArray *list_caveats(const struct log *log)
{
    GArray *caveats = g_array_new(false, false, sizeof(struct caveat));
    if (log->lost_lines)
        add_caveat(caveats, CAVEAT_DAMAGED, log_text(log, "damaged: %s", describe_lost_lines(log)));
    add_filters(caveats, log);
    add_untested_features(caveats, log);
    add_violations(caveats, log);
    return caveats;
}
