/* The options that choose suites and CPUs. */
#include "lib/glob.h"
#include "lib/run/options.h"

static bool is_exclusion(struct span glob)
{
    return glob.data[0] == '-';
}

/* The word before the dot names a whole family, so that suite=pebs is suite=pebs.* */
static bool names_suite(struct span glob, const char *name)
{
    if (is_exclusion(glob))
        glob = (struct span){glob.data + 1, glob.length - 1};
    return glob_match(glob, name) || (strncmp(name, glob.data, glob.length) == 0 && name[glob.length] == '.');
}

bool options_include_suite(const struct options *options, const char *name)
{
    struct span glob;
    bool limited = false, included = false;
    for (const char *rest = options->suite; span_next(&rest, ',', &glob);) {
        if (is_exclusion(glob) && names_suite(glob, name))
            return false;
        limited |= !is_exclusion(glob);
        included |= names_suite(glob, name);
    }
    return included || !limited;
}

bool options_select_suite(const struct options *options, const char *name)
{
    struct span glob;
    const char *rest = options->case_id;
    if (span_next(&rest, '/', &glob) && (is_exclusion(glob) || !names_suite(glob, name)))
        return false;
    return options_include_suite(options, name);
}

static bool parse_range(struct span item, uint64_t *low, uint64_t *high)
{
    const char *dash = memchr(item.data, '-', item.length);
    size_t length = dash ? (size_t)(dash - item.data) : item.length;
    if (!parse_number(item.data, length, low))
        return false;
    *high = *low;
    return !dash || (parse_number(dash + 1, item.length - length - 1, high) && *low <= *high && *high <= UINT32_MAX);
}

/* Takes the next range of a list. `all` and `boot` are ranges too. Returns false at the end and on a mistake. */
static bool next_range(const char **rest, struct span *item, uint64_t *low, uint64_t *high)
{
    if (!span_next(rest, ',', item))
        return false;
    *low = 0;
    *high = span_is(*item, "all") ? UINT32_MAX : 0;
    return span_is(*item, "all") || span_is(*item, "boot") || parse_range(*item, low, high);
}

bool options_valid_cpus(const char *list)
{
    struct span item;
    uint64_t low, high;
    bool any = false;
    while (next_range(&list, &item, &low, &high))
        any = true;
    return any && item.length == 0;
}

bool options_select_cpu(const struct options *options, uint32_t index)
{
    struct span item;
    uint64_t low, high;
    for (const char *rest = options->cpus; next_range(&rest, &item, &low, &high);)
        if (index >= low && index <= high)
            return true;
    return false;
}

static void check_glob(struct options *options, const char *key, struct span glob, const char *const *suites,
                       uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (names_suite(glob, suites[i]))
            return;
    options_refuse(options, "%s=%.*s matches no suite; the option 'list' shows them", key, (int)glob.length, glob.data);
}

void options_check_filters(struct options *options, const char *const *suites, uint32_t suite_count, uint32_t cpu_count)
{
    struct span item;
    const char *rest = options->case_id;
    if (span_next(&rest, '/', &item))
        check_glob(options, "case", item, suites, suite_count);
    for (rest = options->suite; span_next(&rest, ',', &item);)
        check_glob(options, "suite", item, suites, suite_count);
    bool any = false;
    for (uint32_t i = 0; i < suite_count; i++)
        any |= options_select_suite(options, suites[i]);
    if (!any)
        options_refuse(options, "suite=%s%s%s leaves no suite to run", options->suite,
                       options->case_id[0] ? " with case=" : "", options->case_id);
    uint64_t low, high;
    for (rest = options->cpus; next_range(&rest, &item, &low, &high);)
        if (low >= cpu_count)
            options_refuse(options, "cpus=%.*s matches no CPU; the last one is %u", (int)item.length, item.data,
                           cpu_count - 1);
}
