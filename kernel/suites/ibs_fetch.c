/*
 * Fetch samples lie in the code that runs, and their physical address is the translation of their linear one.
 *
 * Shots fall into a loop of short jumps over two pages, with and without randomised periods. It also runs in an alias
 * in the upper half, where the two addresses differ.
 *
 * Fetches run ahead and down wrong paths, so a sample outside the loop is only counted.
 */
#include "kernel/suites/ibs_probe.h"

struct axes {
    const uint64_t *random, *upper;
};

static void attempt(struct probe *probe, const void *context)
{
    const struct axes *axes = context;
    const uint32_t *seen = probe->seen.count;
    probe->setting.random = *axes->random;
    probe->upper_code = *axes->upper;
    probe->list_groups = true;
    while (seen[SEEN_IN_LOOP] < IBS_QUORUM && probe_aim(probe))
        continue;
}

static const char *unmet(const struct pmu *pmu, const struct options *options)
{
    (void)options;
    return ibs_lacking(pmu, IBS_CAP_FETCH, "CPUID does not offer fetch sampling");
}

static void run_suite(struct run *run)
{
    static const char *const periods[] = {"fixed", "random"}, *const places[] = {"kernel", "upper"};
    struct grid grid = {0};
    struct axes axes = {.random = grid_names(&grid, NULL, periods, BITS(1, 0))};
    axes.upper = grid_names(&grid, NULL, places, BITS(1, 0));
    probe_grid(run, &grid, IBS_FETCH, attempt, &axes);
}

SUITE(ibs_fetch) = {
    .name = "ibs.fetch",
    .summary = "fetch samples hold the linear and physical address of running code",
    .unmet = unmet,
    .run = run_suite,
};
