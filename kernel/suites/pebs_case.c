#include "kernel/suites/pebs_case.h"

#include "kernel/suites/pebs_guest.h"
#include "kernel/suites/reasons.h"
#include "kernel/suites/retry.h"
#include "kernel/suites/trial.h"
#include "lib/msr.h"
#include "lib/pebs/constraints.h"

/* Events past the last that a case needs. The first two are for a case that a PMI ends, and for one that runs out. */
#define STOPPED_TAIL 256
#define OPEN_TAIL    48
#define RETRY_TAIL   8192
/* No core retires more instructions in a cycle, so a loop of this many for each holds enough cycles or slots. */
#define INSTRUCTIONS_PER_TICK 8
/* After this many cases in a row in which even the long workload gave no record, a counter is not given it again. */
#define PATIENCE      8
#define COUNTED_TURNS 65
#define PMI_RETRIES   4

/* KVM counts the window's WRMSRs in software, even for a counter that it has turned off. */
constexpr uint64_t EMULATED_EVENTS = 3;
constexpr uint64_t DRAIN_TURNS = 4;
/* A counter with less skid than this has room for a record within STOPPED_TAIL. */
constexpr uint64_t SMALL_SKID = STOPPED_TAIL / 4;

const char *pebs_unmet(const struct pmu *pmu, const struct options *options)
{
    (void)options;
    return pmu->pebs == PEBS_NONE ? pmu->no_pebs : NULL;
}

uint64_t pebs_counters_with(const struct pmu *pmu, uint32_t kinds)
{
    uint64_t counters = 0;
    for_each_bit (counter, pmu->pebs_counters)
        counters |= pebs_event_kinds(pmu, counter) & kinds ? BIT(counter) : 0;
    return counters;
}

static bool has_sibling(void)
{
    for (uint32_t i = 0; i < cpu_count(); i++)
        if (cpu_at(i) != this_cpu() && cpu_at(i)->online && cpu_at(i)->core_id == this_cpu()->core_id)
            return true;
    return false;
}

bool pebs_skips_for_sibling(struct run *run, struct pebs_event event)
{
    bool skips = leaks_to_sibling(run->pmu->core, (uint16_t)event.code) && has_sibling();
    if (skips)
        case_skip(run, "Intel errata BJ122, BV98 and HSD29: the event can count on the sibling thread");
    return skips;
}

struct grid_call {
    void (*attempt)(struct run *run, void *context);
    void *context;
};

static void run_attempt(struct run *run, void *context)
{
    const struct grid_call *call = context;
    call->attempt(run, call->context);
    retry_end_attempt(run);
}

void pebs_run_grid(struct run *run, struct grid *grid, void (*attempt)(struct run *run, void *context), void *context)
{
    run_grid(run, grid, run_attempt, &(struct grid_call){attempt, context});
}

static enum tolerance_id get_loss_tolerance(const struct pmu *pmu)
{
    return pmu->guest ? TOLERANCE_RETRY_HOST : TOLERANCE_RETRY_LOST_RECORD;
}

bool pebs_retry_longer(struct run *run, uint32_t limit, bool for_record)
{
    bool lost = for_record && run->attempt;
    return retry_request(run, lost ? get_loss_tolerance(run->pmu) : TOLERANCE_RETRY_SKID, limit, for_record);
}

void pebs_case_init(struct pebs_case *test, const struct pmu *pmu, uint32_t groups)
{
    pebs_plan_init(&test->plan, pmu);
    test->plan.groups = groups & pebs_groups(pmu);
    test->workload = NULL;
    test->window_flags = 0;
    test->events = 0;
}

struct pebs_counter *pebs_case_expect(struct run *run, struct pebs_case *test, uint32_t counter,
                                      struct pebs_event event, uint64_t period)
{
    test->plan.expected |= BIT(counter);
    test->plan.adaptive |= BIT(counter);
    test->events = MAX(test->events, period);
    return pebs_plan_add(&test->plan, run->pmu, counter, event, -period, &run->random);
}

void pebs_case_repeat(struct run *run, struct pebs_case *test, uint32_t counter, struct pebs_event event,
                      uint64_t period, uint32_t records)
{
    struct pebs_counter *setup = pebs_case_expect(run, test, counter, event, period);
    setup->reset = setup->start;
    test->events = MAX(test->events, (period + 2) * records);
    test->plan.capacity = pebs_roomy_capacity(run->pmu);
}

void pebs_case_stop_at_first(struct pebs_case *test, const struct pmu *pmu)
{
    test->plan.threshold = pebs_plan_size(&test->plan, pmu, test->plan.sampling);
}

static const struct workload *workload_for(struct pebs_event event, bool avx)
{
    if (event.causes & IS_BRANCH)
        return &workload_branches;
    if (event.causes)
        return event.causes & IS_LOAD ? &workload_loads : &workload_stores;
    return avx ? &workload_mixed_vex : &workload_mixed;
}

static struct window *open_window(struct run *run, const struct pebs_case *test)
{
    const struct pebs_plan *plan = &test->plan;
    struct pebs_event event = plan->counters[pebs_plan_get_first_counter(plan)].event;
    bool avx = plan->groups & GROUP_YMM && window_has_avx();
    const struct workload *workload = test->workload ? test->workload : workload_for(event, avx);
    uint64_t events = test->events, each_turn = MAX(workload_count(workload, event.causes), 1);
    if (plan->expected && event.precision != PRECISE && (plan->threshold != NO_THRESHOLD || run->attempt))
        events *= INSTRUCTIONS_PER_TICK;
    if (plan->expected)
        events += run->attempt ? RETRY_TAIL : plan->threshold != NO_THRESHOLD ? STOPPED_TAIL : OPEN_TAIL;
    return window_open(run, workload, MAX((events + each_turn - 1) / each_turn, 1),
                       test->window_flags | (avx ? WINDOW_AVX : 0));
}

static void trace_field(void *run, const char *name, uint32_t offset, uint64_t value)
{
    case_trace(run, "offset=0x%x %s=0x%lx", offset, name, value);
}

static void trace_records(struct run *run, const struct pebs_plan *plan, const struct pebs_result *result)
{
    struct pebs_sample sample;
    uint64_t used = MIN(result->used, plan->capacity);
    for (uint64_t at = 0, number = 1; at < used; at += sample.size) {
        enum pebs_problem problem = pebs_decode(run->pmu, result->buffer + at, used - at, &sample);
        case_trace(run, "record=%lu", number++);
        pebs_list_fields(run->pmu, &sample, trace_field, run);
        if (problem)
            return;
    }
}

/* A record's position proves nothing unless the plain count of the workload's events is exact. */
static bool counts_exactly(struct run *run, const struct pebs_case *test, uint32_t counter)
{
    struct pebs_event event = test->plan.counters[counter].event;
    struct trial trial = {.run = run, .pmu = run->pmu, .counter = counter, .select = event.code | EVTSEL_COUNTING};
    pebs_pause(run->pmu);
    struct counts counts = trial_measure(&trial, test->result->scene->workload, COUNTED_TURNS, 0, event.causes);
    return counts_difference(&counts) == counts.longer_events - counts.brief_events;
}

bool pebs_case_stood_still(const struct pmu *pmu, const struct pebs_case *test, uint32_t counter)
{
    uint64_t moved = test->result->finals[counter] - test->plan.counters[counter].start;
    return !test->summary.counters[counter].records && (moved & counter_mask(pmu, counter)) <= EMULATED_EVENTS;
}

static bool is_positional(enum rule_id rule)
{
    return rule == PEBS_EARLY || rule == PEBS_SKID_MIN || rule == PEBS_SKID_ONE || rule == PEBS_PDIST;
}

/* Applies the tolerances that depend on how the finding's counter was programmed. */
static void apply_counter_tolerances(struct run *run, const struct pebs_case *test, struct finding *finding)
{
    uint32_t counter = finding->counter;
    if (finding->outcome != OUTCOME_FAIL || counter >= COUNTER_SLOTS || !(test->plan.sampling & BIT(counter)))
        return;
    const struct pebs_counter *setup = &test->plan.counters[counter];
    if (!setup->event.causes)
        finding_tolerate(&run->verdict, finding, TOLERANCE_BJ103, pebs_period(run->pmu, counter, setup->start));
    /* Instructions and branches are architectural, and must count exactly. The other events need not. */
    if (!(setup->event.causes & ~IS_BRANCH))
        return;
    if (pebs_case_stood_still(run->pmu, test, counter))
        finding_tolerate(&run->verdict, finding, TOLERANCE_UNLISTED_EVENT, 0);
    if (is_positional(finding->rule) && !counts_exactly(run, test, counter))
        finding_tolerate(&run->verdict, finding, TOLERANCE_INEXACT_EVENT,
                         100 * finding_get_size(finding) / MAX(finding->low, LONG_PERIOD));
}

/* The long workload has given the record. If its skid is small, the short one was long enough and lost its record. */
static void classify_first_miss(struct run *run, const struct pebs_case *test)
{
    uint32_t counter = pebs_plan_get_first_counter(&test->plan);
    uint64_t event = test->summary.counters[counter].event;
    uint64_t period = pebs_period(run->pmu, counter, test->plan.counters[counter].start);
    if (run->attempt && test->plan.threshold != NO_THRESHOLD && !run->pmu->guest && event &&
        period >= run->pmu->core->period_floor && event < period + SMALL_SKID)
        retry_correct_cause(run, TOLERANCE_RETRY_SKID, TOLERANCE_RETRY_LOST_RECORD);
}

/* An NMI that the plan did not ask for has stopped the counters. It is foreign unless it comes every time. */
static bool stray_nmi_retried(struct run *run, const struct pebs_case *test)
{
    const struct pebs_plan *plan = &test->plan;
    bool asked = test->result->used >= plan->threshold || test->result->full;
    for_each_bit (counter, plan->sampling)
        asked |= !!(plan->counters[counter].control & EVTSEL_INT);
    if (test->result->nmis <= (asked && !test->result->early_nmi) || (asked && !run->verdict.count))
        return false;
    if (retry_request(run, get_disturbance_tolerance(run->pmu), PMI_RETRIES, false))
        return true;
    if (!asked)
        check_equal(&run->verdict, PEBS_NO_THRESH, "pmis", 0, test->result->nmis);
    return false;
}

/* KVM drops a threshold PMI that reaches the host after the guest has exited, as at the end of a short loop. */
static bool lost_pmi_retried(struct run *run)
{
    for (uint32_t i = 0; i < run->verdict.count && run->pmu->guest; i++)
        if (run->verdict.findings[i].rule == PEBS_THRESH)
            return pebs_retry_longer(run, PMI_RETRIES, true);
    return false;
}

static bool went_far_past_the_wrap(const struct pebs_case *test, uint32_t counter)
{
    uint64_t final = test->result->finals[counter];
    return final >= STOPPED_TAIL && final < test->plan.counters[counter].start;
}

static bool has_short_period(const struct pmu *pmu, const struct pebs_plan *plan, uint32_t counter)
{
    return pebs_period(pmu, counter, plan->counters[counter].start) < pmu->core->period_floor;
}

static bool missing_retried(struct run *run, const struct pebs_case *test)
{
    static const char key;
    uint8_t *misses = run_memory(run, &key, COUNTER_SLOTS);
    const struct pebs_plan *plan = &test->plan;
    bool hopeful = false, promised = false, owed = false;
    for_each_bit (counter, plan->expected) {
        if (!(test->summary.missing & BIT(counter))) {
            misses[counter] = 0;
            continue;
        }
        /* A fixed counter's occasional event, such as bad speculation, does not grow with a steady loop. */
        bool occasional = plan->counters[counter].event.precision == OCCASIONAL;
        hopeful |= misses[counter] < PATIENCE && !(occasional && is_fixed(counter));
        promised |= !occasional;
        owed |= !occasional && !has_short_period(run->pmu, plan, counter);
    }
    enum tolerance_id loss = get_loss_tolerance(run->pmu);
    if (hopeful && retry_request(run, owed && run->attempt ? loss : TOLERANCE_RETRY_SKID, RECORD_RETRIES, promised))
        return true;
    /* A record that never came is bounded as a finding, not as a retry. */
    if (test->summary.missing)
        retry_correct_cause(run, loss, TOLERANCE_RETRY_SKID);
    for_each_bit (counter, test->summary.missing) {
        misses[counter] = (uint8_t)MIN(misses[counter] + 1, PATIENCE);
        if (plan->counters[counter].event.precision != OCCASIONAL || went_far_past_the_wrap(test, counter))
            pebs_judge_missing(&run->verdict, plan, &test->summary, counter);
        else if (plan->expected == BIT(counter))
            case_skip(run, "the counter saw too few of its events for a record");
    }
    return false;
}

static void report(struct run *run, const struct pebs_case *test)
{
    static const struct {
        uint32_t groups;
        enum feature feature;
    } features[] = {{GROUP_BASIC, FEATURE_PEBS}, {GROUP_LBR, FEATURE_LBR}, {GROUP_COUNTERS, FEATURE_SNAPSHOT}};
    uint32_t records = test->summary.records, checked = 0;
    for_each_bit (counter, test->plan.sampling) {
        const struct pebs_counter_summary *seen = &test->summary.counters[counter];
        if (!seen->placed)
            continue;
        case_sampled(run, records, counter_name(counter), pebs_group_names, seen->checked);
        checked |= seen->checked;
        records = 0;
    }
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (checked & features[i].groups)
            case_covered(run, features[i].feature);
    if (checked && run->pmu->pebs == PEBS_ARCH)
        case_covered(run, FEATURE_ARCH_PEBS);
    if (checked & ~GROUP_BASIC && pebs_groups(run->pmu))
        case_covered(run, FEATURE_ADAPTIVE);
}

/* Leaves out the counters that the firmware turns on again. Returns whether a sampling one is left. */
static bool yield_to_firmware(struct run *run, struct pebs_plan *plan)
{
    static const char key;
    struct {
        bool known;
        uint64_t counters;
    } *taken = run_memory(run, &key, sizeof(*taken));
    if (!taken->known)
        taken->counters = taken_counters(run->pmu);
    taken->known = true;
    plan->sampling &= ~taken->counters;
    plan->expected &= ~taken->counters;
    plan->counting &= ~taken->counters;
    plan->included &= ~taken->counters;
    if (plan->sampling && !(plan->groups & GROUP_METRICS && taken->counters & BIT(SLOTS_COUNTER)))
        return true;
    case_skip(run, FIRMWARE_TAKES_IT);
    return false;
}

/* Runs E-core counters that stopped while armed, far from their overflow, for any record that they still owe. */
static void drain_pending_records(struct run *run, uint64_t counters)
{
    uint64_t random = run->random;
    struct pebs_plan plan;
    pebs_plan_init(&plan, run->pmu);
    for_each_bit (counter, counters)
        pebs_plan_add(&plan, run->pmu, counter, pebs_usual_event(run->pmu, counter), 0, &run->random);
    const struct pebs_result *result = pebs_run(run, &plan, window_open(run, &workload_branches, DRAIN_TURNS, 0));
    uint64_t records = pebs_count_records(run->pmu, result->buffer, MIN(result->used, plan.capacity));
    finding_tolerate(&run->verdict, check_equal(&run->verdict, PEBS_UNCAUSED, "records", 0, records),
                     TOLERANCE_E_CORE_STAYS_ARMED, (records + count_bits(counters) - 1) / MAX(count_bits(counters), 1));
    run->random = random;
}

static const struct pebs_result *run_plan(struct run *run, const struct pebs_case *test)
{
    static const char key;
    uint64_t *armed = run_memory(run, &key, sizeof(*armed));
    uint64_t pending = *armed;
    *armed = 0;
    if (pending)
        drain_pending_records(run, pending);
    const struct pebs_result *result = pebs_run(run, &test->plan, open_window(run, test));
    if (run->pmu->core->traits & CORE_ATOM)
        *armed = result->status & test->plan.sampling;
    return result;
}

bool pebs_case_run(struct run *run, struct pebs_case *test)
{
    if (!yield_to_firmware(run, &test->plan) || !pebs_guest_adapt(run, &test->plan))
        return false;
    test->result = run_plan(run, test);
    if (run->tracing)
        trace_records(run, &test->plan, test->result);
    pebs_judge(&run->verdict, &test->plan, test->result, &test->summary);
    pebs_guest_note_overflows(run, test);
    if (stray_nmi_retried(run, test) || lost_pmi_retried(run) || missing_retried(run, test))
        return false;
    classify_first_miss(run, test);
    for (uint32_t i = 0; i < run->verdict.count; i++) {
        pebs_guest_excuse(run, test, &run->verdict.findings[i]);
        apply_counter_tolerances(run, test, &run->verdict.findings[i]);
    }
    report(run, test);
    return !test->summary.broken;
}
