/*
 * Two suites, between which a PMU that the runner has reset gets enabled, as by an RSM with FREEZE_WHILE_SMM. For an
 * Intel machine with two cores. The CPUs take turns in the first suite, and each enables the PMU of the other.
 */
#include "kernel/pmu/counters.h"
#include "kernel/suite.h"

static void enable_counter(void *)
{
    wrmsr(MSR_GLOBAL_CTRL, BIT(0));
}

static void enable_peer(struct run *run, void *)
{
    struct cpu *peer = run_peer(run);
    if (check_equal(&run->verdict, SELF_TRAP, "has_peer", 1, peer != nullptr))
        return;
    cpu_post(peer, enable_counter, nullptr);
    while (cpu_busy(peer))
        cpu_doze();
}

static void check_disabled(struct run *run, void *)
{
    check_equal(&run->verdict, SELF_TRAP, "global_ctrl", 0, msr_read(MSR_GLOBAL_CTRL));
}

static void run_first(struct run *run)
{
    run_grid(run, &(struct grid){}, enable_peer, nullptr);
}

static void run_second(struct run *run)
{
    run_grid(run, &(struct grid){}, check_disabled, nullptr);
}

SUITE(gap_first) = {.name = "gap.first", .summary = "Enables an idle PMU", .flags = SUITE_NEEDS_PEER, .run = run_first};
SUITE(gap_second) = {.name = "gap.second", .summary = "Expects a reset PMU", .run = run_second};
