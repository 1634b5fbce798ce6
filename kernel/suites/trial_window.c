/* Running a trial's counters over a workload, and measuring what they count. */
#include "kernel/suites/trial.h"

/* Above the 32 that Linux keeps to on Nehalem and Haswell */
#define EXACT_PERIOD 40

struct window_write control_write(const struct trial *trial, uint64_t select)
{
    return (struct window_write){counter_control_msr(trial->pmu, trial->counter),
                                 counter_control(trial->counter, select)};
}

struct window_write global_write(const struct trial *trial, uint64_t counters)
{
    return (struct window_write){counters_global_msr(trial->pmu), counters};
}

uint64_t *window_slot(const struct window *window, uint32_t slot)
{
    return (uint64_t *)window->scene.initial.gpr[RSI] + slot;
}

struct window *trial_window(struct trial *trial, const struct workload *workload, uint64_t turns, uint32_t flags)
{
    struct window *window = window_open(trial->run, workload, turns, flags);
    *window_slot(window, SLOT_QUIT) = 0;
    if (counters_global(trial->pmu)) {
        struct window_write control = control_write(trial, trial->select);
        msr_set(control.index, control.value);
        window->start[0] = global_write(trial, BIT(trial->counter));
        window->stop[0] = global_write(trial, 0);
    } else {
        window->start[0] = control_write(trial, trial->select);
        window->stop[0] = control_write(trial, 0);
    }
    return window;
}

void trial_run_together(struct trial *trial, struct window *window, uint64_t counters,
                        const uint64_t selects[COUNTER_SLOTS])
{
    const struct pmu *pmu = trial->pmu;
    *window_slot(window, SLOT_QUIT) = 0;
    if (counters_global(pmu)) {
        counters_program(pmu, selects);
        window->start[0] = global_write(trial, counters);
        window->stop[0] = global_write(trial, 0);
        window_run(window);
        return;
    }
    /* Untraced, since the counters would count the tracing. */
    for_each_bit (counter, counters)
        wrmsr(counter_control_msr(pmu, counter), selects[counter]);
    window_run(window);
    for_each_bit (counter, counters)
        wrmsr(counter_control_msr(pmu, counter), 0);
}

uint64_t trial_count(struct trial *trial, struct window *window)
{
    counter_write(trial->pmu, trial->counter, trial->start);
    uint64_t start = counter_read(trial->pmu, trial->counter);
    window_run(window);
    return (counter_read(trial->pmu, trial->counter) - start) & counter_mask(trial->pmu, trial->counter);
}

/* workload_msr needs a counter that is not the trial's. The other workloads take any value in these registers. */
static struct window *measuring_window(struct trial *trial, const struct workload *workload, uint64_t turns,
                                       uint32_t flags)
{
    struct window *window = trial_window(trial, workload, turns, flags);
    if (workload == &workload_msr) {
        uint32_t idle = trial_neighbour(trial, trial->pmu->counters);
        counter_write(trial->pmu, idle, 0);
        window->scene.initial.gpr[RBX] = counter_value_msr(trial->pmu, idle);
        window->scene.initial.gpr[RBP] = counter_rdpmc_index(idle);
    }
    return window;
}

struct counts trial_measure(struct trial *trial, const struct workload *workload, uint64_t turns, uint32_t flags,
                            uint32_t kind)
{
    struct counts counts;
    struct window *window = measuring_window(trial, workload, 1, flags);
    counts.brief[0] = trial_count(trial, window);
    counts.brief[1] = trial_count(trial, window);
    counts.brief_events = scene_count(&window->scene, kind);
    counts.microcoded = (turns - 1) * workload_count(workload, IS_MICROCODED);
    window = measuring_window(trial, workload, turns, flags);
    counts.longer = trial_count(trial, window);
    counts.longer_events = scene_count(&window->scene, kind);
    return counts;
}

uint32_t event_kind(enum arch_event event)
{
    return event == ARCH_BRANCHES ? IS_BRANCH : 0;
}

void trial_check_exact(struct trial *trial, enum rule_id rule, const struct workload *workload, uint64_t turns,
                       uint32_t flags)
{
    struct counts counts = trial_measure(trial, workload, turns, flags, event_kind(trial->event));
    trial_retry(trial, counts_judge(trial->verdict, rule, trial->event, &counts));
    case_covered(trial->run, is_fixed(trial->counter) ? FEATURE_FIXED : FEATURE_COUNTERS);
}

uint64_t trial_short_period(const struct trial *trial)
{
    return is_exact(trial->event) ? EXACT_PERIOD : SHORTEST_PERIOD;
}

void trial_wrap_together(struct trial *trial, uint64_t counters, uint64_t bits)
{
    uint64_t selects[COUNTER_SLOTS] = {0};
    for_each_bit (counter, counters) {
        trial_focus(trial, counter);
        selects[counter] = trial->select | bits;
        counter_write(trial->pmu, counter, -trial_short_period(trial));
    }
    trial_run_together(trial, window_open(trial->run, &workload_restless, RESTLESS_TURNS, 0), counters, selects);
}
