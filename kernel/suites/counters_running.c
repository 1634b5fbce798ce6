/*
 * A write to a running counter takes effect: the counter goes on from the new value, and overflows when that wraps.
 *
 * A hypervisor backs a running counter with an event of the host's, and has to move both its count and its deadline.
 * The SDM asks software to stop a counter before writing it, so on bare metal these rules give notes.
 */
#include "kernel/suites/watch.h"

#define TURNS 100
/* The events between the write and the stop, with room for a hypervisor's entries */
#define TAIL 32

static struct window_write value_write(const struct trial *trial, uint64_t value)
{
    return (struct window_write){counter_value_msr(trial->pmu, trial->counter),
                                 value & counter_mask(trial->pmu, trial->counter)};
}

static void try_value(struct trial *trial)
{
    uint64_t value = random_next(&trial->run->random) % FAR_PERIOD;
    struct window *window = trial_window(trial, &workload_counted, TURNS, 0);

    window->stop[1] = window->stop[0];
    window->stop[0] = value_write(trial, value);
    trial_count(trial, window);
    trial_check_within(trial, CTR_RUNNING, "value", value, value + TAIL, counter_read(trial->pmu, trial->counter));
}

/* The write brings the wrap forward into the loop, or puts it off beyond the loop's end. */
static void try_deadline(struct trial *trial)
{
    bool sooner = trial->variant;
    uint64_t near = trial_short_period(trial);
    struct watch *watch = watch_begin(trial, 0);

    trial->select |= EVTSEL_INT;
    struct window *window =
        sooner ? watch_window(watch, &workload_restless, 0) : trial_window(trial, &workload_counted, TURNS, 0);
    window->start[1] = value_write(trial, -(sooner ? near : FAR_PERIOD));
    counter_write(trial->pmu, trial->counter, -(sooner ? FAR_PERIOD : near));
    window_run(window);
    if (sooner)
        watch_check_raised(watch, OVF_RUNNING, 1);
    else
        watch_check_silent(watch, OVF_RUNNING);
    if (counters_global(trial->pmu))
        trial_check_within(trial, OVF_RUNNING, "status", sooner, sooner,
                           counters_status(trial->pmu) >> trial->counter & 1);
}

static void run_running(struct run *run)
{
    static const char *const deadline_names[] = {"later", "sooner"};
    try_counters(run, "value", exact_counters(run->pmu), try_value);
    try_variants(run, "deadline", exact_counters(run->pmu), deadline_names, BITS(1, 0), try_deadline);
}

SUITE(counters_running) = {
    .name = "counters.running",
    .summary = "writes to a running counter move its count and its overflow",
    .unmet = needs_exact_event,
    .run = run_running,
};
