/* The header and the last line of the log, and what the screen shows of them. */
#include "kernel/console.h"
#include "kernel/lock.h"
#include "kernel/runner/worker.h"

#define LOG_FORMAT 1

static void write_line(const char *line)
{
    log_line("%s", line);
}

struct ktap ktap = {.write = write_line, .show_failure = screen_failure};
static uint64_t started_us;
static char filters[KTAP_LINE_SIZE]; /* those that narrow the run, each after a space */

static struct {
    struct lock lock;
    struct rule_set rules;
    bool needs_flush;
} provisional;

void report_start(const struct options *options)
{
    ktap.options = options;
    started_us = time_us();
}

static void show_core_type(const struct core_type *type)
{
    char description[256];
    struct text text = TEXT_IN(description);
    const struct pmu *pmu = type->pmu;
    text_add(&text, "%s, CPUs ", type->name);
    cpu_set_spell(&type->cpus, &text);
    text_add(&text, ": %s; ", pmu->brand);
    if (pmu->kind == PMU_NONE)
        text_add(&text, "no PMU");
    else
        text_add(&text, "%u+%u counters", count_bits(pmu->counters & GP_COUNTERS),
                 count_bits(pmu->counters & FIXED_COUNTERS));
    if (pmu->pebs == PEBS_DS)
        text_add(&text, ", PEBS format %u", pmu->pebs_format);
    text_add(&text, "%s%s", pmu->pebs == PEBS_ARCH ? ", architectural PEBS" : "", pmu->ibs_caps ? ", IBS" : "");
    screen_core_type(description);
}

/* Marks the run as partial if the option `key` selects less than `total_count`, which is 0 if that is unknown. */
static void report_filter(struct text *summary, const char *key, const char *value, uint32_t selected_count,
                          uint32_t total_count)
{
    if (total_count ? selected_count == total_count : !*value)
        return;
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# partial: filter=%s", key);
    ktap_pair(&text, "value", value);
    if (total_count)
        text_add(&text, " selected=%u/%u", selected_count, total_count);
    ktap.write(line);
    text_add(summary, " %s=%s", key, value);
}

static void report_filters(uint32_t selected_suite_count, uint32_t total_suite_count)
{
    const struct options *options = ktap.options;
    struct text summary = TEXT_IN(filters);
    report_filter(&summary, "case", options->case_id, 0, 0);
    report_filter(&summary, "suite", options->suite, selected_suite_count, total_suite_count);
    report_filter(&summary, "cpus", options->cpus, worker_count - !options_select_cpu(options, 0), cpu_count());
}

void report_header(uint32_t tests, uint32_t selected_suite_count, uint32_t total_suite_count)
{
    ktap_plan(&ktap, tests);
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# pmutest: version=%s format=%u seed=%lu", PMUTEST_VERSION, LOG_FORMAT, ktap.options->seed);
    ktap_pair(&text, "hypervisor", workers[0].pmu.hypervisor);
    text_add(&text, " checksum=crc24");
    ktap.write(line);
    text = TEXT_IN(line);
    text_add(&text, "# options:");
    options_describe(ktap.options, &text);
    ktap.write(line);
    report_filters(selected_suite_count, total_suite_count);
    log_machine();
    for (uint32_t i = 0; i < core_type_count; i++) {
        ktap_core_type(&ktap, &core_types[i]);
        show_core_type(&core_types[i]);
    }
}

void report_provisional_failure(const struct worker *worker, const struct group *group)
{
    const struct test test = {.name = worker->suite->name, .type = worker->type};
    lock_take(&provisional.lock);
    if (ktap_write_provisional(&ktap, &test, group)) {
        log_write_checksums();
        provisional.rules.has_rule[group->finding.rule] = provisional.needs_flush = true;
    }
    lock_release(&provisional.lock);
}

void report_flush_provisional_failures(void)
{
    if (!provisional.needs_flush)
        return;
    provisional.needs_flush = false;
    char names[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(names);
    rule_set_format(&provisional.rules, &text);
    screen_show_failing_rules(names);
    log_flush();
}

static void show_verdict(enum exit_status status, const char *totals)
{
    struct rule_set tolerated_rules = {};
    uint64_t untested_features = 0;
    for (const struct core_type *type = core_types; type < core_types + core_type_count; type++) {
        rule_set_merge(&tolerated_rules, &type->tolerated);
        untested_features |= core_type_get_untested(type);
    }
    char rule_names[KTAP_LINE_SIZE], feature_list[KTAP_LINE_SIZE];
    struct text tolerated = TEXT_IN(rule_names), untested = TEXT_IN(feature_list);
    rule_set_format(&tolerated_rules, &tolerated);
    features_spell(untested_features, &untested);
    const struct caveat caveats[] = {
        {"Partial run:", filters}, {"Tolerated: ", rule_names}, {"Untested: ", feature_list}};
    screen_verdict(status, filters[0], totals, caveats, COUNT_OF(caveats));
}

void report_end(void)
{
    for (const struct worker *worker = workers; worker < workers + worker_count; worker++) {
        ktap.smis += worker->smis;
        ktap.foreign_nmis += worker->cpu->foreign_nmis;
    }
    log_report_dropped_lines();
    char summary[256];
    struct text text = TEXT_IN(summary);
    show_verdict(ktap_totals(&ktap, started_us ? (time_us() - started_us) / 1000 : 0, &text), summary);
}
