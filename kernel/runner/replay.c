/* Runs the first case of a group of failures alone, to learn which options repeat it. Replays are not counted. */
#include "kernel/runner/worker.h"

constexpr uint32_t MIN_REPLAYS = 2;
constexpr uint32_t MAX_REPLAYS = 16;
constexpr uint64_t REPLAY_BUDGET_US = 1'000'000;

/* Counts of cycles and mispredictions vary a little from run to run, so a quarter more or less is the same. */
static bool has_same_deviation(const struct finding *replayed, const struct finding *first)
{
    const uint64_t deviation = first->actual - first->low, change = replayed->actual - replayed->low - deviation;
    return replayed->actual == first->actual || MIN(change, -change) <= MIN(deviation, -deviation) / 4;
}

void worker_replay_group(void *argument)
{
    struct worker *worker = argument;
    struct group *group = worker->replayed_group;
    const struct options *run_options = worker->run.options;
    struct options options = *run_options;
    memcpy(options.case_id, group->id, sizeof(group->id));
    worker->run.options = &options;
    worker->where.loop = group->loop;

    struct replays replays = {};
    for (const uint64_t start_us = time_us(); replays.total < MAX_REPLAYS; replays.total++) {
        if (replays.total >= MIN_REPLAYS && time_us() - start_us > REPLAY_BUDGET_US)
            break;
        worker->disturbances = (struct disturbance_history){};
        worker_run_suite(worker);
        if (worker->lost)
            return;
        const struct group *repeated = tally_find_group(&worker->tally, &group->finding, group->grid);
        replays.failed += repeated != nullptr;
        replays.identical += repeated && has_same_deviation(&repeated->finding, &group->finding);
        tally_clear(&worker->tally);
    }
    group->replays = replays;
    worker->run.options = run_options;
    worker->replayed_group = nullptr;
}
