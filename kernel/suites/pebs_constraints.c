/*
 * Events work on every counter that the table of constraints allows them. The core's precise events must give right
 * records there, and so must cycles and the slots counter where any event can. The offcore-response and front-end MSRs
 * must take their valid bits.
 *
 * No case puts an event where it cannot count, since nothing says what it does there. A healthy core may see no offcore
 * request or front-end stall in a short loop, so a count of 0 is a note. A hypervisor need not offer these MSRs.
 */
#include "kernel/suites/pebs_raw.h"
#include "kernel/suites/trial.h"
#include "kernel/workloads/memory.h"

#define PROBED_BITS 0x11 /* those that Linux tries before it trusts the MSR */
#define EXTRA_TURNS 32
#define SLOTS_EVENT 0x0400

enum {
    KIND_CYCLES = EVENT_KINDS,
    KIND_SLOTS,
    KIND_COUNT,
};

static void check_register(struct trial *trial)
{
    struct extra_register extra = extra_register_at(trial->pmu, (uint32_t)trial->variant);
    if (trial->pmu->guest && !event_prepare(trial->run, extra.event, LEAST_LATENCY))
        return;
    for_each_bit (bit, extra.valid) {
        uint64_t held = 0;
        if (msr_try_write(extra.msr, BIT(bit)) && msr_try_read(extra.msr, &held))
            check_equal(trial->verdict, BIT(bit) & PROBED_BITS ? EXTRA_MSR : EXTRA_HOLDS, extra.name, BIT(bit), held);
        else
            finding_because(check_broken(trial->verdict, EXTRA_MSR, extra.name, BIT(bit)), "that value raised #GP");
    }
    msr_try_write(extra.msr, 0);
}

static void count_with_register(struct trial *trial)
{
    struct extra_register extra = extra_register_at(trial->pmu, (uint32_t)trial->variant);
    if (!(allowed_counters(trial->pmu, extra.event) & BIT(trial->counter))) {
        case_drop(trial->run);
        return;
    }
    if (!event_prepare(trial->run, extra.event, LEAST_LATENCY))
        return;
    trial->select = extra.event | EVTSEL_COUNTING;
    uint64_t count = trial_count(trial, trial_window(trial, &workload_flushed_loads, EXTRA_TURNS, 0));
    check_range(trial->verdict, EXTRA_COUNTS, extra.name, 1, UINT32_MAX, count);
}

static void run_registers(struct run *run)
{
    const char *names[EXTRA_REGISTERS];
    uint64_t present = 0;
    for (uint32_t i = 0; i < EXTRA_REGISTERS; i++) {
        names[i] = extra_register_at(run->pmu, i).name;
        present |= extra_register_at(run->pmu, i).event ? BIT(i) : 0;
    }
    struct grid grid = {.name = "register"};
    grid_names(&grid, NULL, names, present);
    run_trials(run, &grid, check_register);
    try_variants(run, "extra", run->pmu->counters & GP_COUNTERS, names, present, count_with_register);
}

struct axes {
    const uint64_t *counter, *kind;
};

/* 0 if the counter cannot sample that kind of event. */
static uint16_t code_on(const struct pmu *pmu, uint32_t counter, uint32_t kind)
{
    uint16_t code;
    if (kind < EVENT_KINDS)
        code = pebs_event_kinds(pmu, counter) & BIT(kind) ? pmu->core->events[kind].code : 0;
    else if (kind == KIND_CYCLES)
        code = pebs_takes_any_event(pmu) && pmu->events & BIT(ARCH_CYCLES) ? CYCLES_EVENT : 0;
    else
        code = SLOTS_EVENT;
    return allowed_pebs_counters(pmu, code) & BIT(counter) ? code : 0;
}

static void sample(struct run *run, void *context)
{
    const struct axes *axes = context;
    uint16_t code = code_on(run->pmu, (uint32_t)*axes->counter, (uint32_t)*axes->kind);
    if (!code) {
        case_drop(run);
        return;
    }
    struct pebs_case test;
    pebs_raw_plan(run, &test, (uint32_t)*axes->counter, code, GROUP_GPR);
    pebs_raw_run(run, &test);
}

static void run_constraints(struct run *run)
{
    const char *names[KIND_COUNT] = {[KIND_CYCLES] = "cycles", [KIND_SLOTS] = "slots"};
    for (uint32_t kind = 0; kind < EVENT_KINDS; kind++)
        names[kind] = pebs_event_names[kind];
    run_registers(run);
    struct grid grid = {.name = "event"};
    struct axes axes = {.counter = grid_counters(&grid, run->pmu->pebs_counters)};
    axes.kind = grid_names(&grid, NULL, names, low_bits(KIND_COUNT));
    pebs_run_grid(run, &grid, sample, &axes);
}

SUITE(pebs_constraints) = {
    .name = "pebs.constraints",
    .summary = "Events on the counters that allow them, and their extra MSRs",
    .flags = SUITE_ONE_THREAD,
    .unmet = pebs_unmet,
    .run = run_constraints,
};
