/*
 * An op sample describes the instruction that it names: branch flags and target, load or store, addresses and width.
 *
 * Shots fall at random places of a loop with every kind of near branch and every width of MOV, at both CPLs and in both
 * halves of the address space. The loop's table says what each sample must hold.
 *
 * Fields that an op does not use keep old values, so each is read only behind its valid flag. Some instructions may
 * never be sampled; the `covered` line says what was seen.
 */
#include "kernel/suites/ibs_probe.h"

enum place {
    KERNEL,
    USER,
    UPPER,
};

struct axes {
    const uint64_t *count_ops, *place;
};

/* Counting cycles favours the ops after a stall, so only counting ops can be expected to reach every kind. */
static bool is_enough(const struct probe *probe)
{
    const uint32_t *seen = probe->seen.count;
    bool every_kind = MIN(MIN(seen[SEEN_AT_LOAD], seen[SEEN_AT_STORE]), seen[SEEN_AT_BRANCH]) >= IBS_QUORUM;
    return seen[SEEN_IN_LOOP] >= (probe->setting.count_ops && !every_kind ? 12 : 2) * IBS_QUORUM;
}

static void attempt(struct probe *probe, const void *context)
{
    const struct axes *axes = context;
    probe->setting.count_ops = *axes->count_ops;
    probe->window_flags = *axes->place == USER ? WINDOW_USER : *axes->place == UPPER ? WINDOW_UPPER_HALF : 0;
    probe->upper_code = *axes->place == UPPER;
    probe->list_groups = true;
    while (!is_enough(probe) && probe_aim(probe))
        continue;
}

static void run_suite(struct run *run)
{
    static const char *const places[] = {[KERNEL] = "kernel", [USER] = "user", [UPPER] = "upper"};
    struct grid grid = {0};
    struct axes axes = {.count_ops = grid_count_modes(&grid, run->pmu)};
    axes.place = grid_names(&grid, NULL, places, low_bits(COUNT_OF(places)));
    probe_grid(run, &grid, IBS_OP, attempt, &axes);
}

SUITE(ibs_op) = {
    .name = "ibs.op",
    .summary = "op samples hold the instruction's address, branch, operand and width",
    .unmet = ibs_op_unmet,
    .run = run_suite,
};
