#include "tools/diff/coverage.h"

#include "tools/diff/extent.h"

/* Returns a count of a test, which is summed over CPUs and loops, as the count of one loop on one CPU. */
static double normalize_count(const struct log *log, const struct core_type *core, uint64_t count)
{
    struct cpu_set cpus = parse_cpu_list(core ? field(core->pmu, "cpus") : "");
    return (double)count / MAX(cpu_set_count(&cpus), 1) / (double)MAX(field_number(log->options, "loops"), 1);
}

static bool has_lower_statistic(const struct comparison *comparison, const struct test_pair *pair, const char *key)
{
    return normalize_count(comparison->log, pair->core, field_number(pair->test->stats, key)) <
           normalize_count(comparison->baseline, pair->baseline_core, field_number(pair->baseline->stats, key));
}

/* Returns the length of the suite's name and the first coordinate in `case_id`. */
static size_t get_grid_length(const char *case_id)
{
    const char *slash = strchrnul(case_id, '/');
    return (size_t)((*slash ? strchrnul(slash + 1, '/') : slash) - case_id);
}

struct skips {
    uint32_t line_count;
    struct ratio share; /* of all cases of the test */
};

/* A line names only its first case, whose later coordinates vary from run to run if the cases skip at random. */
static struct skips sum_similar_skips(const struct test *test, const char *case_id)
{
    struct skips skips = {.share.trials = field_number(test->stats, "cases") + field_number(test->stats, "skipped")};
    size_t length = get_grid_length(case_id);
    for_each (entry, entry, test->entries) {
        const char *other_id = field(entry->fields, "case");
        if (entry->kind == ENTRY_SKIP && get_grid_length(other_id) == length && !strncmp(other_id, case_id, length)) {
            skips.line_count++;
            skips.share.hits += field_number(entry->fields, "count");
        }
    }
    return skips;
}

/* A later version may add cases that this machine skips, so after an upgrade only a skip that costs cases is worse. */
static void compare_skip(const struct comparison *comparison, struct test_pair *pair, const struct entry *skip)
{
    const char *case_id = field(skip->fields, "case");
    struct skips skips = sum_similar_skips(pair->test, case_id), accepted = sum_similar_skips(pair->baseline, case_id);
    bool is_new = skips.line_count > accepted.line_count;
    if (!is_new && !(has_same_cases(comparison) && is_clearly_higher(skips.share, accepted.share)))
        return;
    bool is_worse =
        has_same_version(comparison) || (has_same_cases(comparison) && has_lower_statistic(comparison, pair, "cases"));
    pair->has_new_skip |= is_worse;
    g_string_append_printf(is_worse ? comparison->worse : comparison->remarks, "  %s in %s: %s: %s\n",
                           is_new ? "new skip" : "more skipped cases", pair->test->name, case_id,
                           field(skip->fields, "reason"));
}

/* Returns the values of `key` in the `covered` lines of `test`, each followed by a comma. */
static char *join_covered(const struct test *test, const char *key)
{
    GString *list = g_string_new(nullptr);
    for_each (entry, entry, test->entries)
        if (entry->kind == ENTRY_COVERED)
            g_string_append_printf(list, "%s,", field(entry->fields, key));
    return g_string_free(list, false);
}

static uint32_t count_covered_lines(const struct test *test)
{
    uint32_t count = 0;
    for_each (entry, entry, test->entries)
        count += entry->kind == ENTRY_COVERED;
    return count;
}

/* Without checksums, a lost `covered` line shows as less coverage from as many samples. */
static bool has_lost_covered_line(const struct comparison *comparison, const struct test_pair *pair)
{
    return count_covered_lines(pair->test) < count_covered_lines(pair->baseline) &&
           (comparison->log->lost_lines ||
            (!comparison->log->has_checksums && !has_lower_statistic(comparison, pair, "sampled")));
}

static void compare_samples(const struct comparison *comparison, const struct test_pair *pair)
{
    static const char *const subjects[][2] = {{"sources", "counter"}, {"groups", "record group"}};
    for (size_t i = 0; i < COUNT_OF(subjects); i++) {
        g_autofree char *old_list = join_covered(pair->baseline, subjects[i][0]);
        g_autofree char *new_list = join_covered(pair->test, subjects[i][0]);
        g_auto(GStrv) lost = subtract_list(old_list, new_list);
        if (*lost && has_lost_covered_line(comparison, pair)) {
            g_string_append_printf(comparison->worse,
                                   "  damaged log: lines are lost in %s, so its coverage is unknown\n",
                                   pair->test->name);
            return;
        }
        for (char **item = lost; *item; item++)
            g_string_append_printf(comparison->worse, "  %s %s is no longer sampled in %s\n", subjects[i][1], *item,
                                   pair->test->name);
    }
}

void compare_test_coverage(const struct comparison *comparison, struct test_pair *pair)
{
    if (pair->baseline->result == RESULT_SKIP)
        return;
    if (pair->test->result == RESULT_SKIP) {
        g_string_append_printf(comparison->worse, "  new skip of %s: %s\n", pair->test->name, pair->test->reason);
        return;
    }
    for_each (entry, entry, pair->test->entries)
        if (entry->kind == ENTRY_SKIP)
            compare_skip(comparison, pair, entry);
    compare_samples(comparison, pair);
}

void compare_core_coverage(const struct comparison *comparison, const struct core_type *baseline_core,
                           const struct core_type *core)
{
    static const char *const masks[] = {"gp_mask", "fixed_mask", "ibs_caps", "pebs_baseline"};
    const struct log *log = comparison->log;
    g_auto(GStrv) features = subtract_list(field(baseline_core->features, "checked"), field(core->features, "checked"));
    /* The loss of a line has been reported as such. */
    for (char **feature = features; *feature && (core->features || !log->lost_lines); feature++)
        g_string_append_printf(comparison->worse, "  lost feature %s on %s\n", *feature, core->name);
    if (!core->pmu && log->lost_lines)
        return;
    for (size_t i = 0; i < COUNT_OF(masks); i++)
        for_each_bit (bit, field_number(baseline_core->pmu, masks[i]) & ~field_number(core->pmu, masks[i]))
            g_string_append_printf(comparison->worse, "  lost feature: bit %u of %s on %s\n", bit, masks[i],
                                   core->name);
    struct cpu_set old_cpus = parse_cpu_list(field(baseline_core->pmu, "cpus"));
    struct cpu_set cpus = parse_cpu_list(field(core->pmu, "cpus"));
    if (has_field(log->options, "cpus") && !is_cpu_subset(&old_cpus, &cpus))
        g_string_append_printf(comparison->worse, "  partial run: cpus=%s leaves out some of CPUs %s of %s\n",
                               field(log->options, "cpus"), field(baseline_core->pmu, "cpus"), core->name);
}
