/*
 * The PMU as the firmware left it, and CPUID's agreement with itself. This runs before anything is written.
 *
 * Firmware may have used the PMU, so nothing here about its state can fail: a counter that is enabled, or a global
 * control that differs from its reset value, is a note. The later suites take such a counter over and test it.
 */
#include "kernel/suites/trial.h"
#include "lib/msr.h"

/* With `loops=`, later rounds would find what the first one left. */
static bool is_first_look(struct run *run)
{
    static const char key;
    bool *looked = run_memory(run, &key, sizeof(*looked)), first = !*looked;
    *looked = true;
    return first;
}

static void check_state(struct run *run, void *context)
{
    const struct pmu *pmu = run->pmu;
    uint64_t general = pmu->common_counters & GP_COUNTERS, force_abort;

    (void)context;
    if (!is_first_look(run)) {
        case_drop(run);
        return;
    }
    if (counters_global(pmu))
        check_equal(&run->verdict, ENTRY_GLOBAL, "global_ctrl", general, msr_read(counters_global_msr(pmu)) & general);
    for_each_bit (counter, pmu->counters) {
        run->verdict.counter = counter;
        finding_because(check_equal(&run->verdict, ENTRY_IDLE, "enabled", 0, counter_is_enabled(pmu, counter)),
                        "the firmware was using this counter; it is reset and tested");
    }
    if (pmu->tsx_takes_counter && msr_try_read(MSR_TSX_FORCE_ABORT, &force_abort)) {
        run->verdict.counter = TSX_COUNTER;
        check_equal(&run->verdict, CTR_OWNED, "tsx_force_abort", 1, force_abort & TSX_FORCE_ABORT);
    }
}

static void check_enumeration(struct run *run, void *context)
{
    const struct pmu *pmu = run->pmu;
    struct cpuid pebs = profile_cpuid(&pmu->profile, 0x23, 5);
    uint64_t sampling = pebs.eax | pebs.ebx | (uint64_t)(pebs.ecx | pebs.edx) << FIXED(0);

    (void)context;
    check_equal(&run->verdict, ENUM_SUBSET, "stray_counters", 0, pmu->common_counters & ~pmu->counters);
    if (pmu->pebs == PEBS_ARCH)
        check_equal(&run->verdict, ENUM_PEBS, "stray_counters", 0, sampling & ~pmu->counters);
}

/* Without this, a guest that has lost a feature would skip its suites and pass. */
static void test_offered(struct run *run, void *context)
{
    const struct pmu *pmu = run->pmu;
    enum host_feature feature = **(const uint64_t **)context;
    const bool is_enumerated[HOST_FEATURE_TOTAL] = {
        [HOST_FEATURE_PEBS] = pmu->pebs != PEBS_NONE,
        [HOST_FEATURE_LBR] = pmu->arch_lbr || pmu->capabilities & CAP_LBR_FORMAT,
        [HOST_FEATURE_PERFMON_V2] = pmu->kind == PMU_AMD && counters_global(pmu),
    };
    struct finding *finding =
        check_equal(&run->verdict, OFFERED, host_feature_names[feature], 1, is_enumerated[feature]);
    if (feature == HOST_FEATURE_PEBS)
        finding_because(finding, pmu->no_pebs);
}

static void run_entry(struct run *run)
{
    struct grid grid = {.name = "offered"};
    const uint64_t *feature = grid_names(&grid, nullptr, host_feature_names, run->options->offered);
    run_grid(run, &grid, test_offered, &feature);
    run_grid(run, &(struct grid){.name = "state"}, check_state, NULL);
    if (run->pmu->kind == PMU_INTEL && profile_cpuid(&run->pmu->profile, 0x23, 0).eax & BIT(1))
        run_grid(run, &(struct grid){.name = "cpuid"}, check_enumeration, NULL);
}

SUITE(counters_entry) = {
    .name = "counters.entry",
    .summary = "the state that the firmware left, and CPUID's agreement with itself",
    .flags = SUITE_ENTRY_STATE,
    .unmet = needs_counters,
    .run = run_entry,
};
