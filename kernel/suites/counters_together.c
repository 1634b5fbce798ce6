/*
 * All counters run at once, over a loop long enough to show a counter that loses one event in 100,000.
 *
 * The general counters count instructions in one case and branches in another, and the fixed ones their own events.
 * A guest's host may keep one counter for itself, as Linux does for its NMI watchdog. Exactly one counter that stands
 * still in a guest is therefore a known limit. The other suites test that counter alone.
 */
#include "kernel/suites/trial.h"

#define MOST_TURNS 100000000

struct team {
    uint64_t counters, selects[COUNTER_SLOTS], starts[COUNTER_SLOTS];
    enum arch_event events[COUNTER_SLOTS];
    struct counts counts[COUNTER_SLOTS];
};

static void form_team(struct trial *trial, struct team *team, enum arch_event event)
{
    team->counters = usable_counters(trial->pmu) & ~taken_counters(trial->pmu);
    for_each_bit (counter, team->counters) {
        trial_focus(trial, counter);
        if (event_counters(trial->pmu, event) & BIT(counter))
            trial_choose(trial, event);
        team->selects[counter] = trial->select;
        team->starts[counter] = trial->start;
        team->events[counter] = trial->event;
    }
}

static void record(struct counts *counts, uint32_t run, uint64_t count, uint64_t events)
{
    if (run < BRIEF_RUNS) {
        counts->brief[run] = count;
        counts->brief_events = events;
    } else {
        counts->longer = count;
        counts->longer_events = events;
    }
}

static void count_all(struct trial *trial, struct team *team, uint32_t run, uint64_t turns)
{
    const struct pmu *pmu = trial->pmu;
    struct window *window = window_open(trial->run, &workload_branchy, turns, 0);

    for_each_bit (counter, team->counters) {
        counter_write(pmu, counter, team->starts[counter]);
        team->starts[counter] = counter_read(pmu, counter);
    }
    trial_run_together(trial, window, team->counters, team->selects);
    for_each_bit (counter, team->counters) {
        uint64_t count = (counter_read(pmu, counter) - team->starts[counter]) & counter_mask(pmu, counter);
        record(&team->counts[counter], run, count, scene_count(&window->scene, event_kind(team->events[counter])));
    }
}

/*
 * A counter that the host could not give KVM still counts what KVM emulates. Without a global control it also runs
 * while the others start and stop, with any VM entries there. So an exact count has to grow by 1% of the loop's events.
 * A loop that the front end keeps up with and predicts need not move the counters of those two losses.
 */
static bool stands_still(enum arch_event event, const struct counts *counts)
{
    if (is_exact(event))
        return 100 * counts_difference(counts) < counts->longer_events - counts->brief_events;
    return !counts->longer && event != ARCH_BAD_SPECULATION && event != ARCH_FRONTEND_BOUND;
}

static uint64_t still_counters(const struct team *team)
{
    uint64_t still = 0;
    for_each_bit (counter, team->counters)
        if (stands_still(team->events[counter], &team->counts[counter]))
            still |= BIT(counter);
    return still;
}

static void count_together(struct trial *trial, enum arch_event event)
{
    struct team team = {0};
    if (trial->variant < 2 || trial->variant > MOST_TURNS) {
        case_skip(trial->run, "the number of turns must be from 2 to 100000000");
        return;
    }
    form_team(trial, &team, event);
    for (uint32_t run = 0; run <= BRIEF_RUNS; run++)
        count_all(trial, &team, run, run < BRIEF_RUNS ? 1 : trial->variant);

    uint64_t still = still_counters(&team);
    for_each_bit (counter, team.counters) {
        trial->verdict->counter = counter;
        struct finding *finding = check_equal(trial->verdict, CTR_TOGETHER, "advances", 1, !(still & BIT(counter)));
        finding_tolerate(trial->verdict, finding, TOLERANCE_HOST_KEEPS_COUNTER, count_bits(still));
        if (!finding && is_exact(team.events[counter]))
            trial_retry(trial, counts_judge(trial->verdict, CTR_DELTA, team.events[counter], &team.counts[counter]));
    }
}

static void try_instructions(struct trial *trial)
{
    count_together(trial, ARCH_INSTRUCTIONS);
}

static void try_branches(struct trial *trial)
{
    count_together(trial, ARCH_BRANCHES);
}

static void try_turns(struct run *run, enum arch_event event, const uint64_t *turns, trial_function *function)
{
    struct grid grid = {.name = event_names[event]};
    grid_numbers(&grid, "turns", AXIS_DECIMAL, &turns[run->options->level], 1);
    if (event_counters(run->pmu, event))
        run_trials(run, &grid, function);
}

/* A turn has 15 instructions, of which 13 are branches. The lengths are for quick, standard and full. */
static void run_together(struct run *run)
{
    try_turns(run, ARCH_INSTRUCTIONS, (const uint64_t[]){800, 6700, 70000}, try_instructions);
    try_turns(run, ARCH_BRANCHES, (const uint64_t[]){800, 7700, 70000}, try_branches);
}

SUITE(counters_together) = {
    .name = "counters.together",
    .summary = "all counters at once, exact over a long loop",
    .unmet = needs_exact_event,
    .run = run_together,
};
