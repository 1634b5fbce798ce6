/*
 * A unit holds its sample until it is re-armed, samples again when it is, and stays quiet when it is stopped. Its
 * interrupt works as an NMI and as a vector, for both units at once, and finds the sample after a HLT.
 *
 * Each case is one such sequence on one unit, with periods so short that a loop spans many.
 *
 * One interrupt may follow a stop, and may find no sample. The sampler allows for one for each stop.
 */
#include "kernel/suites/ibs_probe.h"

#define QUIET_PERIODS  8U
#define REARMS         8U
#define REARM_DISTANCE 256U
#define REARM_LIMIT_US 2000U
#define RELOAD_TRIES   8U
#define NEVER          UINT32_MAX /* capabilities that no part has */

static void release(struct probe *probe)
{
    probe->channel->hold = false;
    sampler_route(&probe->sampler, LVT_NMI);
}

static void attempt_hold(struct probe *probe)
{
    struct run *run = probe->run;
    const struct ibs_unit_facts *unit = &ibs_units[probe->setting.unit];
    probe->channel->hold = true;
    bool sampled = probe_persist(probe);
    probe_expect(probe, IBS_FIRE, true, sampled);
    /* Without its interrupt the sample was polled, which stops the unit. */
    if (probe->result != IBS_SAMPLED || probe->spoilt)
        return;

    struct ibs_sample later = {0};
    window_run(window_open(run, &workload_ibs_hot, QUIET_PERIODS * probe->setting.period, 0));
    bool held = ibs_read(run->pmu, probe->setting.unit, &later);
    if (!check_equal(&run->verdict, IBS_HOLD, ibs_field_name(unit->valid), true, held))
        check_equal(&run->verdict, IBS_HOLD, ibs_field_name(unit->address),
                    ibs_get(&probe->channel->sample, unit->address), ibs_get(&later, unit->address));
    if (probe->setting.unit == IBS_FETCH)
        ibs_stop(run->pmu, IBS_FETCH);
    release(probe);
    probe_expect(probe, IBS_HOLD, true, probe_persist(probe));
}

/* The handler re-arms the unit as Linux does, and never touches the LVT entry. */
static void attempt_rearm(struct probe *probe)
{
    probe->setting.period = probe->setting.unit == IBS_OP ? REARM_DISTANCE : REARM_DISTANCE / 8;
    probe->channel->rearms = REARMS;
    probe_start(probe, (REARMS + 1) * IBS_PATIENCE * probe->setting.period);
    ibs_wait(&probe->channel->finished, REARM_LIMIT_US);
    probe_finish(probe);
    /* A lost interrupt ends the chain, and has its own finding. */
    if (!probe->spoilt && probe->result != IBS_NO_INTERRUPT)
        check_equal(&probe->run->verdict, IBS_FIRE, "samples", REARMS + 1, probe->channel->samples);
}

/* The write that clears the valid bit leaves the unit enabled, and sets the count back to 0. */
static void attempt_reload(struct probe *probe)
{
    bool early = true;
    probe->setting.period = IBS_LONG_PERIOD;
    uint32_t tries = 0;
    for (; tries < RELOAD_TRIES && early; tries++) {
        probe->channel->hold = true;
        if (!probe_expire(probe)) {
            case_skip(probe->run, "a preloaded count gave no sample");
            return;
        }
        release(probe);
        probe->setting.count = 0;
        early = probe_shoot(probe, IBS_SHORT_LOOP);
    }
    finding_because(
        check_equal(&probe->run->verdict, IBS_RELOAD, ibs_units[probe->setting.unit].start_field, false, early),
        "the next sample came at once");
    if (!early)
        probe_check_discarded(probe, tries - 1);
}

static void attempt_stop(struct probe *probe)
{
    uint32_t shortest = probe->setting.period;
    probe->setting.period = IBS_LONG_PERIOD;
    probe_shoot(probe, IBS_SHORT_LOOP);
    ibs_drain();
    probe->setting.period = shortest;
    probe->setting.off = true;
    probe_expect(probe, IBS_OFF, false, probe_shoot(probe, QUIET_PERIODS * shortest));
}

static void attempt_disable(struct probe *probe)
{
    probe->setting.disabled = true;
    probe_expect(probe, IBS_CTL2, false, probe_shoot(probe, QUIET_PERIODS * probe->setting.period));
    probe->setting.disabled = false;
    probe_expect(probe, IBS_CTL2, true, probe_persist(probe));
}

/*
 * A vector stays pending while interrupts are off, so the HLT is sure to come between the sample and its interrupt.
 * Where a HLT would stop the timer there is none, and the interrupt comes once it is let in.
 */
static void attempt_halt(struct probe *probe)
{
    struct verdict *verdict = &probe->run->verdict;
    enum ibs_unit unit = probe->setting.unit;
    struct ibs_sample before = {0};
    sampler_route(&probe->sampler, VECTOR_PMI);
    probe_start(probe, IBS_PATIENCE * probe->setting.period);
    bool sampled = ibs_read(probe->run->pmu, unit, &before);
    cpu_doze();
    interrupts_on();
    enum ibs_result result = sampler_collect(&probe->sampler, unit);
    ibs_drain();
    interrupts_off();

    probe_expect(probe, IBS_FIRE, true, sampled);
    if (!sampled || finding_because(check_equal(verdict, IBS_HOLD, "after-halt", true, result != IBS_NO_SAMPLE),
                                    "the valid bit was set before the HLT and clear after it"))
        return;
    probe_check_interrupt(probe, result);
    check_equal(verdict, IBS_HOLD, "address-after-halt", ibs_get(&before, ibs_units[unit].address),
                ibs_get(&probe->channel->sample, ibs_units[unit].address));
}

static void attempt_both(struct probe *probe)
{
    const struct ibs_setting fetch = {.unit = IBS_FETCH, .period = 2 * IBS_PERIOD_STEP};
    probe->before = (struct window_write){IBS_MSR(IBS_FETCH_CTL), sampler_arm(&probe->sampler, &fetch)};
    bool sampled = probe_persist(probe);
    enum ibs_result fetched = sampler_collect(&probe->sampler, IBS_FETCH);
    probe_expect(probe, IBS_FIRE, true, sampled);
    check_equal(&probe->run->verdict, IBS_FIRE, "fetch-sampled", true, fetched == IBS_SAMPLED);
}

static const struct sequence {
    const char *name;
    void (*attempt)(struct probe *probe);
    uint32_t needs[IBS_UNITS];
} sequences[] = {
    {"hold", attempt_hold, {0}},
    {"rearm", attempt_rearm, {0}},
    {"reload", attempt_reload, {[IBS_OP] = IBS_CAP_WRITE_COUNT}},
    {"stop", attempt_stop, {0}},
    {"disable", attempt_disable, {IBS_CAP_DISABLE, IBS_CAP_DISABLE}},
    {"halt", attempt_halt, {0}},
    {"with-fetch", attempt_both, {[IBS_OP] = IBS_CAP_FETCH, [IBS_FETCH] = NEVER}},
};

static void attempt(struct probe *probe, const void *context)
{
    sequences[*(const uint64_t *)context].attempt(probe);
}

static void run_suite(struct run *run)
{
    const char *names[COUNT_OF(sequences)];
    for (enum ibs_unit unit = 0; unit < IBS_UNITS; unit++) {
        uint64_t offered = 0;
        for (uint32_t i = 0; i < COUNT_OF(sequences); i++) {
            names[i] = sequences[i].name;
            offered |= sequences[i].needs[unit] & ~run->pmu->ibs_caps ? 0 : BIT(i);
        }
        struct grid grid = {.name = ibs_units[unit].name};
        probe_grid(run, &grid, unit, attempt, grid_names(&grid, NULL, names, offered));
    }
}

SUITE(ibs_control) = {
    .name = "ibs.control",
    .summary = "both IBS units hold, re-arm, stop and interrupt",
    .unmet = ibs_unmet,
    .run = run_suite,
};
