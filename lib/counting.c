/* Event codes are from SDM table 21-3, AMD's PPRs and Linux's events/zhaoxin/core.c. */
#include "lib/counting.h"

/* AMD bounds a count from above only over a loop with this many events. */
#define AMD_LONG_LOOP 10000
/* It may then be too high by one part in this many, as in kvm-unit-tests. */
#define AMD_INSTRUCTIONS_MARGIN 50
#define AMD_BRANCHES_MARGIN     10

#define LARGEST_COUNT BITS(47, 0)

const char *const event_names[ARCH_EVENT_COUNT] = {
    "cycles", "instructions",  "reference-cycles", "llc-references", "llc-misses", "branches",    "mispredicts",
    "slots",  "backend-bound", "bad-speculation",  "frontend-bound", "retiring",   "lbr-inserts",
};

static const struct {
    uint16_t intel, amd, zhaoxin;
    uint8_t fixed; /* the fixed counter of this event, or 0 */
} events[ARCH_EVENT_COUNT] = {
    [ARCH_CYCLES] = {0x003c, 0x076, 0x0082, FIXED(1)},
    [ARCH_INSTRUCTIONS] = {0x00c0, 0x0c0, 0x00c0, FIXED(0)},
    [ARCH_REFERENCE_CYCLES] = {0x013c, 0, 0, FIXED(2)},
    [ARCH_LLC_REFERENCES] = {0x4f2e, 0, 0, 0},
    [ARCH_LLC_MISSES] = {0x412e, 0, 0, 0},
    [ARCH_BRANCHES] = {0x00c4, 0x0c2, 0, 0},
    [ARCH_MISPREDICTS] = {0x00c5, 0x0c3, 0, 0},
    [ARCH_SLOTS] = {0x01a4, 0, 0, FIXED(3)},
    [ARCH_BACKEND_BOUND] = {0x02a4, 0, 0, 0},
    [ARCH_BAD_SPECULATION] = {0x0073, 0, 0, FIXED(4)},
    [ARCH_FRONTEND_BOUND] = {0x019c, 0, 0, FIXED(5)},
    [ARCH_RETIRING] = {0x02c2, 0, 0, FIXED(6)},
    [ARCH_LBR_INSERTS] = {0x01e4, 0, 0, 0},
};

/* Zhaoxin's family 6 has cycles alone. */
static bool is_withheld(const struct pmu *pmu, enum arch_event event)
{
    return is_zhaoxin(pmu) && pmu->family == 6 && event != ARCH_CYCLES;
}

uint64_t event_code(const struct pmu *pmu, enum arch_event event)
{
    if (pmu->kind == PMU_AMD)
        return events[event].amd;
    if (!(pmu->events & BIT(event)) || is_withheld(pmu, event))
        return 0;
    return is_zhaoxin(pmu) ? events[event].zhaoxin : events[event].intel;
}

uint64_t event_counters(const struct pmu *pmu, enum arch_event event)
{
    uint64_t general = event_code(pmu, event) ? GP_COUNTERS : 0;
    uint64_t fixed = events[event].fixed && !is_withheld(pmu, event) ? BIT(events[event].fixed) : 0;
    if (pmu->kind == PMU_AMD && pmu->family == 0x15 && event == ARCH_CYCLES)
        general = BITS(2, 0);
    return (general | fixed) & pmu->counters;
}

enum arch_event steadiest_event(const struct pmu *pmu, uint32_t counter)
{
    static const enum arch_event by_merit[] = {
        ARCH_INSTRUCTIONS, ARCH_BRANCHES, ARCH_CYCLES,          ARCH_REFERENCE_CYCLES,
        ARCH_SLOTS,        ARCH_RETIRING, ARCH_BAD_SPECULATION, ARCH_FRONTEND_BOUND,
    };
    for (size_t i = 0; i < COUNT_OF(by_merit); i++)
        if (event_counters(pmu, by_merit[i]) & BIT(counter))
            return by_merit[i];
    return NO_EVENT;
}

uint64_t counts_difference(const struct counts *counts)
{
    uint64_t brief = MIN(counts->brief[0], counts->brief[1]);
    return counts->longer > brief ? counts->longer - brief : 0;
}

bool is_excess(const struct finding *finding)
{
    return finding && finding->outcome == OUTCOME_FAIL && finding->actual > finding->high;
}

static struct finding *judge_amd(struct verdict *verdict, enum arch_event event, const struct counts *counts)
{
    const char *field = event_names[event];
    uint64_t expected = counts->longer_events - counts->brief_events, actual = counts_difference(counts);
    uint64_t most = expected + expected / (event == ARCH_BRANCHES ? AMD_BRANCHES_MARGIN : AMD_INSTRUCTIONS_MARGIN);

    if (counts->longer < counts->longer_events) {
        check_range(verdict, AMD_COUNT, field, counts->longer_events, LARGEST_COUNT, counts->longer);
        return nullptr;
    }
    struct finding *finding =
        check_range(verdict, AMD_COUNT, field, 0, expected >= AMD_LONG_LOOP ? most : LARGEST_COUNT, actual);
    /* SMIs in both brief runs make the difference too small. */
    return finding ?: check_equal(verdict, AMD_EXACT, field, expected, actual);
}

static struct finding *check_intel_counts(struct verdict *verdict, enum rule_id rule, enum arch_event event,
                                          const struct counts *counts)
{
    /* Errata make a count inexact. None of them stops a counter. KVM adds the starting WRMSR even to a dead one. */
    if (counts->longer <= 1) {
        check_range(verdict, CTR_LIVE, event_names[event], counts->longer_events, LARGEST_COUNT, counts->longer);
        return nullptr;
    }
    struct finding *finding = check_equal(verdict, rule, event_names[event],
                                          counts->longer_events - counts->brief_events, counts_difference(counts));
    return is_excess(finding) ? finding : nullptr;
}

struct finding *counts_judge(struct verdict *verdict, enum rule_id rule, enum arch_event event,
                             const struct counts *counts)
{
    verdict->microcoded = counts->microcoded;
    struct finding *finding = verdict->pmu->kind == PMU_AMD ? judge_amd(verdict, event, counts)
                                                            : check_intel_counts(verdict, rule, event, counts);
    verdict->microcoded = 0;
    return finding && finding->outcome == OUTCOME_FAIL ? finding : nullptr;
}
