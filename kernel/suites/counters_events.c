/*
 * The event select chooses what a general counter counts: each architectural event that CPUID offers, the core's load,
 * store and taken-branch events, the counter mask, and the high bits of AMD's event number.
 *
 * Cycles depend on clocks and caches, so they only have to advance. Whether a miss or a stall occurs is up to the
 * core, and gives a note. Mispredictions do have a bound, on a loop that any predictor learns.
 *
 * Sibling threads take turns: from Sandy Bridge to Haswell, one's load and store events can land in the other's
 * counter (Intel errata BJ122, BV98 and HSD29).
 */
#include "kernel/suites/trial.h"

#define TURNS         8
#define COUNTED_TURNS 300

/* No core retires this many instructions in most cycles. */
#define HIGH_MASK 16

#define AMD_TAKEN       0x0c4
#define AMD_CONDITIONAL 0x0d1

static void try_event(struct trial *trial)
{
    enum arch_event event = trial->variant;
    bool sure = event == ARCH_CYCLES || event == ARCH_REFERENCE_CYCLES || event == ARCH_SLOTS || event == ARCH_RETIRING;
    bool rare = event == ARCH_MISPREDICTS || event == ARCH_BAD_SPECULATION || event == ARCH_REFERENCE_CYCLES;

    if (!(event_counters(trial->pmu, event) & BIT(trial->counter))) {
        case_drop(trial->run);
        return;
    }
    trial_choose(trial, event);
    uint64_t count = trial_count(trial, trial_window(trial, &workload_restless, rare ? RESTLESS_TURNS : TURNS, 0));
    check_equal(trial->verdict, sure ? CTR_LIVE : CTR_CYCLES, event_names[event], event != ARCH_LBR_INSERTS,
                count != 0);
}

static void try_predicted(struct trial *trial)
{
    trial_choose(trial, ARCH_MISPREDICTS);
    trial_check_within(trial, CTR_MISSES, "mispredicts", 0, COUNTED_TURNS / 10,
                       trial_count(trial, trial_window(trial, &workload_counted, COUNTED_TURNS, 0)));
}

static const char *const kind_names[EVENT_KINDS] = {
    [EVENT_BRANCHES] = "conditional", [EVENT_TAKEN] = "taken", [EVENT_LOADS] = "loads", [EVENT_STORES] = "stores"};

static void check_kind(struct trial *trial, enum rule_id rule, uint64_t code, uint32_t kind)
{
    trial->select = EVTSEL_COUNTING | code;
    struct counts counts = trial_measure(trial, &workload_varied, TURNS, 0, kind);
    struct finding *finding = check_equal(trial->verdict, rule, kind_names[trial->variant],
                                          counts.longer_events - counts.brief_events, counts_difference(&counts));
    if (!counts.longer)
        finding_tolerate(trial->verdict, finding, TOLERANCE_EVENT_ABSENT, 0);
    trial_retry(trial, finding);
}

static void try_intel_kind(struct trial *trial)
{
    const struct core *core = trial->pmu->core;
    const struct precise_event *event = &core->events[trial->variant];
    uint32_t taken = IS_TAKEN | (core->traits & CORE_TAKEN_CONDITIONAL ? IS_CONDITIONAL : 0);
    uint32_t access = trial->variant == EVENT_LOADS ? IS_LOAD : IS_STORE;

    if (event->code && event->counters & BIT(trial->counter))
        check_kind(trial, CTR_MEM, event->code, trial->variant == EVENT_TAKEN ? taken : access);
    else
        case_drop(trial->run);
}

static void try_amd_kind(struct trial *trial)
{
    if (trial->variant == EVENT_TAKEN)
        check_kind(trial, AMD_EXACT, AMD_TAKEN, IS_TAKEN);
    else
        check_kind(trial, AMD_EXACT, AMD_CONDITIONAL, IS_CONDITIONAL);
}

static uint64_t count_with(struct trial *trial, enum arch_event event, uint64_t bits)
{
    trial_choose(trial, event);
    trial->select |= bits;
    return trial_count(trial, trial_window(trial, &workload_counted, 3 * TURNS, 0));
}

/* The bounds are generous: the window's WRMSRs are microcode, whose cycles no manual describes. */
static void try_mask(struct trial *trial)
{
    uint64_t instructions = count_with(trial, ARCH_INSTRUCTIONS, 0), cycles = count_with(trial, ARCH_CYCLES, 0);
    trial_check_within(trial, CTR_CMASK, "cycles_at_mask", 0, instructions / 4,
                       count_with(trial, ARCH_INSTRUCTIONS, EVTSEL_CMASK(HIGH_MASK)));
    check_equal(trial->verdict, CTR_CMASK, "inverted_advances", 1,
                count_with(trial, ARCH_INSTRUCTIONS, EVTSEL_CMASK(HIGH_MASK) | EVTSEL_INVERT) != 0);
    trial_check_within(trial, CTR_CMASK, "edges", 0, cycles / 4,
                       count_with(trial, ARCH_CYCLES, EVTSEL_CMASK(1) | EVTSEL_EDGE));

    /* Every cycle counts one cycle, so each bit of the mask in turn can shut them all out. */
    for (uint32_t bit = 0; bit < 8; bit++)
        trial_check_within(trial, CTR_CMASK, "cycles_shut_out", 0, cycles / 4,
                           count_with(trial, ARCH_CYCLES, EVTSEL_CMASK(BIT(bit)) | (bit ? 0 : EVTSEL_INVERT)));
}

/* Whatever event 0x1C0 is on this part, its count does not follow an integer loop's instructions. */
static void try_high_bit(struct trial *trial)
{
    trial->select |= BIT(32 + trial->variant);
    struct counts counts = trial_measure(trial, &workload_counted, 5 * TURNS, 0, 0);
    uint64_t expected = counts.longer_events - counts.brief_events, actual = counts_difference(&counts);
    check_equal(trial->verdict, AMD_EVENT, "counts_instructions", 0,
                actual >= expected - expected / 8 && actual <= expected + expected / 8);
}

/* An event beyond the first seven, which the part does not mention, is just newer than the part. */
static uint64_t offered_events(struct run *run)
{
    const struct pmu *pmu = run->pmu;
    uint32_t mentioned = MAX(profile_cpuid(&pmu->profile, 0xa, 0).eax >> 24, ARCH_SLOTS);
    uint64_t offered = 0;

    for (enum arch_event event = 0; event < ARCH_EVENT_COUNT; event++) {
        if (event_code(pmu, event))
            offered |= BIT(event);
        else if (pmu->kind == PMU_INTEL && event < mentioned)
            run_skip(run, event_names[event],
                     pmu->events & BIT(event)
                         ? "CPUID offers this event, but no source gives this vendor's encoding of it"
                         : "the part does not offer this event");
    }
    return offered;
}

static void run_events(struct run *run)
{
    static const char *const high_names[] = {"0x1c0", "0x2c0", "0x4c0", "0x8c0"};
    const struct pmu *pmu = run->pmu;
    uint64_t general = pmu->counters & GP_COUNTERS, offered = offered_events(run);

    try_variants(run, NULL, general, event_names, offered & ~(BIT(ARCH_INSTRUCTIONS) | BIT(ARCH_BRANCHES)), try_event);
    try_counters(run, "predicted", event_counters(pmu, ARCH_MISPREDICTS), try_predicted);
    if (pmu->kind == PMU_AMD) {
        try_variants(run, "retired", general, kind_names,
                     BIT(EVENT_TAKEN) | (pmu->family >= 0x17 ? BIT(EVENT_BRANCHES) : 0), try_amd_kind);
        try_variants(run, "high-bits", general, high_names, low_bits(COUNT_OF(high_names)), try_high_bit);
    } else if (!is_zhaoxin(pmu)) {
        try_variants(run, "retired", general, kind_names, BITS(EVENT_STORES, EVENT_TAKEN), try_intel_kind);
        try_counters(run, "mask", event_counters(pmu, ARCH_INSTRUCTIONS) & event_counters(pmu, ARCH_CYCLES), try_mask);
    }
}

SUITE(counters_events) = {
    .name = "counters.events",
    .summary = "each offered event on each general counter, the counter mask, and AMD's 12-bit events",
    .flags = SUITE_ONE_THREAD,
    .unmet = needs_counters,
    .run = run_events,
};
