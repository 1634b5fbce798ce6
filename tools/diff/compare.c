/* Pairs the core types and the tests of two logs, and compares the runs as a whole. */
#include "tools/diff/compare.h"

#include "tools/diff/coverage.h"
#include "tools/diff/findings.h"
#include "tools/wording.h"

static const char *format_core_identity(const struct log *log, const struct core_type *core)
{
    return log_text(log, "%s %s %s %s", field(core->pmu, "vendor"), field(core->pmu, "family"),
                    field(core->pmu, "model"), field(core->pmu, "cpus"));
}

/* Maps each core type of the baseline to that of the new log. A later version can give the same CPUs another name. */
static GHashTable *pair_cores(const struct comparison *comparison)
{
    g_autoptr(GHashTable) renamed = g_hash_table_new(g_str_hash, g_str_equal);
    for_each (core_type, core, comparison->log->cores)
        if (core->pmu && !log_core(comparison->baseline, core->name))
            g_hash_table_insert(renamed, (char *)format_core_identity(comparison->log, core), (void *)core);
    GHashTable *cores = g_hash_table_new(nullptr, nullptr);
    for_each (core_type, core, comparison->baseline->cores)
        g_hash_table_insert(cores, (void *)core,
                            log_core(comparison->log, core->name)
                                ?: g_hash_table_lookup(renamed, format_core_identity(comparison->baseline, core)));
    return cores;
}

/* Returns the name that `test` of the baseline has in the new log. */
static const char *get_new_test_name(const struct comparison *comparison, GHashTable *cores, const struct test *test)
{
    const struct core_type *core = g_hash_table_lookup(cores, log_core(comparison->baseline, test->core));
    return core && *test->core ? log_text(comparison->baseline, "%s@%s", test->suite, core->name) : test->name;
}

/* Maps each name to a queue of the baseline's tests, since a payload may repeat a name. */
static GHashTable *index_baseline_tests(const struct comparison *comparison, GHashTable *cores)
{
    GHashTable *queues = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, (GDestroyNotify)g_queue_free);
    for_each (test, test, comparison->baseline->tests) {
        const char *name = get_new_test_name(comparison, cores, test);
        if (!g_hash_table_contains(queues, name))
            g_hash_table_insert(queues, (char *)name, g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(queues, name), (void *)test);
    }
    return queues;
}

static void compare_tests(const struct comparison *comparison, GHashTable *cores)
{
    const struct log *baseline = comparison->baseline, *log = comparison->log;
    g_autoptr(GHashTable) unpaired = index_baseline_tests(comparison, cores);
    for_each (test, test, log->tests) {
        GQueue *queue = g_hash_table_lookup(unpaired, test->name);
        struct test_pair pair = {queue ? g_queue_pop_head(queue) : nullptr, test, .core = log_core(log, test->core)};
        pair.baseline_core = pair.baseline ? log_core(baseline, pair.baseline->core) : nullptr;
        if (pair.baseline)
            compare_test_coverage(comparison, &pair);
        compare_findings(comparison, &pair);
    }
    for_each (test, test, run_trouble(log) ? nullptr : baseline->tests)
        if (g_queue_pop_head(g_hash_table_lookup(unpaired, get_new_test_name(comparison, cores, test))) &&
            *test->core && test->result != RESULT_SKIP)
            g_string_append_printf(comparison->worse, "  lost test %s\n", test->name);
}

/* `keys` ends with nullptr. */
static void report_changes(const struct comparison *comparison, const char *subject, const struct fields *old_fields,
                           const struct fields *fields, const char *const *keys)
{
    for (; old_fields && fields && *keys; keys++)
        if (!field_is(old_fields, *keys, field(fields, *keys)))
            g_string_append_printf(comparison->remarks, "  changed: %s %s from '%s' to '%s'\n", subject, *keys,
                                   field(old_fields, *keys), field(fields, *keys));
}

static void compare_cores(const struct comparison *comparison, GHashTable *cores)
{
    static const char *const cpu_keys[] = {"microcode", nullptr};
    static const char *const pmu_keys[] = {"core",        "cpus", "pmu_version", "gp_width",
                                           "fixed_width", "pebs", "pebs_format", nullptr};
    bool is_complete = !run_trouble(comparison->log);
    for_each (core_type, baseline_core, comparison->baseline->cores) {
        const struct core_type *core = g_hash_table_lookup(cores, baseline_core);
        if (!core && is_complete)
            g_string_append_printf(comparison->worse, "  lost core type %s\n", baseline_core->name);
        if (!core)
            continue;
        if (is_complete)
            compare_core_coverage(comparison, baseline_core, core);
        report_changes(comparison, core->name, baseline_core->cpu, core->cpu, cpu_keys);
        report_changes(comparison, core->name, baseline_core->pmu, core->pmu, pmu_keys);
    }
}

static void compare_headers(const struct comparison *comparison)
{
    static const char *const header_keys[] = {"version", nullptr};
    static const char *const machine_keys[] = {"firmware", "maker", "product", "serial", nullptr};
    static const char *const option_keys[] = {"suite", "level", "case", "cpus", "core", "loops", nullptr};
    static const char *const host_keys[] = {"kernel",     "qemu",        "microcode",           "nmi_watchdog",
                                            "enable_pmu", "ignore_msrs", "enable_mediated_pmu", "ept",
                                            nullptr};
    const struct log *baseline = comparison->baseline, *log = comparison->log;
    report_changes(comparison, "pmutest", baseline->header, log->header, header_keys);
    report_changes(comparison, "machine", baseline->machine, log->machine, machine_keys);
    report_changes(comparison, "host", baseline->host, log->host, host_keys);
    report_changes(comparison, "option", baseline->options, log->options, option_keys);
    if (has_field(log->options, "case") && !has_same_option(comparison, "case"))
        g_string_append_printf(comparison->worse, "  partial run: case=%s is not the baseline's selection\n",
                               field(log->options, "case"));
}

void compare_logs(const struct comparison *comparison)
{
    const struct log *log = comparison->log;
    if (run_trouble(log))
        g_string_append_printf(comparison->worse, "  incomplete run: %s\n", run_trouble(log));
    if (log->lost_lines)
        g_string_append_printf(comparison->worse, "  damaged log: %s\n", describe_lost_lines(log));
    if (!comparison->baseline) {
        for_each (test, test, log->tests)
            compare_findings(comparison, &(struct test_pair){.test = test});
        return;
    }
    g_autoptr(GHashTable) cores = pair_cores(comparison);
    compare_headers(comparison);
    compare_tests(comparison, cores);
    compare_cores(comparison, cores);
    if (!comparison->worse->len && comparison->baseline->status == STATUS_PASS && log->status != STATUS_PASS)
        g_string_append_printf(comparison->worse, "  the run no longer passes: %s\n", verdict_line(log));
}
