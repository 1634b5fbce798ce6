#include "lib/run/rerun.h"

/* A rerun is long enough for this many failures on average. It then has none with a probability of e^-8. */
constexpr uint64_t EXPECTED_FAILURES = 8;

/* Returns the loops that a rerun needs if `failures` came in `loops`. */
static uint64_t get_loops_for_rate(uint64_t failures, uint64_t loops)
{
    return MIN((EXPECTED_FAILURES * loops + failures - 1) / failures, LOOPS_LIMIT);
}

/*
 * A PMU reset does not undo every kind of wrong state. So a replay shows that a case is enough only if it gives the
 * same values, and if no earlier case had failed.
 */
struct rerun rerun_choose(const struct group *group, const struct options *options)
{
    const struct replays *replays = &group->replays;
    const bool always_fails = replays->failed == replays->total && !group->finding.over_rate;
    struct rerun rerun = {.needs_preceding = group->follows_failure, .seed = options->seed + group->loop, .loops = 1};
    if (group->finding.over_rate) {
        rerun.condition = "fails only at the rate that it has over the whole suite";
        rerun.needs_preceding = true;
    } else if (replays->identical == replays->total) {
        rerun.condition = group->follows_failure ? "may need the state that an earlier failure left" : nullptr;
    } else if (always_fails) {
        rerun.condition = "may need the cases before it";
        rerun.needs_preceding = true;
    } else if (replays->failed >= 2) {
        rerun.condition = "comes at a rate";
        rerun.loops = get_loops_for_rate(replays->failed, replays->total);
    } else {
        rerun.condition = "needs the cases before it, or is rare";
        rerun.needs_preceding = rerun.needs_all_cpus = true;
    }
    if (rerun.needs_preceding) {
        const uint64_t cpu_loops = options->loops * cpu_set_count(&group->cpus);
        rerun.seed = options->seed;
        rerun.loops = MAX(group->loop + 1, always_fails ? 1 : get_loops_for_rate(group->cases, cpu_loops));
    }
    return rerun;
}

struct rerun rerun_choose_provisional(const struct group *group, const struct options *options)
{
    return (struct rerun){"not yet replayed", .needs_preceding = true, .needs_all_cpus = true, .seed = options->seed,
                          .loops = get_loops_for_rate(1, group->loop + 1)};
}

void rerun_format(const struct rerun *rerun, const struct group *group, const struct options *options,
                  struct text *text)
{
    /* Under `case=` alone, the preceding cases are those that it selects. */
    const bool keeps_case = rerun->needs_preceding && options->case_id[0] && !options->preceding;
    text_add(text, "case=%s seed=%lu", keeps_case ? options->case_id : group->id, rerun->seed);
    if (rerun->needs_all_cpus)
        text_add(text, " cpus=%s", options->cpus);
    else
        text_add(text, " cpus=%u", group->cpu);
    options_describe_judging(options, text);
    if (rerun->loops > 1 || options->loops > 1)
        text_add(text, " loops=%lu", rerun->loops);
    if (rerun->needs_preceding && !keeps_case)
        text_add(text, " preceding=on");
    if (rerun->needs_preceding && options->suite[0])
        text_add(text, " suite=%s", options->suite);
}
