/* Running trials, and choosing their counters and events. */
#include "kernel/suites/trial.h"

#include "kernel/suites/reasons.h"
#include "kernel/suites/retry.h"
#include "kernel/suites/watch.h"

#define RETRIES 3
/* AMD has no count of SMIs, by which the runner would repeat a disturbed case itself. */
#define AMD_RETRIES 12

#define LOWEST_CARRY    4
#define EVENTS_TO_CARRY 8

const char *needs_counters(const struct pmu *pmu, const struct options *options)
{
    (void)options;
    return pmu->kind == PMU_NONE ? pmu->absent : NULL;
}

const char *needs_exact_event(const struct pmu *pmu, const struct options *options)
{
    if (pmu->kind != PMU_NONE && !exact_counters(pmu))
        return pmu->events & BIT(ARCH_INSTRUCTIONS)
                   ? "CPUID offers instructions, but no source says that a Centaur CPU of family 6 counts them"
                   : "the part offers neither the instruction nor the branch event";
    return needs_counters(pmu, options);
}

static void rest(const struct pmu *pmu)
{
    counters_freeze_in_smm(pmu, false);
    counters_enable(pmu, 0);
    counters_select(pmu, 0, 0);
    watch_end();
    counters_clear_status(pmu);
}

/* Firmware that wants a counter back enables it again from SMM. */
static bool is_taken(const struct pmu *pmu, uint32_t counter)
{
    if (!counter_is_enabled(pmu, counter))
        return false;
    uint64_t before = counter_read(pmu, counter);
    delay_us(10);
    return counter_read(pmu, counter) != before;
}

/* One finding for a control that is not there, in place of one for each way of meeting the fault. */
static bool has_control(struct trial *trial)
{
    uint64_t control;
    if (msr_try_read(counter_control_msr(trial->pmu, trial->counter), &control))
        return true;
    check_equal(trial->verdict, ENUM_MSR, "control_read_faults", 0, 1);
    return false;
}

struct plan {
    const struct grid *grid;
    trial_function *function;
};

static void attempt(struct run *run, void *context)
{
    const struct plan *plan = context;
    struct trial trial = {.run = run, .pmu = run->pmu, .verdict = &run->verdict, .counter = run->verdict.counter};

    if (plan->grid->count)
        trial.variant = plan->grid->axes[plan->grid->count - 1].current;
    if (trial.counter != NO_COUNTER) {
        if (!has_control(&trial))
            return;
        if (is_taken(trial.pmu, trial.counter)) {
            case_skip(run, FIRMWARE_TAKES_IT);
            return;
        }
        trial_focus(&trial, trial.counter);
    }
    counters_freeze_in_smm(trial.pmu, true);
    counters_flush(trial.pmu);
    plan->function(&trial);
    rest(trial.pmu);
    retry_end_attempt(run);
}

void run_trials(struct run *run, struct grid *grid, trial_function *function)
{
    run_grid(run, grid, attempt, &(struct plan){grid, function});
}

void try_variants(struct run *run, const char *name, uint64_t counters, const char *const *names, uint64_t variants,
                  trial_function *function)
{
    struct grid grid = {.name = name};
    if (!counters || !variants)
        return;
    grid_counters(&grid, counters);
    if (names)
        grid_names(&grid, NULL, names, variants);
    run_trials(run, &grid, function);
}

void try_counters(struct run *run, const char *name, uint64_t counters, trial_function *function)
{
    try_variants(run, name, counters, NULL, 1, function);
}

void try_once(struct run *run, const char *name, trial_function *function)
{
    run_trials(run, &(struct grid){.name = name}, function);
}

uint64_t usable_counters(const struct pmu *pmu)
{
    uint64_t counters = 0;
    for_each_bit (counter, pmu->counters)
        if (steadiest_event(pmu, counter) != NO_EVENT)
            counters |= BIT(counter);
    return counters;
}

uint64_t exact_counters(const struct pmu *pmu)
{
    return event_counters(pmu, ARCH_INSTRUCTIONS) | event_counters(pmu, ARCH_BRANCHES);
}

uint64_t taken_counters(const struct pmu *pmu)
{
    uint64_t counters = 0;
    for_each_bit (counter, pmu->counters)
        if (is_taken(pmu, counter))
            counters |= BIT(counter);
    return counters;
}

/* A value from which a few events carry into a random bit, among those that a write can reach. */
static uint64_t just_before_carry(struct trial *trial)
{
    bool narrow = counter_value_msr(trial->pmu, trial->counter) == MSR_PMC(trial->counter);
    uint32_t width = narrow ? 32 : count_bits(counter_mask(trial->pmu, trial->counter));
    uint32_t choices = MAX(width, LOWEST_CARRY + 1) - LOWEST_CARRY;

    return BIT(LOWEST_CARRY + random_next(&trial->run->random) % choices) - EVENTS_TO_CARRY;
}

void trial_focus(struct trial *trial, uint32_t counter)
{
    trial->counter = trial->verdict->counter = counter;
    trial->start = just_before_carry(trial);
    trial_choose(trial, steadiest_event(trial->pmu, counter));
}

void trial_choose(struct trial *trial, enum arch_event event)
{
    trial->event = event;
    trial->select = EVTSEL_COUNTING | (event == NO_EVENT ? 0 : event_code(trial->pmu, event));
}

uint32_t trial_neighbour(const struct trial *trial, uint64_t counters)
{
    for_each_bit (counter, counters & ~BIT(trial->counter))
        if (!is_taken(trial->pmu, counter))
            return counter;
    return NO_COUNTER;
}

bool trial_wrapped(const struct trial *trial, uint64_t value)
{
    return value <= counter_mask(trial->pmu, trial->counter) >> 1;
}

void trial_retry(struct trial *trial, struct finding *finding)
{
    retry_if_disturbed(trial->run, finding, trial->pmu->kind == PMU_AMD ? AMD_RETRIES : RETRIES);
}

struct finding *trial_check_within(struct trial *trial, enum rule_id rule, const char *field, uint64_t low,
                                   uint64_t high, uint64_t actual)
{
    struct finding *finding = check_range(trial->verdict, rule, field, low, high, actual);
    if (is_excess(finding))
        trial_retry(trial, finding);
    return finding;
}
