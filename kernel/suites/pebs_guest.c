/*
 * KVM backs each guest counter with a perf event of the host, and turns PEBS off unless perf gives that event the
 * hardware counter of the same index. perf takes the most constrained event first, prefers a fixed counter, and
 * otherwise takes the lowest free one. So a case first occupies the counters that perf would choose instead.
 */
#include "kernel/suites/pebs_guest.h"

#include "kernel/suites/pebs_raw.h"
#include "lib/msr.h"
#include "lib/pebs/constraints.h"

constexpr uint64_t PROBE_PERIOD = 128; /* see TOLERANCE_KVM_PDIST_PERIOD */
constexpr uint64_t PROBE_ITERATIONS = 256;
constexpr uint32_t PROBE_ATTEMPTS = 3;
/* The index of the cycles event among the probed kinds */
constexpr uint32_t KIND_CYCLES = EVENT_KINDS;

/* What a counter needs beside it to give a record, in the order of probing */
enum mapping : uint8_t {
    UNPROBED,
    ALONE,
    WITH_LOWER_COUNTERS,
    WITH_FIXED_COUNTER, /* and the lower ones */
    SILENT,
};

static bool is_instructions(struct pebs_event event)
{
    return event.precision == PRECISE && !event.causes;
}

static void add_counting(struct pebs_plan *plan, uint32_t counter, struct pebs_event event, uint64_t control)
{
    if ((plan->sampling | plan->counting) & BIT(counter))
        return;
    uint64_t start = plan->included & BIT(counter) ? plan->counters[counter].start : 0;
    plan->counters[counter] = (struct pebs_counter){event, control, start, 0};
    plan->counting |= BIT(counter);
}

static void occupy_counters(struct pebs_plan *plan, const struct pmu *pmu, uint32_t counter, enum mapping mapping)
{
    struct pebs_event event = plan->counters[counter].event;
    uint32_t fixed = is_instructions(event) ? FIXED(0) : FIXED(1);
    if (mapping == WITH_FIXED_COUNTER && pmu->counters & BIT(fixed))
        add_counting(plan, fixed, pebs_usual_event(pmu, fixed), EVTSEL_USR);
    if (event.precision != PRECISE)
        event = pebs_event(pmu, counter, EVENT_BRANCHES);
    for_each_bit (lower, mapping == ALONE ? 0 : pmu->counters & low_bits(counter))
        add_counting(plan, lower, event, EVTSEL_OS | EVTSEL_USR);
}

static bool gives_record(struct run *run, uint32_t counter, struct pebs_event event, enum mapping mapping)
{
    struct pebs_plan plan;
    pebs_plan_init(&plan, run->pmu);
    pebs_plan_add(&plan, run->pmu, counter, event, -PROBE_PERIOD, &run->random);
    plan.threshold = pebs_plan_size(&plan, run->pmu, 0);
    occupy_counters(&plan, run->pmu, counter, mapping);
    for (uint32_t i = 0; i < PROBE_ATTEMPTS; i++)
        if (pebs_run(run, &plan, window_open(run, &workload_mixed, PROBE_ITERATIONS, 0))->used)
            return true;
    return false;
}

/* The mapping depends on the event. One that is neither cycles nor in the core's table is probed as branches. */
static enum mapping probe_mapping(struct run *run, uint32_t counter, uint16_t code)
{
    static const char key;
    enum mapping(*mappings)[KIND_CYCLES + 1] = run_memory(run, &key, FIXED(0) * sizeof(*mappings));
    uint32_t kind = event_kind_of(run->pmu->core, code);
    if (code == CYCLES_EVENT)
        kind = KIND_CYCLES;
    else if (!(pebs_event_kinds(run->pmu, counter) & BIT(kind)))
        kind = EVENT_BRANCHES;
    enum mapping *cached = &mappings[counter][kind];
    if (*cached != UNPROBED)
        return *cached;

    struct pebs_event event =
        kind == KIND_CYCLES ? (struct pebs_event){code, NON_PRECISE, 0} : pebs_event(run->pmu, counter, kind);
    uint64_t random = run->random;
    enum mapping mapping = ALONE;
    /* A probe that raises #GP is not repeated, so that only that counter's own cases fail. */
    *cached = ALONE;
    while (mapping != SILENT && !gives_record(run, counter, event, mapping))
        mapping++;
    run->random = random;
    return *cached = mapping;
}

static bool any_counter_works(struct run *run)
{
    for_each_bit (counter, run->pmu->pebs_counters & GP_COUNTERS)
        if (probe_mapping(run, counter, 0) != SILENT)
            return true;
    return false;
}

/* Of the counters that can sample the event, the percentage that give no record. */
static uint64_t get_silent_percent(struct run *run, uint16_t code)
{
    uint64_t counters = allowed_pebs_counters(run->pmu, code) & GP_COUNTERS, silent = 0;
    for_each_bit (counter, counters)
        silent += probe_mapping(run, counter, code) == SILENT;
    return 100 * silent / MAX(count_bits(counters), 1);
}

static void leave_out(struct run *run, struct pebs_plan *plan, uint32_t counter)
{
    uint32_t subject = run->verdict.counter;
    uint64_t silent_percent = get_silent_percent(run, (uint16_t)plan->counters[counter].event.code);
    run->verdict.counter = counter;
    finding_tolerate(&run->verdict, check_equal(&run->verdict, PEBS_LIVE, "records", 1, 0),
                     TOLERANCE_KVM_SILENT_COUNTER, silent_percent);
    run->verdict.counter = subject;
    plan->sampling &= ~BIT(counter);
    plan->expected &= ~BIT(counter);
}

/* perf would assign a more constrained event first, wherever its counter is. So instructions go only with their like.
 */
static bool can_keep_instructions(struct run *run, const struct pebs_plan *plan, uint32_t counter)
{
    for_each_bit (other, (plan->sampling | plan->counting) & GP_COUNTERS)
        if (!is_instructions(plan->counters[other].event))
            return false;
    return probe_mapping(run, counter, (uint16_t)plan->counters[counter].event.code) != SILENT;
}

static uint64_t get_top_bit(const struct pmu *pmu, uint32_t counter)
{
    return counter_mask(pmu, counter) ^ counter_mask(pmu, counter) >> 1;
}

static uint64_t *get_hidden_overflows(struct run *run)
{
    static const char key;
    return run_memory(run, &key, sizeof(uint64_t));
}

/* Under KVM each reload value has the top bit set, so a counter that has lost that bit has no record of its overflow.
 */
void pebs_guest_note_overflows(struct run *run, const struct pebs_case *test)
{
    for_each_bit (counter, run->pmu->kvm ? test->plan.sampling & GP_COUNTERS & ~test->result->status : 0)
        if (test->plan.counters[counter].start & ~test->result->finals[counter] & get_top_bit(run->pmu, counter))
            *get_hidden_overflows(run) |= BIT(counter);
}

/*
 * A status bit that KVM hides stays set in the hardware, where it may arm the counter in the next case. The guest
 * cannot clear it, but the host's handler does at any PMI.
 */
static void clear_hidden_overflows(struct run *run)
{
    uint64_t *counters = get_hidden_overflows(run), random = run->random;
    for_each_bit (counter, *counters) {
        struct pebs_event event = pebs_event_in_company(run->pmu, counter);
        enum mapping mapping = probe_mapping(run, counter, (uint16_t)event.code);
        if (mapping != SILENT && gives_record(run, counter, event, mapping))
            break;
    }
    *counters = 0;
    run->random = random;
}

bool pebs_guest_adapt(struct run *run, struct pebs_plan *plan)
{
    uint64_t probed = run->pmu->kvm ? plan->sampling & GP_COUNTERS : 0;
    /* Asked before the case runs, since a probe overwrites the case's result. */
    bool any_works = probed && any_counter_works(run);
    if (any_works)
        clear_hidden_overflows(run);
    for_each_bit (counter, probed) {
        struct pebs_event *event = &plan->counters[counter].event;
        if (is_instructions(*event) && !can_keep_instructions(run, plan, counter))
            *event = pebs_event_in_company(run->pmu, counter);
        enum mapping mapping = probe_mapping(run, counter, (uint16_t)event->code);
        if (mapping != SILENT)
            occupy_counters(plan, run->pmu, counter, mapping);
        else if (any_works && event->code != CYCLES_EVENT)
            leave_out(run, plan, counter);
    }
    return plan->sampling;
}

/* The WRMSRs at the start of a window are the only instructions in it that a hypervisor completes. */
static bool wraps_on_a_wrmsr(const struct pmu *pmu, const struct pebs_plan *plan, uint32_t counter)
{
    const struct pebs_counter *setup = &plan->counters[counter];
    return is_instructions(setup->event) &&
           pebs_period(pmu, counter, setup->start) <= (plan->write_status ? EVENTS_TO_STATUS_WRITE : 1);
}

/* The host's choice also depends on its earlier ones and on its own events, so no probe settles it. */
static void tolerate_stopped_counter(struct run *run, const struct pebs_case *test, struct finding *finding)
{
    const struct pebs_plan *plan = &test->plan;
    uint64_t stopped = 0;
    for_each_bit (counter, plan->sampling)
        stopped += pebs_case_stood_still(run->pmu, test, counter);
    finding_tolerate(&run->verdict, finding, TOLERANCE_KVM_PDIST_PERIOD,
                     pebs_period(run->pmu, 0, plan->counters[0].start));
    if (!(run->pmu->counters & GP_COUNTERS & ~(plan->sampling | plan->counting)))
        finding_tolerate(&run->verdict, finding, TOLERANCE_HOST_KEEPS_COUNTER, stopped);
    finding_tolerate(&run->verdict, finding, TOLERANCE_KVM_CROSS_MAPPED, 0);
    finding_tolerate(&run->verdict, finding, TOLERANCE_KVM_CYCLES, 0);
}

/* Returns how far the value would lie outside the expected range with its top bit inverted. */
static uint64_t get_distance_without_top_bit(const struct pmu *pmu, const struct finding *finding)
{
    uint64_t value = finding->actual ^ get_top_bit(pmu, finding->counter);
    return value < finding->low ? finding->low - value : value - MIN(value, finding->high);
}

void pebs_guest_excuse(struct run *run, const struct pebs_case *test, struct finding *finding)
{
    if (finding && finding->rule == PEBS_RELOAD && wraps_on_a_wrmsr(run->pmu, &test->plan, finding->counter))
        finding_tolerate(&run->verdict, finding, TOLERANCE_KVM_RELOAD_TOP_BIT,
                         get_distance_without_top_bit(run->pmu, finding));
    if (!finding || finding->outcome != OUTCOME_FAIL || finding->over_bound ||
        (finding->rule != PEBS_LIVE && finding->rule != PEBS_NONPRECISE && finding->rule != PEBS_COUNTS))
        return;
    if (wraps_on_a_wrmsr(run->pmu, &test->plan, finding->counter))
        finding_tolerate(&run->verdict, finding, TOLERANCE_EMULATED_OVERFLOW, 0);
    if (finding->outcome != OUTCOME_FAIL || !run->pmu->kvm)
        return;
    if (!is_fixed(finding->counter) && pebs_case_stood_still(run->pmu, test, finding->counter) &&
        any_counter_works(run))
        tolerate_stopped_counter(run, test, finding);
    else if (finding->rule != PEBS_COUNTS)
        finding_because(finding, "KVM turns a guest's PEBS off while the host uses PEBS itself");
}
