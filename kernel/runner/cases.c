/* Runs the cases of a grid, each until an attempt stands. */
#include "kernel/console.h"
#include "kernel/runner/worker.h"
#include "lib/glob.h"

#define DISTURBANCE_LIMIT 8

struct call {
    void (*attempt)(struct run *run, void *context);
    struct run *run;
    void *context;
};

static void call_attempt(void *argument)
{
    const struct call *call = argument;
    call->attempt(call->run, call->context);
}

static bool prints_cases(const struct worker *worker)
{
    return worker->speaks && !worker->replayed_group;
}

static void log_case(const struct worker *worker, const char *kind, const char *key, const char *value)
{
    char id[CASE_ID_SIZE];
    struct text text = TEXT_IN(id);
    walk_id(&worker->walk, &text);
    log_line("# %s: cpu=%u case=%s %s=%s", kind, worker->cpu->index, id, key, value);
}

static void begin_attempt(struct worker *worker)
{
    struct run *run = &worker->run;
    uint64_t seed = run->seed;
    run->random = random_next(&seed) ^ worker->walk.hash;
    worker->requests = (struct requests){0};
    worker_clear_verdict(worker);
    figures_clear(&worker->figures);
    if (run->tracing)
        log_case(worker, "trace", "attempt", run->attempt ? "again" : "first");
    msr_begin_attempt(&run->verdict, run->tracing);
}

/*
 * Returns false after a #GP or an interrupt storm. The handlers are then put back as they were, since their context may
 * be gone. Fills in `disturbance`, except for the SMIs.
 */
static bool make_attempt(struct worker *worker, struct call *call, struct disturbance *disturbance)
{
    struct cpu *cpu = worker->cpu;
    const struct cpu before = *cpu;
    struct trap_frame fault;
    begin_attempt(worker);
    uint64_t started = time_us();
    bool finished = trap_guard(call_attempt, call, &fault);
    uint64_t taken = time_us() - started;
    worker->longest_us = MAX(worker->longest_us, taken);
    worker->attempts++;
    worker->disturbances.attempt_count++;
    worker->disturbances.duration_us += taken;
    *disturbance = (struct disturbance){.nmi_count = cpu->foreign_nmis - before.foreign_nmis, .duration_us = taken};
    if (!finished)
        worker_check_fault(worker, &fault);
    finished &= !worker_check_storm(worker);
    if (!finished) {
        memcpy(cpu->nmi_writes, before.nmi_writes, sizeof(cpu->nmi_writes));
        cpu->nmi_handler = before.nmi_handler;
        cpu->pmi_handler = before.pmi_handler;
        cpu->handler_context = before.handler_context;
        worker->requests = (struct requests){0};
    }
    if (call->run->tracing)
        msr_log_trace();
    return finished;
}

static bool is_count(const struct finding *finding)
{
    return rules[finding->rule].flags & RULE_COUNT;
}

/* Whether something is held against the attempt that a disturbance could cause. */
static bool is_suspect(const struct worker *worker)
{
    const struct verdict *verdict = &worker->run.verdict;
    bool suspect = worker->requests.retry_for_record && worker->run.options->strict;
    for (uint32_t i = 0; i < verdict->count; i++)
        suspect |= is_count(&verdict->findings[i]);
    return suspect;
}

/* Whether `disturbance` explains every finding that another attempt would drop. */
static bool is_explained(const struct verdict *verdict, const struct disturbance *disturbance)
{
    bool explained = disturbance->smi_count || disturbance->nmi_count;
    for (const struct finding *finding = verdict->findings; finding < verdict->findings + verdict->count; finding++)
        explained &= !is_count(finding) || disturbance_explains(disturbance, finding);
    return explained;
}

static bool has_count_failure(const struct verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->count; i++)
        if (is_count(&verdict->findings[i]) && verdict->findings[i].outcome == OUTCOME_FAIL)
            return true;
    return false;
}

/* Adds the attempts that a case has `discarded` to the suite's, and fails the case if those are too many. */
static void check_discard_rate(struct worker *worker, const uint32_t discarded[DISTURBANCE_SOURCES])
{
    static const char *const fields[] = {[DISTURBANCE_SMI] = "smi_retries_per_million",
                                         [DISTURBANCE_NMI] = "nmi_retries_per_million"};
    struct disturbance_history *history = &worker->disturbances;
    for (enum disturbance_source source = 0; source < DISTURBANCE_SOURCES; source++) {
        history->discarded[source] += discarded[source];
        const uint64_t limit = disturbance_get_discard_limit(history, source);
        if (discarded[source] && history->discarded[source] > limit)
            check_range(&worker->run.verdict, DISTURBANCE_RATE, fields[source], 0,
                        limit * 1'000'000 / history->attempt_count,
                        history->discarded[source] * 1'000'000 / history->attempt_count);
    }
}

static void distrust_counts(struct verdict *verdict)
{
    for (uint32_t i = 0; i < verdict->count; i++)
        if (is_count(&verdict->findings[i]))
            finding_as(&verdict->findings[i], OUTCOME_ERROR, "an SMI or a foreign NMI disturbed every attempt");
}

/* Of an attempt that is not the last, only wrong contents stay. */
static enum outcome keep_findings(struct worker *worker, bool last)
{
    const struct verdict *verdict = &worker->run.verdict;
    enum outcome worst = OUTCOME_PASS;
    for (uint32_t i = 0; i < verdict->count; i++)
        if (last || (!is_count(&verdict->findings[i]) && verdict->findings[i].outcome != OUTCOME_NOTE))
            worst = outcome_worse(worst, worker_keep(worker, i));
    return worst;
}

static void close_case(struct worker *worker, enum outcome worst)
{
    const struct requests *requests = &worker->requests;
    bool stands = worst >= OUTCOME_KNOWN || (!requests->drop && !requests->skip);
    if (stands)
        tally_case(&worker->tally, worst, &worker->figures);
    else if (!requests->drop)
        tally_skip(&worker->tally, &worker->where, NULL, requests->skip);
    worker->where.follows_failure |= worst >= OUTCOME_FAIL;
    if (prints_cases(worker) && (worker->run.options->verbose || worker->run.tracing) && (stands || !requests->drop))
        log_case(worker, "case", "outcome", stands ? outcome_name(worst) : "skip");
}

static void check_vacuous(struct worker *worker)
{
    struct verdict *verdict = &worker->run.verdict;
    if (!verdict->checks && !worker->requests.skip && !worker->requests.drop)
        finding_as(check_range(verdict, CASE_CHECKS, "checks", 1, UINT32_MAX, 0), OUTCOME_ERROR, NULL);
}

/*
 * Only an SMI during an attempt can explain it, so the SMI count is read before each. That is left out until the CPU
 * has had an SMI: a guest rarely has any, and each read there is a VM exit.
 */
static void run_case(struct worker *worker, struct call *call)
{
    struct run *run = &worker->run;
    enum outcome worst = OUTCOME_PASS;
    run->attempt = 0;
    uint32_t discarded[DISTURBANCE_SOURCES] = {};
    for (uint32_t disturbances = 0;; worker->tally.stats[STAT_RETRIES]++) {
        if (worker->smi_count)
            worker_count_new_smis(worker);
        struct disturbance disturbance;
        bool finished = make_attempt(worker, call, &disturbance), disturbed = false;
        if (finished && is_suspect(worker)) {
            disturbance.smi_count = worker_count_new_smis(worker);
            disturbed = is_explained(&run->verdict, &disturbance);
        }
        bool again = disturbed && disturbances++ < DISTURBANCE_LIMIT;
        if (again && has_count_failure(&run->verdict))
            discarded[disturbance.smi_count ? DISTURBANCE_SMI : DISTURBANCE_NMI]++;
        if (!again && worker->requests.retry) {
            again = true;
            run->attempt++;
            if (worker->requests.retry_for_record && run->options->strict && !disturbed)
                check_equal(&run->verdict, STRICT_RETRY, "retries", 0, run->attempt);
        }
        if (!again && disturbed)
            distrust_counts(&run->verdict);
        if (!again)
            check_vacuous(worker);
        if (!again && !disturbed)
            check_discard_rate(worker, discarded);
        worst = outcome_worse(worst, keep_findings(worker, !again));
        if (!finished)
            worker_reset_pmu(worker);
        if (!again)
            break;
    }
    close_case(worker, worst);
}

static void list_grid(struct worker *worker)
{
    struct walk *walk = &worker->walk;
    uint64_t cases = 0;
    while (walk_next(walk))
        cases++;
    if (!cases)
        return;
    char line[KTAP_LINE_SIZE], axes[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line), description = TEXT_IN(axes);
    walk_describe(walk, &description);
    text_add(&text, "# grid: core=%s case=%s%s%s count=%lu", worker->type->name, walk->suite,
             walk->grid.name ? "/" : "", walk->grid.name ? walk->grid.name : "", cases);
    ktap_pair(&text, "axes", axes);
    log_line("%s", line);
}

static bool is_traced(struct worker *worker)
{
    if (!prints_cases(worker) || !worker->traced_case)
        return prints_cases(worker) && worker->run.options->case_id[0];
    char id[CASE_ID_SIZE];
    struct text text = TEXT_IN(id);
    walk_id(&worker->walk, &text);
    const bool matches = glob_match((struct span){worker->traced_case, strlen(worker->traced_case)}, id);
    worker->has_traced_case |= matches;
    return matches;
}

void run_grid(struct run *run, struct grid *grid, void (*attempt)(struct run *run, void *context), void *context)
{
    struct worker *worker = worker_of(run);
    if (grid->overfull)
        panic(NULL, "a grid of %s has too many axes or values", worker->suite->name);
    walk_start(&worker->walk, worker->suite->name, grid, run->options);
    if (run->options->list) {
        list_grid(worker);
        return;
    }
    struct call call = {attempt, run, context};
    while (!worker->lost && walk_next(&worker->walk)) {
        heed_panic();
        worker->where.walk = &worker->walk;
        worker->where.serial++;
        run->tracing = is_traced(worker);
        run_case(worker, &call);
    }
    worker->where.walk = NULL;
    run->tracing = false;
    msr_begin_attempt(&run->verdict, false);
}
