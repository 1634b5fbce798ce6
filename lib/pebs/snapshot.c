/* Judges the counters group of a record. */
#include "lib/pebs/trial.h"

/* The four level-1 fractions add up to 255, but for their rounding. */
#define FRACTIONS       4
#define LEAST_FRACTIONS 250
#define MOST_FRACTIONS  260
/* Two records of one instruction have no slots between them. This is eight cycles of the widest core. */
constexpr uint64_t FEWEST_SLOTS = 64;

/* Returns whether the values can be told apart by the vectors. */
static bool judge_vectors(struct trial *trial, uint32_t groups)
{
    const struct pebs_plan *plan = trial->plan;
    const struct pebs_sample *sample = &trial->sample;
    uint64_t included = groups & GROUP_COUNTERS ? plan->included : 0, shown = sample->counter_vectors.value;
    uint64_t metrics = (sample->metrics_vector.value & BITS(63, 32)) | (groups & GROUP_METRICS ? METRICS_VECTOR : 0);
    if (trial->pmu->pebs == PEBS_ARCH) {
        uint64_t running = included & (plan->sampling | plan->counting);
        return !check_word(trial, APEBS_ALLOW, "counter_vectors", (shown & plan->included) | running,
                           sample->counter_vectors);
    }
    return !check_word(trial, SNAP_HEADER, "counter_vectors", included, sample->counter_vectors) &&
           !check_word(trial, SNAP_HEADER, "metrics_vector", metrics, sample->metrics_vector);
}

static void check_value(struct trial *trial, enum rule_id rule, const char *field, uint32_t counter, uint64_t low,
                        uint64_t high, struct pebs_word word)
{
    uint64_t value = word.value & counter_mask(trial->pmu, counter);
    uint32_t trigger = trial->verdict->counter;
    trial->verdict->counter = counter;
    finding_at(check_range(trial->verdict, rule, field, low, high, value), word.offset);
    trial->verdict->counter = trigger;
}

static void judge_value(struct trial *trial, uint32_t counter, struct pebs_word word)
{
    const struct pebs_plan *plan = trial->plan;
    uint64_t *last = &trial->summary->counters[counter].snapshot;
    if (counter == SLOTS_COUNTER && plan->groups & GROUP_METRICS)
        return;
    if (plan->sampling & BIT(counter)) {
        if (trial->triggers == BIT(counter))
            check_value(trial, SNAP_SELF, "snapshot", counter, 0, most_events(trial, counter), word);
    } else if (plan->counting & BIT(counter)) {
        check_value(trial, SNAP_ORDER, "snapshot", counter, *last, trial->result->finals[counter], word);
        *last = word.value & counter_mask(trial->pmu, counter);
    } else {
        check_value(trial, SNAP_STOPPED, "snapshot", counter, *last, *last, word);
    }
}

static void judge_metrics(struct trial *trial)
{
    const struct pebs_sample *sample = &trial->sample;
    struct pebs_counter_summary *slots = &trial->summary->counters[SLOTS_COUNTER];
    if (!(trial->plan->counting & BIT(SLOTS_COUNTER)))
        return;
    check_value(trial, SNAP_METRICS, "metrics_base", SLOTS_COUNTER, slots->snapshot,
                slots->snapshot + most_events(trial, SLOTS_COUNTER), sample->metrics_base);
    /* The fractions mean something once the hardware has restarted both registers, and slots have passed since. */
    uint64_t sum = 0;
    for (uint32_t i = 0; i < FRACTIONS; i++)
        sum += sample->metrics.value >> 8 * i & 0xff;
    if (!slots->snapshot && sample->metrics_base.value >= FEWEST_SLOTS)
        finding_at(check_range(trial->verdict, SNAP_FRACTIONS, "metrics", LEAST_FRACTIONS, MOST_FRACTIONS, sum),
                   sample->metrics.offset);
    slots->snapshot = 0;
    slots->checked |= GROUP_METRICS;
    trial->checked |= GROUP_METRICS;
}

void judge_snapshot(struct trial *trial)
{
    const struct pebs_sample *sample = &trial->sample;
    uint32_t groups = pebs_plan_groups(trial->plan, trial->triggers), index = 0;
    if (trial->pmu->pebs == PEBS_ARCH && count_bits(trial->triggers) > 1)
        groups = 0;
    if (!judge_vectors(trial, groups) || sample->counters.words != count_bits(sample->counter_vectors.value))
        return;
    for_each_bit (counter, sample->counter_vectors.value) {
        judge_value(trial, counter, pebs_span_word(sample, sample->counters, index++));
        trial->checked |= GROUP_COUNTERS;
    }
    if (sample->metrics.present)
        judge_metrics(trial);
}
