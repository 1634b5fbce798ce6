/* The course of a run: each chosen suite on each core type, and the tests of the run as a whole. */
#include "kernel/console.h"
#include "kernel/runner/worker.h"

#define LOST_CPUS_NAMED 64

extern const struct suite suites_start[] __attribute__((visibility("hidden")));
extern const struct suite suites_end[] __attribute__((visibility("hidden")));

static struct options options;
/* What the suites see. With `preceding`, `case=` does not narrow their grids. */
static struct options suite_options;
static const struct suite **suites; /* the chosen ones, in order */
static uint32_t suite_count;
static uint32_t total_suite_count, included_suite_count; /* in the image; selected by `suite=` alone */
static struct tally *merged;

static bool runs_before(const struct suite *a, const struct suite *b)
{
    bool a_first = a->flags & SUITE_ENTRY_STATE, b_first = b->flags & SUITE_ENTRY_STATE;
    return a_first != b_first ? a_first : strcmp(a->name, b->name) < 0;
}

static bool runs_preceding_cases(void)
{
    return options.preceding && options.case_id[0];
}

static void choose_suites(void)
{
    uint32_t total = (uint32_t)(((uintptr_t)suites_end - (uintptr_t)suites_start) / sizeof(struct suite));
    const char **names = memory_take((total + 1) * sizeof(const char *), sizeof(void *));
    suites = memory_take((total + 1) * sizeof(const struct suite *), sizeof(void *));
    for (uint32_t i = 0; i < total; i++) {
        const struct suite *suite = &suites_start[i];
        names[i] = suite->name;
        included_suite_count += options_include_suite(&options, suite->name);
        if (!options_select_suite(&suite_options, suite->name))
            continue;
        uint32_t at = suite_count++;
        for (; at > 0 && runs_before(suite, suites[at - 1]); at--)
            suites[at] = suites[at - 1];
        suites[at] = suite;
    }
    while (suite_count && !options_select_suite(&options, suites[suite_count - 1]->name))
        suite_count--;
    total_suite_count = total;
    options_check_filters(&options, names, total, cpu_count());
}

/* Moves the tallies of a core type into `merged`, and names the CPUs that were lost in them. */
static void collect(const struct core_type *type)
{
    static uint32_t named;
    tally_clear(merged);
    for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
        if (worker->type != type || worker->reported_lost)
            continue;
        tally_merge(merged, &worker->tally);
        worker->reported_lost = worker->lost;
        if (!worker->lost)
            tally_clear(&worker->tally);
        else if (named++ < LOST_CPUS_NAMED)
            log_line("# lost: cpu=%u apic_id=0x%x", worker->cpu->index, worker->cpu->apic_id);
    }
}

static const char *why_unmet(const struct suite *suite, const struct core_type *type)
{
    return suite->unmet ? suite->unmet(type->pmu, &suite_options) : NULL;
}

/* Sets the CPUs that can run the suite waiting, and returns whether there are any. */
static bool enrol(const struct suite *suite)
{
    bool any = false;
    for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
        worker->seat->waiting =
            worker->type && !worker->lost && (worker->speaks || !options.list) && !why_unmet(suite, worker->type);
        any |= worker->seat->waiting;
    }
    return any;
}

static void announce(const struct suite *suite, bool will_run)
{
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    if (options.list) {
        text_add(&text, "# suite: name=%s", suite->name);
        ktap_pair(&text, "summary", suite->summary);
        ktap.write(line);
    } else if (will_run) {
        log_report_dropped_lines();
        log_write_checksums();
        log_line("# begin: suite=%s", suite->name);
        log_flush();
    }
}

static const char *why_idle(const char *unmet)
{
    if (unmet)
        return unmet;
    if (options.list)
        return "listed, not run";
    if (!cpu_set_count(&merged->cpus))
        return "no CPU of this type answers";
    return suite_options.case_id[0] ? "case= matches no case here" : "no case applies to this PMU";
}

/* The CPUs finish each loop together, so that the log file can be flushed between two. */
static void run_loops(const struct suite *suite)
{
    const bool is_preceding = !options_select_suite(&options, suite->name);
    const uint64_t loops = options.list || is_preceding ? 1 : options.loops;
    suite_options.loops = loops;
    for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
        if (worker->lost)
            continue;
        worker->suite = suite;
        worker->where.name = suite->name;
        worker->disturbances = (struct disturbance_history){};
        worker->traced_case = runs_preceding_cases() ? options.case_id : nullptr;
    }
    for (uint64_t loop = 0; loop < loops && enrol(suite); loop++) {
        for (struct worker *worker = workers; worker < workers + worker_count; worker++)
            worker->where.loop = loop;
        workers_run(worker_run_suite, suite->flags);
        report_flush_provisional_failures();
    }
}

/* One case alone has neither the state at entry nor a rate that exceeds a tolerance. */
static void replay_failures(const struct suite *suite)
{
    for (struct group *group = merged->groups; group < merged->groups + merged->group_count; group++) {
        struct worker *worker = workers_find(group->cpu);
        if (group->finding.outcome < OUTCOME_FAIL || group->finding.over_rate || suite->flags & SUITE_ENTRY_STATE ||
            worker->lost)
            continue;
        worker->replayed_group = group;
        worker->seat->waiting = true;
        workers_run(worker_replay_group, suite->flags);
    }
}

static bool has_traced_case(void)
{
    for (uint32_t i = 0; i < worker_count; i++)
        if (workers[i].has_traced_case)
            return true;
    return false;
}

/* Returns whether `case=` could have meant the suite: a case ran or was skipped, or no PMU here can run it. */
static bool run_suite(const struct suite *suite, uint32_t position)
{
    screen_suite_begin(suite->name, position, suite_count);
    bool will_run = enrol(suite), ran = false, matched = !will_run || options.list;
    announce(suite, will_run);
    uint64_t started = time_us();
    run_loops(suite);
    struct test test = {.name = suite->name,
                        .needs_all_cpus = suite->flags & SUITE_NEEDS_PEER,
                        .loops = suite_options.loops,
                        .ms = (time_us() - started) / 1000};
    enum outcome worst = OUTCOME_PASS;
    for (test.type = core_types; test.type < core_types + core_type_count; test.type++) {
        collect(test.type);
        replay_failures(suite);
        test.idle = why_idle(why_unmet(suite, test.type));
        ktap_result(&ktap, &test, merged);
        worst = outcome_worse(worst, tally_outcome(merged));
        ran |= merged->stats[STAT_CASES] > 0;
        matched |= merged->stats[STAT_CASES] || merged->stats[STAT_SKIPPED];
    }
    screen_suite_end(worst, !ran);
    if (runs_preceding_cases() && strchr(options.case_id, '/') && will_run && !options.list)
        matched = has_traced_case();
    return matched && options_select_suite(&options, suite->name);
}

static bool any_cpu_lost(void)
{
    for (uint32_t i = 0; i < worker_count; i++)
        if (workers[i].lost)
            return true;
    return false;
}

static void test_required(void)
{
    uint64_t checked = 0;
    for (uint32_t i = 0; i < core_type_count; i++)
        checked |= core_types[i].features;
    tally_clear(merged);
    for_each_bit (feature, options.require) {
        struct verdict verdict = {.pmu = &workers[0].pmu, .counter = NO_COUNTER};
        struct finding *finding = check_equal(&verdict, REQUIRED, feature_names[feature], 1, checked >> feature & 1);
        struct group *group = finding ? tally_finding(merged, finding, &(struct whereabouts){.name = "require"}) : NULL;
        for (uint32_t i = 0; group && i < core_type_count; i++)
            cpu_set_merge(&group->cpus, &core_types[i].cpus);
        tally_case(merged, finding ? finding->outcome : OUTCOME_PASS, NULL);
    }
    ktap_result(&ktap, &(struct test){.name = "require"}, merged);
}

/* Whether `case=` matches is known only once the suites have built their grids, so that test comes after them. */
static void run_tests(void)
{
    bool lost = any_cpu_lost(), narrowed = options.case_id[0], demanding = options.require && !options.list;
    report_header(lost + suite_count * core_type_count + narrowed + demanding + 1, included_suite_count,
                  total_suite_count);
    if (lost) {
        collect(NULL);
        ktap_result(&ktap, &(struct test){.name = "cpus"}, merged);
    }
    bool matched = false;
    for (uint32_t i = 0; i < suite_count; i++)
        matched |= run_suite(suites[i], i + 1);
    if (narrowed && !matched)
        options_refuse(&options, "case=%s matches no case; the option 'list' shows their coordinates", options.case_id);
    if (narrowed)
        ktap_options_result(&ktap, matched ? NULL : options.error);
    if (demanding)
        test_required();
    ktap_write_tested_result(&ktap);
    for (uint32_t i = 0; i < core_type_count; i++)
        ktap_features(&ktap, &core_types[i]);
}

void runner_main(const struct options *given)
{
    options = suite_options = *given;
    if (runs_preceding_cases())
        suite_options.case_id[0] = '\0';
    report_start(&options);
    merged = memory_take(sizeof(*merged), PAGE_SIZE);
    choose_suites();
    workers_start(&suite_options);
    if (options.error[0]) {
        report_header(1, included_suite_count, total_suite_count);
        ktap_options_result(&ktap, options.error);
    } else {
        run_tests();
    }
    heed_panic();
    report_end();
    machine_end();
}
