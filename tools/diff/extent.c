#include "tools/diff/extent.h"

#include <math.h>

constexpr double MIN_RATE_FACTOR = 1.25;
/* The chi-squared value for p = 0.001 with one degree of freedom */
constexpr double MIN_G_STATISTIC = 10.83;

struct cpu_set parse_cpu_list(const char *list)
{
    struct cpu_set set = {};
    g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
    uint64_t last = 0;
    for (char **range = ranges; *range; range++) {
        char *end;
        uint64_t first = MAX(g_ascii_strtoull(*range, &end, 10), last);
        last = *end == '-' ? g_ascii_strtoull(end + 1, nullptr, 10) : first;
        /* A list that ends in `...` may include any higher CPU. */
        if (g_str_equal(*range, "..."))
            last = CPU_SET_LIMIT;
        for (uint64_t cpu = first; cpu <= last && cpu < CPU_SET_LIMIT; cpu++)
            cpu_set_add(&set, (uint32_t)cpu);
        last = MAX(last, first);
    }
    return set;
}

bool is_cpu_subset(const struct cpu_set *subset, const struct cpu_set *set)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        if (subset->words[i] & ~set->words[i])
            return false;
    return true;
}

static bool is_counter_name(const char *word)
{
    size_t length = starts_with(word, "gp") ? strlen("gp") : starts_with(word, "fixed") ? strlen("fixed") : 0;
    return length && g_ascii_isdigit(word[length]);
}

/* Returns the set of the words of `text` that are counters, or of those that are not. */
static GHashTable *split_into_set(const char *text, bool selects_counters)
{
    GHashTable *set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_auto(GStrv) words = g_strsplit_set(text, selects_counters ? "," : " /", -1);
    for (char **word = words; *word; word++)
        if (**word && is_counter_name(*word) == selects_counters)
            g_hash_table_add(set, g_strdup(*word));
    return set;
}

static struct ratio parse_ratio(const char *text)
{
    char *end;
    uint64_t hits = g_ascii_strtoull(text, &end, 10);
    return (struct ratio){hits, *end == '/' ? g_ascii_strtoull(end + 1, nullptr, 10) : 0};
}

static struct extent *create_extent(const struct test *test, const struct entry *entry)
{
    const char *coordinates = strchrnul(field(entry->fields, "case"), '/');
    coordinates += *coordinates == '/';
    g_autofree char *parameters = g_strjoin(" ", coordinates, field(entry->scope, "parameters"), nullptr);
    g_autofree char *grid = g_strndup(coordinates, strcspn(coordinates, "/"));
    uint64_t count = field_number(entry->fields, "count");
    struct extent *extent = g_new(struct extent, 1);
    *extent = (struct extent){
        .entry = entry,
        .cpus = parse_cpu_list(field(entry->fields, "cpus")),
        .counters = split_into_set(finding_counters(entry), true),
        .first_case = split_into_set(coordinates, false),
        .common = split_into_set(field(entry->why, "common"), false),
        .parameters = split_into_set(parameters, false),
        .loop_rate = parse_ratio(field(entry->fields, "rate")),
        .replay_rate = parse_ratio(field(entry->why, "repeated")),
        .case_rate = {count, field_number(test->stats, "cases")},
    };
    extent->grid = g_hash_table_lookup(extent->first_case, grid);
    extent->has_all_parameters = !g_hash_table_remove(extent->parameters, "...") && entry->scope;
    extent->is_single_case =
        count <= cpu_set_count(&extent->cpus) || (count <= extent->loop_rate.hits && !has_field(entry->why, "common"));
    return extent;
}

static void free_extent(void *pointer)
{
    struct extent *extent = pointer;
    g_hash_table_unref(extent->counters);
    g_hash_table_unref(extent->first_case);
    g_hash_table_unref(extent->common);
    g_hash_table_unref(extent->parameters);
    g_free(extent);
}

GPtrArray *list_extents(const struct test *test)
{
    GPtrArray *extents = g_ptr_array_new_with_free_func(free_extent);
    for_each (entry, entry, test ? test->entries : nullptr)
        if (entry->kind <= ENTRY_NOTE)
            g_ptr_array_add(extents, create_extent(test, entry));
    return extents;
}

static double get_log_likelihood(double hits, double trials)
{
    double misses = trials - hits;
    return (hits > 0 ? hits * log(hits / trials) : 0) + (misses > 0 ? misses * log(misses / trials) : 0);
}

/* A G-test of the two proportions */
bool is_clearly_higher(struct ratio rate, struct ratio baseline)
{
    double hits = (double)MIN(rate.hits, rate.trials), trials = (double)rate.trials;
    double old_hits = (double)MIN(baseline.hits, baseline.trials), old_trials = (double)baseline.trials;
    if (!rate.trials || !baseline.trials || hits / trials < MIN_RATE_FACTOR * old_hits / old_trials)
        return false;
    double separate = get_log_likelihood(hits, trials) + get_log_likelihood(old_hits, old_trials);
    return 2 * (separate - get_log_likelihood(hits + old_hits, trials + old_trials)) > MIN_G_STATISTIC;
}

static bool is_subset(GHashTable *subset, GHashTable *set)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, subset);
    for (void *word; g_hash_table_iter_next(&iterator, &word, nullptr);)
        if (!g_hash_table_contains(set, word))
            return false;
    return true;
}

/* Without `scope` lines, all that is known of a group is its first case and what its cases have in common. */
static bool may_include_cases(const struct extent *accepted, const struct extent *finding)
{
    if (accepted->is_single_case)
        return is_subset(finding->first_case, accepted->first_case) &&
               (finding->is_single_case || g_hash_table_size(finding->counters) > 1);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, accepted->common);
    for (void *word; g_hash_table_iter_next(&iterator, &word, nullptr);) {
        /* `common` has minor coordinates too, which an id leaves out. */
        bool is_in_id = g_hash_table_contains(accepted->first_case, word);
        if (finding->is_single_case ? is_in_id && !g_hash_table_contains(finding->first_case, word)
                                    : !g_hash_table_contains(finding->common, word))
            return false;
    }
    return true;
}

/* `known` lines are not grouped by grid and have no `why` line, so their parameters are unknown. */
static bool has_matching_cases(const struct extent *accepted, const struct extent *finding)
{
    if (!is_failure(finding->entry))
        return true;
    if (finding->grid && !g_hash_table_contains(accepted->parameters, finding->grid))
        return false;
    return (accepted->has_all_parameters && finding->entry->scope) || may_include_cases(accepted, finding);
}

/* The union of the accepted findings that match the cases of a new one */
struct accepted_union {
    uint32_t count;
    struct cpu_set cpus;
    struct ratio loop_rate, case_rate;
    bool has_all_parameters;
};

static void remove_word(void *word, void *, void *set)
{
    g_hash_table_remove(set, word);
}

static void add_word(void *word, void *, void *set)
{
    g_hash_table_add(set, word);
}

/* Returns the words of `set` in order, separated by commas. */
static const char *format_set(const struct log *log, GHashTable *set)
{
    g_autoptr(GList) words = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)strverscmp);
    g_autoptr(GString) text = g_string_new(nullptr);
    for (const GList *word = words; word; word = word->next)
        g_string_append_printf(text, "%s%s", text->len ? "," : "", (const char *)word->data);
    return log_text(log, "%s", text->str);
}

static void add_to_union(struct accepted_union *all, const struct extent *accepted)
{
    struct ratio rate = accepted->loop_rate;
    if (!all->count++ ||
        (double)rate.hits * (double)all->loop_rate.trials > (double)all->loop_rate.hits * (double)rate.trials)
        all->loop_rate = rate;
    cpu_set_merge(&all->cpus, &accepted->cpus);
    all->case_rate = (struct ratio){all->case_rate.hits + accepted->case_rate.hits, accepted->case_rate.trials};
    all->has_all_parameters &= accepted->has_all_parameters;
}

const char *describe_spread(const struct log *log, const struct extent *finding, const GPtrArray *accepted,
                            bool has_same_cases)
{
    struct accepted_union all = {.has_all_parameters = finding->entry->scope};
    g_autoptr(GHashTable) new_counters = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) new_parameters = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_foreach(finding->counters, add_word, new_counters);
    g_hash_table_foreach(finding->parameters, add_word, new_parameters);
    for (uint32_t i = 0; i < accepted->len; i++) {
        const struct extent *other = accepted->pdata[i];
        if (!has_matching_cases(other, finding))
            continue;
        add_to_union(&all, other);
        g_hash_table_foreach(other->counters, remove_word, new_counters);
        g_hash_table_foreach(other->parameters, remove_word, new_parameters);
    }
    const struct fields *fields = finding->entry->fields;
    if (!all.count)
        return log_text(log, "in other cases (%s)", field(fields, "case"));
    if (all.has_all_parameters && g_hash_table_size(new_parameters))
        return log_text(log, "with other parameters (%s)", format_set(log, new_parameters));
    if (!is_cpu_subset(&finding->cpus, &all.cpus))
        return log_text(log, "on more CPUs (now %s)", field(fields, "cpus"));
    if (g_hash_table_size(new_counters))
        return log_text(log, "on more counters (%s)", format_set(log, new_counters));
    if (is_clearly_higher(finding->loop_rate, all.loop_rate))
        return log_text(log, "at a higher rate (%s, was %lu/%lu)", field(fields, "rate"), all.loop_rate.hits,
                        all.loop_rate.trials);
    if (has_same_cases && is_clearly_higher(finding->case_rate, all.case_rate))
        return log_text(log, "in more cases (%lu of %lu, was %lu of %lu)", finding->case_rate.hits,
                        finding->case_rate.trials, all.case_rate.hits, all.case_rate.trials);
    return nullptr;
}
