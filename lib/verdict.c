#include "lib/verdict.h"

static const uint32_t outcome_ranks[] = {
    [OUTCOME_PASS] = 0, [OUTCOME_NOTE] = 1, [OUTCOME_KNOWN] = 2, [OUTCOME_ERROR] = 3, [OUTCOME_FAIL] = 4,
};

enum outcome outcome_worse(enum outcome a, enum outcome b)
{
    return outcome_ranks[a] >= outcome_ranks[b] ? a : b;
}

/* Wrong contents outweigh wrong counts, which another attempt may drop. */
uint32_t finding_weight(const struct finding *finding, bool repeated)
{
    return outcome_ranks[finding->outcome] * 4 + !(rules[finding->rule].flags & RULE_COUNT) * 2U + !repeated;
}

static uint32_t weight_in(const struct verdict *verdict, const struct finding *finding)
{
    bool repeated = false;
    for (uint32_t i = 0; i < verdict->count; i++)
        repeated |= &verdict->findings[i] != finding && verdict->findings[i].rule == finding->rule;
    return finding_weight(finding, repeated);
}

/* Of equally light findings, the latest goes. */
static struct finding *room_for(struct verdict *verdict, const struct finding *finding)
{
    if (verdict->count < VERDICT_FINDINGS)
        return &verdict->findings[verdict->count++];
    struct finding *room = &verdict->spare;
    uint32_t lightest = weight_in(verdict, finding);
    for (uint32_t i = VERDICT_FINDINGS; i-- > 0;) {
        uint32_t weight = weight_in(verdict, &verdict->findings[i]);
        if (weight < lightest) {
            lightest = weight;
            room = &verdict->findings[i];
        }
    }
    return room;
}

struct finding *check_range(struct verdict *verdict, enum rule_id rule, const char *field, uint64_t low, uint64_t high,
                            uint64_t actual)
{
    verdict->checks++;
    verdict_count_check(verdict, rule);
    if (actual >= low && actual <= high)
        return NULL;
    struct finding finding = {
        .rule = rule,
        .outcome = OUTCOME_FAIL,
        .counter = verdict->counter,
        .low = low,
        .high = high,
        .actual = actual,
        .offset = NO_OFFSET,
        .record = verdict->record,
        .record_size = verdict->record ? verdict->record_size : 0,
    };
    memcpy(finding.field, field, MIN(strlen(field), sizeof(finding.field) - 1));
    tolerance_apply_first(verdict, &finding);
    struct finding *room = room_for(verdict, &finding);
    *room = finding;
    return room;
}

struct finding *check_equal(struct verdict *verdict, enum rule_id rule, const char *field, uint64_t expected,
                            uint64_t actual)
{
    return check_range(verdict, rule, field, expected, expected, actual);
}

struct finding *check_broken(struct verdict *verdict, enum rule_id rule, const char *field, uint64_t actual)
{
    return check_range(verdict, rule, field, 1, 0, actual);
}

void verdict_count_check(struct verdict *verdict, enum rule_id rule)
{
    verdict->rates.checks[rule]++;
}

void verdict_reset_rates(struct verdict *verdict)
{
    memset(&verdict->rates, 0, sizeof(verdict->rates));
}

enum outcome verdict_get_outcome(const struct verdict *verdict)
{
    enum outcome worst = OUTCOME_PASS;
    for (uint32_t i = 0; i < verdict->count; i++)
        worst = outcome_worse(worst, verdict->findings[i].outcome);
    return worst;
}

uint64_t finding_get_size(const struct finding *finding)
{
    return finding->actual > finding->high ? finding->actual - finding->high : finding->low - finding->actual;
}

struct finding *finding_at(struct finding *finding, uint32_t offset)
{
    if (finding)
        finding->offset = offset;
    return finding;
}

/* The name of a tolerance says more than a likely cause, so it stays. */
struct finding *finding_because(struct finding *finding, const char *why)
{
    if (finding && ((finding->outcome == OUTCOME_FAIL && !finding->over_bound) || !finding->why))
        finding->why = why;
    return finding;
}

struct finding *finding_as(struct finding *finding, enum outcome outcome, const char *why)
{
    if (finding && finding->outcome == OUTCOME_FAIL) {
        finding->outcome = outcome;
        finding->why = why;
    }
    return finding;
}
