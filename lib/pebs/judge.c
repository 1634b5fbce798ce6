/* Walks the buffer, and judges each record's shape and the buffer's own state. */
#include "lib/msr.h"
#include "lib/pebs/trial.h"

#define BROKEN_RECORD_SHOWN 2048 /* bytes */

static uint64_t threshold_bit(const struct pmu *pmu)
{
    return pmu->pebs == PEBS_ARCH ? GLOBAL_ARCH_PEBS : GLOBAL_DS_BUFFER;
}

static void attribute(struct trial *trial)
{
    const struct pebs_sample *sample = &trial->sample;
    uint64_t sampling = trial->plan->sampling, named = sample->applicable.value & sampling;
    trial->triggers = named ? named : sampling;
    trial->attributed = named || count_bits(sampling) == 1;
    trial->verdict->counter = count_bits(trial->triggers) == 1 ? next_bit(trial->triggers, 0) : NO_COUNTER;

    /* Linux expects an empty field when software clears the status bit of an armed counter. */
    bool cleared = trial->plan->cleared & sampling;
    if (sample->status.present && trial->attributed && !cleared)
        check_word(trial, PEBS_STATUS_FIELD, "status",
                   sample->status.value & sampling ? sample->status.value : sampling, sample->status);
    if (!sample->applicable.present)
        return;
    struct finding *finding =
        check_word(trial, named ? PEBS_APPL_ONLY : PEBS_APPL, "applicable", trial->triggers, sample->applicable);
    if (cleared)
        finding_tolerate(trial->verdict, finding, TOLERANCE_CLEARED_STATUS, count_bits(sample->applicable.value));
}

static bool judge_adaptive_shape(struct trial *trial)
{
    const struct pebs_plan *plan = trial->plan;
    uint64_t header = trial->sample.header.value;
    bool adaptive = trial->triggers & plan->adaptive;
    bool clipped = adaptive && plan->groups & GROUP_LBR && plan->lbr_entries > plan->lbr_depth;
    uint64_t format_bits = clipped ? BITS(23, 0) : BITS(31, 0);
    uint64_t format = adaptive ? pebs_plan_data_cfg(plan) & format_bits : 0;
    enum rule_id size_rule = clipped ? PEBS_LBR_CLIP : adaptive ? PEBS_SIZE : PEBS_BASIC;

    if (!trial->pmu->pebs_timed && trial->pmu->pebs_format < 6)
        finding_at(check_equal(trial->verdict, PEBS_RSVD, "format_high", 0, bits_of(header, 47, 32)), 0);
    uint32_t size = pebs_plan_size(plan, trial->pmu, trial->triggers);
    if (finding_at(check_equal(trial->verdict, size_rule, "size", size, trial->sample.size), 0))
        return false;
    enum rule_id format_rule = adaptive ? PEBS_FORMAT : PEBS_BASIC;
    return !finding_at(check_equal(trial->verdict, format_rule, "format", format, header & format_bits), 0);
}

static bool judge_architectural_shape(struct trial *trial, enum pebs_problem problem)
{
    const struct pebs_sample *sample = &trial->sample;
    uint32_t wanted = pebs_plan_groups(trial->plan, trial->triggers);
    if (problem) {
        finding_because(
            reject_word(trial, problem == PEBS_TOO_SMALL ? APEBS_SIZE : APEBS_WALK, "header", sample->header),
            sample->header.value == POISON_WORD ? "the offset has passed a place where nothing was written"
                                                : pebs_problem_text(problem));
        return false;
    }
    /* Nothing says whose groups a record of several counters holds. */
    if (count_bits(trial->triggers) > 1)
        return true;
    finding_at(check_equal(trial->verdict, APEBS_GROUPS, "groups", wanted, sample->groups & wanted), 0);
    if (wanted & sample->groups & GROUP_LBR)
        finding_at(check_equal(trial->verdict, APEBS_GROUPS, "lbr_entries", trial->plan->lbr_depth,
                               sample->lbr.words / LBR_WORDS),
                   sample->lbr_depth.offset);
    return true;
}

/* Returns whether the walk can go on. */
static bool judge_shape(struct trial *trial, enum pebs_problem problem, uint64_t left)
{
    const struct pebs_sample *sample = &trial->sample;
    if (trial->pmu->pebs == PEBS_ARCH)
        return judge_architectural_shape(trial, problem);
    if (sample->header.present && !judge_adaptive_shape(trial))
        return false;
    if (problem == PEBS_TOO_SMALL)
        judge_snapshot(trial); /* its vectors are all that can disagree with a right size and format */
    uint64_t end = trial->result->used - left + MAX(sample->size, BASIC_SIZE);
    if (problem == PEBS_CUT)
        check_equal(trial->verdict, PEBS_INDEX, "index", end, trial->result->used);
    return !problem;
}

/* A guest's records may hold the host's TSC, so the order has a field of its own. */
static void check_tsc(struct trial *trial, uint64_t *last_tsc)
{
    const struct pebs_result *result = trial->result;
    struct pebs_word tsc = trial->sample.tsc;
    struct finding *finding =
        check_range(trial->verdict, PEBS_TSC, "tsc", result->tsc_start, result->tsc_stop, tsc.value);
    if (!finding_at(finding, tsc.offset) || finding->outcome != OUTCOME_FAIL)
        finding_at(check_range(trial->verdict, PEBS_TSC, "tsc_order", *last_tsc, UINT64_MAX, tsc.value), tsc.offset);
    *last_tsc = tsc.value;
}

static void judge_record(struct trial *trial, uint64_t *last_tsc)
{
    if (trial->sample.tsc.present)
        check_tsc(trial, last_tsc);
    trial->checked = GROUP_BASIC;
    struct place place = judge_place(trial);
    judge_contents(trial, place);
    if (trial->sample.groups & GROUP_COUNTERS)
        judge_snapshot(trial);

    struct pebs_summary *summary = trial->summary;
    summary->records++;
    summary->merged += trial->attributed && count_bits(trial->triggers) > 1;
    summary->fragments = MAX(summary->fragments, trial->sample.fragments);
    for_each_bit (counter, trial->triggers) {
        summary->counters[counter].records += trial->attributed;
        /* An occasional event may well happen outside the loop only. */
        summary->counters[counter].placed +=
            place.kind != PLACE_OUTSIDE || trial->plan->counters[counter].event.precision == OCCASIONAL;
        summary->counters[counter].checked |= trial->checked;
        if (trial->attributed)
            judge_timing(trial, counter, place);
    }
}

/* Stops at the first record that fails, which the verdict then shows. Returns whether it reached the end. */
static bool walk(struct trial *trial)
{
    struct verdict *verdict = trial->verdict;
    const struct pebs_result *result = trial->result;
    uint64_t last_tsc = 0;
    for (uint64_t at = 0; at < result->used; at += trial->sample.size) {
        uint64_t left = result->used - at;
        enum pebs_problem problem = pebs_decode(trial->pmu, result->buffer + at, left, &trial->sample);
        if (!problem && !trial->sample.groups)
            continue;
        trial->after_pmi = at >= trial->plan->threshold;
        verdict->record = result->buffer + at;
        verdict->record_size = (uint32_t)MIN(left, problem ? BROKEN_RECORD_SHOWN : trial->sample.size);
        if (problem != PEBS_HEADLESS && trial->sample.header.value != POISON_WORD)
            attribute(trial);
        if (!judge_shape(trial, problem, left))
            return false;
        judge_record(trial, &last_tsc);
        if (verdict_get_outcome(verdict) == OUTCOME_FAIL)
            return at + trial->sample.size == result->used;
    }
    return true;
}

static void judge_threshold(struct trial *trial)
{
    const struct pebs_plan *plan = trial->plan;
    const struct pebs_result *result = trial->result;
    uint64_t bit = threshold_bit(trial->pmu);
    enum rule_id rule = trial->pmu->pebs == PEBS_ARCH ? APEBS_THRESH : PEBS_THRESH;
    if (result->used >= plan->threshold) {
        uint64_t late = (result->used - plan->threshold) / pebs_plan_size(plan, trial->pmu, plan->sampling);
        finding_tolerate(trial->verdict,
                         check_equal(trial->verdict, rule, "status", result->status | bit, result->status),
                         TOLERANCE_AR64, late);
        finding_tolerate(trial->verdict, check_range(trial->verdict, rule, "pmis", 1, UINT32_MAX, result->nmis),
                         TOLERANCE_AR64, late);
    } else if (!result->full) {
        check_equal(trial->verdict, PEBS_NO_THRESH, "status", result->status & ~bit, result->status);
    }
}

void pebs_judge(struct verdict *verdict, const struct pebs_plan *plan, const struct pebs_result *result,
                struct pebs_summary *summary)
{
    struct trial trial = {verdict, verdict->pmu, plan, result, result->scene, summary, .triggers = plan->sampling};
    uint32_t subject = verdict->counter;
    memset(summary, 0, offsetof(struct pebs_summary, counters));
    for_each_bit (counter, plan->sampling | plan->counting | plan->included)
        summary->counters[counter] = (struct pebs_counter_summary){.snapshot = plan->counters[counter].start};

    check_equal(verdict, PEBS_BOUND, "fence_words", 0, result->spoiled);
    summary->broken = check_range(verdict, PEBS_BOUND, "index", 0, plan->capacity, result->used) || !walk(&trial);
    if (!summary->broken) {
        verdict->counter = subject;
        judge_threshold(&trial);
        judge_counters(&trial);
    }
    verdict->counter = subject;
}
