#include "tools/diff/findings.h"

#include "tools/diff/extent.h"
#include "tools/wording.h"

static const char *const finding_words[] = {"failure", "error", "known limit", "note"};

/* Returns the extents that have the rule of `entry` and a kind in the mask `kinds`. */
static GPtrArray *select_by_rule(const GPtrArray *extents, const struct entry *entry, uint64_t kinds)
{
    GPtrArray *selected = g_ptr_array_new();
    for (uint32_t i = 0; i < extents->len; i++) {
        const struct entry *other = ((const struct extent *)extents->pdata[i])->entry;
        if (kinds & BIT(other->kind) && field_is(other->fields, "rule", field(entry->fields, "rule")))
            g_ptr_array_add(selected, extents->pdata[i]);
    }
    return selected;
}

/* A later version of pmutest runs more cases, so it can meet an erratum or a limit that the baseline did not. */
static bool can_be_worse(const struct comparison *comparison, const struct test_pair *pair, const struct entry *entry)
{
    return is_failure(entry) || (entry->kind == ENTRY_KNOWN && pair->baseline && has_same_version(comparison));
}

static void report_if_new(const struct comparison *comparison, const struct test_pair *pair,
                          const struct extent *finding, const GPtrArray *baseline_extents)
{
    const struct entry *entry = finding->entry;
    /* An accepted failure may become a tolerated violation. */
    uint64_t kinds = is_failure(entry) ? BIT(entry->kind) : BIT(ENTRY_FAIL) | BIT(ENTRY_KNOWN) | BIT(entry->kind);
    g_autoptr(GPtrArray) accepted = select_by_rule(baseline_extents, entry, kinds);
    const char *word = finding_words[entry->kind], *reason = field(entry->fields, "reason");
    bool is_worse = can_be_worse(comparison, pair, entry);
    if (!accepted->len && (is_worse || (comparison->baseline && is_tolerated(entry))))
        g_string_append_printf(is_worse ? comparison->worse : comparison->remarks, "  new %s in %s: %s%s%s\n", word,
                               pair->test->name, finding_headline(comparison->log, entry), *reason ? "; " : "", reason);
    if (!accepted->len || !is_worse)
        return;
    const char *spread = describe_spread(comparison->log, finding, accepted, has_same_cases(comparison));
    if (spread)
        g_string_append_printf(comparison->worse, "  %s %s in %s: %s\n", word, spread, pair->test->name,
                               finding_headline(comparison->log, entry));
}

static uint32_t get_level_rank(const struct log *log)
{
    return field_is(log->options, "level", "quick") ? 0 : field_is(log->options, "level", "full") ? 2 : 1;
}

/* Returns why the new run may have missed the accepted `finding`, or nullptr if its absence shows a fix. */
static const char *find_retest_obstacle(const struct comparison *comparison, const struct test_pair *pair,
                                        const struct extent *finding)
{
    const struct log *log = comparison->log;
    if (log->lost_lines || run_trouble(log) || lacks_details(pair->test) || field_number(pair->test->stats, "unlisted"))
        return "the log does not list every finding";
    if (pair->test->result == RESULT_SKIP || pair->has_new_skip)
        return "more cases were skipped";
    if ((has_field(log->options, "case") && !has_same_option(comparison, "case")) ||
        (has_field(log->options, "suite") && !has_same_option(comparison, "suite")) ||
        get_level_rank(log) < get_level_rank(comparison->baseline))
        return "the run was narrower";
    static const char *const keys[] = {"event", "core", "require", "strict", "preceding"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!has_same_option(comparison, keys[i]))
            return "the options differ";
    struct cpu_set tested = parse_cpu_list(pair->core ? field(pair->core->pmu, "cpus") : "");
    if (pair->core && !is_cpu_subset(&finding->cpus, &tested))
        return "its CPUs were not tested";
    struct ratio absence = {0, MAX(field_number(log->options, "loops"), 1) * cpu_set_count(&finding->cpus)};
    struct ratio rate = finding->loop_rate.trials ? finding->loop_rate : finding->replay_rate;
    if (rate.hits && rate.hits < rate.trials && !is_clearly_higher(rate, absence))
        return "it is intermittent, and the run had too few loops";
    return nullptr;
}

static void report_if_gone(const struct comparison *comparison, const struct test_pair *pair, const struct entry *entry,
                           const GPtrArray *baseline_extents, const GPtrArray *extents)
{
    g_autoptr(GPtrArray) remaining = select_by_rule(extents, entry, BITS(ENTRY_NOTE, ENTRY_FAIL));
    g_autoptr(GPtrArray) accepted = select_by_rule(baseline_extents, entry, BITS(ENTRY_KNOWN, ENTRY_FAIL));
    if (remaining->len || !accepted->len || ((const struct extent *)accepted->pdata[0])->entry != entry)
        return;
    const char *obstacle = nullptr;
    for (uint32_t i = 0; i < accepted->len && !obstacle; i++)
        obstacle = find_retest_obstacle(comparison, pair, accepted->pdata[i]);
    g_string_append_printf(comparison->remarks, "  %s: %s in %s%s%s\n", obstacle ? "not retested" : "fixed",
                           field(entry->fields, "rule"), pair->test->name, obstacle ? ": " : "", obstacle ?: "");
}

/* A payload's tests, and those whose lines are lost, fail without naming a rule. */
static void compare_bare_results(const struct comparison *comparison, const struct test_pair *pair)
{
    bool was_failing = pair->baseline && lacks_details(pair->baseline);
    if (lacks_details(pair->test) && !was_failing)
        g_string_append_printf(comparison->worse, "  new failure in %s: %s\n", pair->test->name,
                               unexplained(comparison->log));
    if (was_failing && pair->test->result == RESULT_PASS && comparison->log->foreign)
        g_string_append_printf(comparison->remarks, "  fixed: %s\n", pair->test->name);
}

void compare_findings(const struct comparison *comparison, const struct test_pair *pair)
{
    g_autoptr(GPtrArray) baseline_extents = list_extents(pair->baseline);
    g_autoptr(GPtrArray) extents = list_extents(pair->test);
    compare_bare_results(comparison, pair);
    for (uint32_t i = 0; i < extents->len; i++)
        report_if_new(comparison, pair, extents->pdata[i], baseline_extents);
    for (uint32_t i = 0; i < baseline_extents->len; i++)
        report_if_gone(comparison, pair, ((const struct extent *)baseline_extents->pdata[i])->entry, baseline_extents,
                       extents);
}
