/*
 * With recording off, the LBR entries keep their contents. A profiler relies on this between the freeze at a PMI and
 * its reads, and a kernel when it restores a task's call stack.
 *
 * The CPU halts between the writes and the reads, so that a hypervisor schedules its thread out. HLT enters C1, and
 * only deeper C-states may clear the LBRs.
 */
#include "kernel/apic.h"
#include "kernel/msr.h"
#include "kernel/pmu/lbr.h"
#include "kernel/suite.h"
#include "lib/msr.h"

/* The smallest depth of architectural LBRs */
constexpr uint32_t ENTRY_COUNT = 8;
constexpr uint32_t HALT_COUNT = 3;

/* The legacy formats 5 and 7 have 32 entries with plain addresses. */
static const char *get_unmet_reason(const struct pmu *pmu, const struct options *)
{
    uint64_t format = pmu->capabilities & CAP_LBR_FORMAT;
    return pmu->arch_lbr || format == 5 || format == 7 ? nullptr : "no architectural LBRs, and none of format 5 or 7";
}

static void check_address(struct run *run, const char *field, uint64_t expected, uint64_t actual)
{
    struct finding *finding = check_equal(&run->verdict, LBR_HOLDS, field, expected, actual);
    if (!actual)
        finding_tolerate(&run->verdict, finding, TOLERANCE_KVM_DROPS_LBRS, 0);
}

static void test_halt(struct run *run, void *)
{
    const struct pmu *pmu = run->pmu;
    struct lbr_entry expected[ENTRY_COUNT], actual[ENTRY_COUNT];
    uint64_t value;
    if (pmu->guest && !msr_try_read(pmu->arch_lbr ? MSR_ARCH_LBR_FROM(0) : MSR_LBR_TOS, &value)) {
        case_skip(run, "the hypervisor does not offer the LBR MSRs");
        return;
    }
    msr_set(lbr_control_msr(pmu), 0);
    lbr_fill(pmu, ENTRY_COUNT, &run->random, expected);
    for (uint32_t i = 0; i < HALT_COUNT; i++)
        apic_nap();
    lbr_read(pmu, ENTRY_COUNT, actual);
    for (uint32_t age = 0; age < ENTRY_COUNT && !run->verdict.count; age++) {
        check_address(run, "from_ip", expected[age].from, actual[age].from);
        check_address(run, "to_ip", expected[age].to, actual[age].to);
    }
}

static void run_retention(struct run *run)
{
    run_grid(run, &(struct grid){.name = "halt"}, test_halt, nullptr);
}

SUITE(lbr_retention) = {
    .name = "lbr.retention",
    .summary = "the LBR entries keep their contents while recording is off",
    .unmet = get_unmet_reason,
    .run = run_retention,
};
