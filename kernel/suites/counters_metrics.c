/*
 * PERF_METRICS splits the slots of fixed counter 3 into fractions of 255.
 *
 * Both registers are zeroed and started with one write, as the SDM asks. What the fractions are is up to the core, so
 * their sum and their nesting give notes. The register must fill, and it must empty when it is set to clear on a read.
 */
#include "kernel/suites/trial.h"

#define WHOLE    255
#define ROUNDING 4

static uint64_t fraction(uint64_t metrics, uint32_t index)
{
    return metrics >> 8 * index & 0xff;
}

static void gather(struct trial *trial, uint64_t control_bits)
{
    struct window *window = trial_window(trial, &workload_restless, RESTLESS_TURNS, 0);
    msr_set(MSR_FIXED_CTR_CTRL, counter_control(trial->counter, trial->select) | control_bits);
    counter_write(trial->pmu, trial->counter, 0);
    msr_write(MSR_PERF_METRICS, 0);
    window->start[0].value |= GLOBAL_METRICS;
    window_run(window);
}

static uint64_t read_by_rdpmc(struct trial *trial)
{
    uint64_t metrics = 0;
    check_equal(trial->verdict, MET_LIVE, "rdpmc_faults", 0, !rdpmc_safe(RDPMC_METRICS, &metrics));
    return metrics;
}

static void try_fractions(struct trial *trial)
{
    gather(trial, 0);
    uint64_t metrics = msr_read(MSR_PERF_METRICS), sum = 0;
    check_equal(trial->verdict, MET_LIVE, "fills", 1, metrics != 0);
    check_equal(trial->verdict, MET_LIVE, "rdpmc", metrics, read_by_rdpmc(trial));
    for (uint32_t i = 0; i < 4; i++) {
        sum += fraction(metrics, i);
        check_range(trial->verdict, MET_SUM, "level_2", 0, fraction(metrics, i) + 1, fraction(metrics, 4 + i));
    }
    check_range(trial->verdict, MET_SUM, "level_1_sum", WHOLE - ROUNDING, WHOLE + ROUNDING, sum);

    counter_write(trial->pmu, trial->counter, 0);
    msr_write(MSR_PERF_METRICS, 0);
    check_equal(trial->verdict, ENUM_MSR, "metrics", 0, msr_read(MSR_PERF_METRICS));
    case_covered(trial->run, FEATURE_METRICS);
}

static void try_clear_on_read(struct trial *trial)
{
    gather(trial, FIXED_METRICS_CLEAR);
    check_equal(trial->verdict, MET_LIVE, "fills", 1, read_by_rdpmc(trial) != 0);
    check_equal(trial->verdict, MET_CLEAR, "slots", 0, counter_read(trial->pmu, trial->counter));
    check_equal(trial->verdict, MET_CLEAR, "metrics", 0, msr_read(MSR_PERF_METRICS));
}

static const char *unmet(const struct pmu *pmu, const struct options *options)
{
    return pmu->kind == PMU_NONE || pmu->metrics ? needs_counters(pmu, options) : "no PERF_METRICS";
}

static void run_metrics(struct run *run)
{
    try_counters(run, "fractions", BIT(FIXED(3)), try_fractions);
    if (run->pmu->capabilities & CAP_METRICS_CLEAR)
        try_counters(run, "clear-on-read", BIT(FIXED(3)), try_clear_on_read);
}

SUITE(counters_metrics) = {
    .name = "counters.metrics",
    .summary = "the top-down metrics beside fixed counter 3",
    .unmet = unmet,
    .run = run_metrics,
};
