/*
 * A counter sets its status bit when it wraps and only then, and counts on from 0. The bit can be cleared and set on
 * its own, and GLOBAL_INUSE follows the controls.
 *
 * A dry run gives the window's count, and the counter is then started so as to stop just before or after its wrap.
 * The status is judged against the value that the counter reads, so a count that is a little off cannot mislead.
 */
#include "kernel/suites/retry.h"
#include "kernel/suites/trial.h"

#define TURNS       60
#define HOST_PMI_US 50

constexpr uint32_t WRAP_RETRIES = 12;

static const char *const end_names[] = {"just-short", "at-zero", "one-past", "one-past-by-control", "far-past"};
static const struct {
    int32_t end; /* where the counter is to stop */
    bool by_control;
} ends[] = {{-1, false}, {0, false}, {1, false}, {1, true}, {24, false}};

static enum rule_id status_rule(const struct pmu *pmu, enum rule_id intel)
{
    return vendor_rule(pmu, intel, AMD_STATUS);
}

static struct finding *check_status(struct trial *trial, enum rule_id rule, uint64_t expected, uint64_t status)
{
    const struct pmu *pmu = trial->pmu;
    uint64_t defined = pmu->counters | (pmu->freeze_on_pmi ? GLOBAL_FROZEN | GLOBAL_LBR_FROZEN : 0);

    if (pmu->kind == PMU_AMD)
        check_equal(trial->verdict, AMD_STATUS_RSVD, "status", 0, status & ~defined);
    return check_equal(trial->verdict, status_rule(pmu, rule), "status", expected, status & pmu->counters);
}

/* Clears the status bit of the trial's counter, which stopped at `value`. The bits of `expected` must stay. */
static void check_clearing(struct trial *trial, uint64_t expected, uint64_t value)
{
    counters_acknowledge(trial->pmu, BIT(trial->counter));
    finding_tolerate(trial->verdict, check_status(trial, OVF_CLEAR, expected, counters_status(trial->pmu)),
                     TOLERANCE_AAJ143, value);
}

/*
 * Under a hypervisor, the status bit comes of the host's PMI, which needs a moment. KVM drops one that arrives while it
 * is handling the write that stops the counter, so a bit that is missing gets another attempt.
 */
static void check_wrap(struct trial *trial, uint64_t value)
{
    uint64_t bit = BIT(trial->counter);
    bool wrapped = trial_wrapped(trial, value);
    if (!counters_global(trial->pmu))
        return;
    if (trial->pmu->guest)
        delay_us(HOST_PMI_US);
    uint64_t status = counters_status(trial->pmu);
    struct finding *finding = check_status(trial, OVF_STATUS, wrapped ? bit : 0, status);
    if (status & bit)
        check_clearing(trial, 0, value);
    else if (finding && wrapped && trial->pmu->guest)
        retry_request(trial->run, TOLERANCE_RETRY_HOST, WRAP_RETRIES, false);
}

static void try_edge(struct trial *trial)
{
    const struct pmu *pmu = trial->pmu;
    int64_t end = ends[trial->variant].end;
    struct window *window = trial_window(trial, &workload_counted, TURNS, 0);

    if (ends[trial->variant].by_control) {
        window->start[1] = control_write(trial, trial->select);
        window->stop[0] = control_write(trial, 0);
        window->stop[1] = global_write(trial, 0);
        msr_set(window->stop[0].index, 0);
    }
    uint64_t count = trial_count(trial, window);
    if (check_equal(trial->verdict, CTR_LIVE, "advances", 1, count >= TURNS && count < FAR_PERIOD))
        return;
    counter_write(pmu, trial->counter, (uint64_t)end - count);
    window_run(window);
    uint64_t value = counter_read(pmu, trial->counter);
    check_wrap(trial, value);
    /* An SMI in the dry run makes the counter start too low, by any amount. */
    if (end > 1 && check_range(trial->verdict, vendor_rule(pmu, OVF_STATUS, AMD_WRAP), "value", 1, FAR_PERIOD, value))
        retry_request(trial->run, get_disturbance_tolerance(pmu), WRAP_RETRIES, false);
}

/* For the counters whose count cannot be foreseen */
static void try_loose(struct trial *trial)
{
    bool wraps = trial->variant;
    struct window *window = trial_window(trial, &workload_restless, wraps ? RESTLESS_TURNS : 4, 0);

    counter_write(trial->pmu, trial->counter, -(wraps ? trial_short_period(trial) : FAR_PERIOD));
    window_run(window);
    uint64_t value = counter_read(trial->pmu, trial->counter);
    check_equal(trial->verdict, vendor_rule(trial->pmu, OVF_STATUS, AMD_WRAP), "wrapped", wraps,
                trial_wrapped(trial, value));
    check_wrap(trial, value);
}

/* The counter and a neighbour both wrap. Clearing the one's bit must leave the other's. */
static void try_clear_one(struct trial *trial)
{
    uint32_t counter = trial->counter, other = trial_neighbour(trial, usable_counters(trial->pmu));
    if (other == NO_COUNTER) {
        case_drop(trial->run);
        return;
    }
    trial_wrap_together(trial, BIT(counter) | BIT(other), 0);
    trial_focus(trial, counter);
    uint64_t status = counters_status(trial->pmu);
    check_status(trial, OVF_STATUS, BIT(counter) | BIT(other), status);
    check_clearing(trial, status & trial->pmu->counters & ~BIT(counter), counter_read(trial->pmu, counter));
}

static void try_set(struct trial *trial)
{
    counters_set_status(trial->pmu, BIT(trial->counter));
    check_status(trial, OVF_SET, BIT(trial->counter), counters_status(trial->pmu));
    check_clearing(trial, 0, UINT64_MAX);
}

/* The bits that are no counter's */
static void try_set_others(struct trial *trial)
{
    const struct pmu *pmu = trial->pmu;
    uint64_t bits = GLOBAL_FROZEN | GLOBAL_LBR_FROZEN | (pmu->metrics ? GLOBAL_METRICS : 0) |
                    (pmu->pebs == PEBS_DS ? GLOBAL_DS_BUFFER : 0);

    for_each_bit (bit, bits) {
        counters_set_status(pmu, BIT(bit));
        check_equal(trial->verdict, status_rule(pmu, OVF_SET), "status", BIT(bit), counters_status(pmu) & BIT(bit));
        counters_acknowledge(pmu, BIT(bit));
        check_equal(trial->verdict, status_rule(pmu, OVF_CLEAR), "status", 0, counters_status(pmu) & BIT(bit));
    }
}

static uint64_t inuse_counters(const struct pmu *pmu)
{
    return pmu->common_counters & pmu->counters & low_bits(FIXED(3));
}

static void check_inuse(struct trial *trial, uint64_t compared, uint64_t select, uint64_t expected)
{
    counters_select(trial->pmu, BIT(trial->counter), select);
    check_equal(trial->verdict, OVF_INUSE, "inuse", expected, msr_read(MSR_GLOBAL_INUSE) & compared);
}

static void try_inuse(struct trial *trial)
{
    uint64_t bit = BIT(trial->counter);
    uint64_t compared = (inuse_counters(trial->pmu) | INUSE_PMI) & ~taken_counters(trial->pmu);
    bool fixed = is_fixed(trial->counter);

    check_inuse(trial, compared, 0, 0);
    check_inuse(trial, compared, EVTSEL_INT, INUSE_PMI);
    check_inuse(trial, compared, EVTSEL_EN | EVTSEL_OS, fixed ? bit : 0);
    check_inuse(trial, compared, EVTSEL_EN | EVTSEL_USR | BITS(15, 8), fixed ? bit : 0);
    check_inuse(trial, compared, BIT(random_next(&trial->run->random) % 8), fixed ? 0 : bit);
}

static void run_overflow(struct run *run)
{
    static const char *const loose_names[] = {"short", "past"};
    const struct pmu *pmu = run->pmu;
    uint64_t usable = usable_counters(pmu), exact = exact_counters(pmu);
    bool global = counters_global(pmu), intel = pmu->kind == PMU_INTEL;

    try_variants(run, "edge", exact, end_names, global ? low_bits(COUNT_OF(ends)) : BIT(COUNT_OF(ends) - 1), try_edge);
    try_variants(run, "wrap", usable & ~exact, loose_names, low_bits(COUNT_OF(loose_names)), try_loose);
    if (!global)
        return;
    try_counters(run, "clear", usable, try_clear_one);
    if (!intel || pmu->version >= 4)
        try_counters(run, "set", pmu->counters, try_set);
    if (intel ? pmu->version >= 4 : pmu->freeze_on_pmi)
        try_once(run, "set-others", try_set_others);
    if (intel && pmu->version >= 4)
        try_counters(run, "inuse", inuse_counters(pmu), try_inuse);
}

SUITE(counters_overflow) = {
    .name = "counters.overflow",
    .summary = "the wrap, and setting, clearing and reading its status",
    .unmet = needs_counters,
    .run = run_overflow,
};
