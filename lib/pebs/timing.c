/* Judges on which events the records came, how many there were, and what they left in the counters. */
#include "lib/msr.h"
#include "lib/pebs/trial.h"

/* The code around the loop, with the way to and from CPL 3 and into an NMI */
#define EDGE_EVENTS 48
/* Cycles or slots of any scene. No reset pattern is this close to the wrap. */
#define MOST_TICKS  BIT(29)
#define PDIST_FLOOR 256
/* The most events that an IRET may count as */
#define IRET_EVENTS 8

const char *const skid_bucket_names[SKID_BUCKETS] = {"0", "1", "2", "3-4", "5-16", "more"};

static bool filters_the_loop(const struct trial *trial, uint32_t counter)
{
    return !(trial->plan->counters[counter].control & (trial->result->user ? EVTSEL_USR : EVTSEL_OS));
}

static uint64_t loop_events(const struct trial *trial, uint32_t counter)
{
    return filters_the_loop(trial, counter) ? 0
                                            : scene_count(trial->scene, trial->plan->counters[counter].event.causes);
}

/* Generous, since the exact count is the business of the counters suites. */
uint64_t most_events(const struct trial *trial, uint32_t counter)
{
    const struct pebs_counter *setup = &trial->plan->counters[counter];
    if (setup->event.precision != PRECISE && (trial->result->user || setup->control & EVTSEL_OS))
        return MOST_TICKS;
    uint64_t events = loop_events(trial, counter);
    return events + events / 8 + EDGE_EVENTS;
}

static uint32_t skid_bucket(uint64_t skid)
{
    return skid <= 2 ? (uint32_t)skid : skid <= 4 ? 3 : skid <= 16 ? 4 : 5;
}

/* `event` counts from the start or from the last record, and may be short by `doubt`. */
static void judge_distance(struct trial *trial, uint32_t counter, uint64_t period, uint64_t event, uint64_t doubt)
{
    const struct core *core = trial->pmu->core;
    struct verdict *verdict = trial->verdict;
    bool instructions = !trial->plan->counters[counter].event.causes;
    bool pdist = core->pdist & BIT(counter) && !(instructions && core->traits & CORE_PDIST_NOT_INSNS);
    /* PDIR on a general counter is for the instruction event alone. */
    bool promising =
        (core->low_skid | trial->pmu->pdist_counters) & BIT(counter) && (instructions || trial->pmu->pebs_format >= 4);
    bool better = promising || (core->pdist | core->reduced_skid) & BIT(counter);
    uint64_t wrap = period - MIN(doubt, period);

    if (period < core->period_floor || (better && period <= PDIST_FLOOR))
        return;
    if (pdist)
        check_range(verdict, PEBS_PDIST, "event", wrap, period, event);
    else if (core->reduced_skid & BIT(counter))
        check_range(verdict, PEBS_SKID_ONE, "event", wrap + 1, period + 1, event);
    else if (promising)
        check_range(verdict, PEBS_PDIST_OTHER, "event", wrap, period + 1, event);
    else if (!check_range(verdict, PEBS_EARLY, "event", wrap, UINT64_MAX, event) && !better)
        check_range(verdict, PEBS_SKID_MIN, "event", wrap + 1, UINT64_MAX, event);
}

void judge_timing(struct trial *trial, uint32_t counter, struct place place)
{
    const struct pebs_counter *setup = &trial->plan->counters[counter];
    struct pebs_counter_summary *seen = &trial->summary->counters[counter];
    uint64_t before = seen->event, reload_period = pebs_period(trial->pmu, counter, setup->reset);
    /* Other counters' records move a counter's own, and shared records stand between the events of both. */
    bool alone = trial->plan->sampling == BIT(counter) && !trial->plan->write_status;
    bool trapping = trial->pmu->pebs == PEBS_ARCH || trial->pmu->capabilities & CAP_PEBS_TRAP;
    bool known = alone && trapping && place.kind == PLACE_EXACT && setup->event.precision == PRECISE;
    seen->event = known ? scene_count_until(trial->scene, place.position, setup->event.causes) : 0;
    if (!known)
        return;

    if (seen->records == 1) {
        /* Nothing says whether the starting WRMSR is counted, nor what an IRET to CPL 3 counts as. */
        uint64_t doubt = trial->result->user ? IRET_EVENTS : !setup->event.causes;
        judge_distance(trial, counter, pebs_period(trial->pmu, counter, setup->start), seen->event, doubt);
    } else if (before && reload_period < MOST_TICKS) {
        uint64_t distance = seen->event - MIN(before, seen->event);
        judge_distance(trial, counter, reload_period, distance, 0);
        seen->skids[skid_bucket(distance - MIN(distance, reload_period))]++;
    }
}

static void judge_idle_counter(struct trial *trial, uint32_t counter)
{
    const struct pebs_counter *setup = &trial->plan->counters[counter];
    const struct pebs_result *result = trial->result;
    uint64_t least = setup->event.precision == PRECISE ? loop_events(trial, counter) / 2 : 0;
    bool filtered = filters_the_loop(trial, counter);
    enum rule_id quiet = filtered ? PEBS_CPL : PEBS_UNCAUSED;
    /* An NMI stops the counters early. */
    check_range(trial->verdict, filtered ? PEBS_CPL : PEBS_COUNTS, "value", setup->start + (result->nmis ? 0 : least),
                setup->start + most_events(trial, counter), result->finals[counter]);
    check_equal(trial->verdict, quiet, "records", 0, trial->summary->counters[counter].records);
    check_equal(trial->verdict, quiet, "status", result->status & ~BIT(counter), result->status);
}

static void judge_reload(struct trial *trial, uint32_t counter)
{
    const struct pebs_counter *setup = &trial->plan->counters[counter];
    const struct pebs_result *result = trial->result;
    uint64_t final = result->finals[counter], most = most_events(trial, counter);
    bool may_wrap_again = pebs_period(trial->pmu, counter, setup->reset) <= most;
    /* The metrics clear fixed counter 3, in an order with its reload that is not stated. */
    if (result->full || (counter == SLOTS_COUNTER && trial->plan->groups & GROUP_METRICS))
        return;
    /* A record reloads the counters that have overflowed, which one whose status was cleared may not count as. */
    if (trial->plan->cleared & BIT(counter))
        return;
    if (may_wrap_again && final <= most)
        return;
    check_range(trial->verdict, PEBS_RELOAD, "value", setup->reset,
                MIN(setup->reset + most, counter_mask(trial->pmu, counter)), final);
    if (trial->pmu->pebs == PEBS_DS && !(setup->control & EVTSEL_INT) && !may_wrap_again)
        check_equal(trial->verdict, PEBS_OVF_CLEAR, "status", result->status & ~BIT(counter), result->status);
}

/* Formats 1 and 2 do not say whose a record is. A counter that wrote none has simply counted on from its start. */
static bool was_reloaded(const struct trial *trial, uint32_t counter)
{
    uint64_t moved =
        (trial->result->finals[counter] - trial->plan->counters[counter].start) & counter_mask(trial->pmu, counter);
    if (trial->attributed || !trial->summary->records)
        return trial->summary->counters[counter].records;
    return moved < loop_events(trial, counter) / 2 || moved > most_events(trial, counter);
}

static enum rule_id get_missing_rule(const struct pebs_counter *setup)
{
    return setup->event.precision == PRECISE ? PEBS_LIVE : PEBS_NONPRECISE;
}

static void judge_counter(struct trial *trial, uint32_t counter)
{
    const struct pebs_counter *setup = &trial->plan->counters[counter];
    const struct pebs_counter_summary *seen = &trial->summary->counters[counter];
    uint64_t most = most_events(trial, counter), period = pebs_period(trial->pmu, counter, setup->start);
    if (period > most) {
        judge_idle_counter(trial, counter);
        return;
    }
    check_range(trial->verdict, PEBS_COUNT_MAX, "records", 0,
                1 + (most - period) / pebs_period(trial->pmu, counter, setup->reset), seen->records);
    bool reloaded = was_reloaded(trial, counter);
    if (reloaded)
        judge_reload(trial, counter);
    if (!(trial->plan->expected & BIT(counter)))
        return;
    if (seen->placed && reloaded)
        verdict_count_check(trial->verdict, get_missing_rule(setup));
    else
        trial->summary->missing |= BIT(counter);
}

void judge_counters(struct trial *trial)
{
    for_each_bit (counter, trial->plan->sampling) {
        trial->verdict->counter = counter;
        judge_counter(trial, counter);
    }
    /* Recording the metrics restarts fixed counter 3, whose start value is far above any scene's slots. */
    if (trial->summary->counters[SLOTS_COUNTER].checked & GROUP_METRICS && trial->plan->counting & BIT(SLOTS_COUNTER)) {
        trial->verdict->counter = SLOTS_COUNTER;
        check_range(trial->verdict, SNAP_METRICS, "value", 0, MOST_TICKS, trial->result->finals[SLOTS_COUNTER]);
    }
}

void pebs_judge_missing(struct verdict *verdict, const struct pebs_plan *plan, const struct pebs_summary *summary,
                        uint32_t counter)
{
    const struct pmu *pmu = verdict->pmu;
    const struct pebs_counter *setup = &plan->counters[counter];
    uint64_t stray_ip = summary->counters[counter].stray_ip;
    verdict->counter = counter;
    if (pebs_period(pmu, counter, setup->start) < pmu->core->period_floor)
        check_equal(verdict, PEBS_SHORT, "records", 1, 0);
    else if (stray_ip)
        finding_because(check_broken(verdict, PEBS_PLACE, "ip", stray_ip),
                        "the record lies outside the workload, however long that runs");
    else
        check_equal(verdict, get_missing_rule(setup), "records", 1, 0);
}
