/*
 * Each unit samples when its period ends, for every class of period and in both count modes, and not before.
 *
 * A count preloaded just short of the period must give a sample at once; one preloaded far short must not, and must
 * read back a little higher. A core counter measures whole periods.
 *
 * A squashed op loses its sample, and an SMI can use up a period. So some shots of several must behave, not each,
 * and the share of periods that give a sample is only noted.
 */
#include "kernel/pmu/counters.h"
#include "kernel/suites/ibs_probe.h"

#define FAR_SHORT       0x8000U
#define QUIET_SHOTS     8U
#define MEASURED_PERIOD 0xff0U
#define CYCLE_SHOTS     16U
#define OP_SHOTS        4U
#define EVENT_CYCLES    0x76U
#define EVENT_OPS       0xc1U

struct axes {
    const uint64_t *mode; /* op: `count_ops`; fetch: `random` */
    const uint64_t *period;
};

static void check_far_short(struct probe *probe)
{
    const struct ibs_setting *setting = &probe->setting;
    uint64_t count = setting->period;
    ibs_preload(&probe->setting, probe->caps, FAR_SHORT);
    uint32_t shots = 0;
    for (; shots < QUIET_SHOTS && count - setting->count >= FAR_SHORT; shots++)
        count = probe_shoot(probe, IBS_SHORT_LOOP) ? setting->period
                                                   : ibs_get(&probe->channel->sample, ibs_units[setting->unit].count);
    if (!probe->spoilt && !check_range(&probe->run->verdict, IBS_START, ibs_units[setting->unit].start_field,
                                       setting->count, setting->period - 1, count))
        probe_check_discarded(probe, shots - 1);
}

static void attempt_period(struct probe *probe, const void *context)
{
    const struct axes *axes = context;
    struct ibs_setting *setting = &probe->setting;
    uint64_t period = *axes->period;
    if (period % IBS_PERIOD_STEP || period < ibs_units[setting->unit].shortest_period ||
        period > ibs_longest_period(probe->caps, setting->unit)) {
        case_skip(probe->run, "the unit has no such period");
        return;
    }
    setting->period = period;
    setting->count_ops = setting->unit == IBS_OP && *axes->mode;
    setting->random = setting->unit == IBS_FETCH && *axes->mode;

    bool preloads = period > FAR_SHORT && ibs_can_preload(probe->caps, setting->unit);
    bool sampled = probe_expire(probe) || (!preloads && probe_persist(probe));
    if (!preloads) {
        probe_expect(probe, IBS_FIRE, true, sampled);
    } else if (!probe->spoilt) {
        finding_because(
            check_equal(&probe->run->verdict, IBS_START, ibs_units[setting->unit].start_field, true, sampled),
            "no sample came from a count just short of the period");
        check_far_short(probe);
    }
}

static void attempt_yield(struct probe *probe, const void *context)
{
    (void)context;
    uint32_t samples = 0;
    probe->setting.period = IBS_LONG_PERIOD;
    probe->workload = &workload_ibs_hot;
    probe_expire(probe); /* which finds the lead */
    for (uint32_t shot = 0; shot < IBS_QUORUM; shot++)
        samples += probe_expire_once(probe);
    if (!probe->spoilt)
        check_range(&probe->run->verdict, IBS_RATE, "samples", IBS_QUORUM * 7 / 8, IBS_QUORUM, samples);
}

/* The counter runs from before the unit is armed until the NMI. Returns 0 unless the sample's NMI was the only one. */
static uint64_t measure_period(struct probe *probe)
{
    const struct pmu *pmu = probe->run->pmu;
    uint32_t interrupts = probe->sampler.interrupts;
    counter_write(pmu, 0, 0);
    this_cpu()->nmi_writes[0].index = probe->before.index;
    bool sampled = probe_shoot(probe, 2 * MEASURED_PERIOD);
    this_cpu()->nmi_writes[0].index = 0;
    msr_write(probe->before.index, 0);
    return sampled && probe->sampler.interrupts == interrupts + 1 ? counter_read(pmu, 0) : 0;
}

static void attempt_rate(struct probe *probe, const void *context)
{
    const struct pmu *pmu = probe->run->pmu;
    struct verdict *verdict = &probe->run->verdict;
    bool count_ops = *(const uint64_t *)context;
    uint64_t shortest = UINT64_MAX, samples = 0, early = 0;

    probe->setting.period = MEASURED_PERIOD;
    probe->setting.count_ops = count_ops;
    probe->before.index = counter_control_msr(pmu, 0);
    probe->before.value = EVTSEL_COUNTING | (count_ops ? EVENT_OPS : EVENT_CYCLES);
    this_cpu()->nmi_writes[0].value = 0;
    counters_enable(pmu, BIT(0));
    for (uint32_t shot = 0; shot < IBS_PATIENCE && samples < (count_ops ? OP_SHOTS : CYCLE_SHOTS); shot++) {
        uint64_t measured = measure_period(probe);
        shortest = measured ? MIN(shortest, measured) : shortest;
        samples += measured != 0;
        early += measured && measured < MEASURED_PERIOD - IBS_RESTART_LIMIT;
    }
    if (!samples)
        case_skip(probe->run, "no period could be measured with counter 0");
    else if (count_ops) /* An SMI or a squashed op only adds. */
        check_range(verdict, IBS_RATE, "ops-a-sample", MEASURED_PERIOD / 2, 4 * MEASURED_PERIOD, shortest);
    else
        check_range(verdict, IBS_RATE_MAX, "early-samples", 0, CYCLE_SHOTS / 2, early);
}

/* The ends of the range, each side of the op period's split into two fields, and at level=full every single bit */
static uint32_t list_periods(const struct run *run, enum ibs_unit unit, uint64_t *periods)
{
    uint64_t shortest = ibs_units[unit].shortest_period, longest = ibs_longest_period(run->pmu->ibs_caps, unit);
    uint64_t bits = run->options->level == LEVEL_FULL ? longest & ~BITS(7, 0) : longest & (BIT(12) | BIT(20));
    uint32_t count = 0;
    periods[count++] = shortest;
    for_each_bit (bit, bits)
        periods[count++] = BIT(bit);
    if (longest != IBS_LONG_PERIOD)
        periods[count++] = IBS_LONG_PERIOD;
    periods[count++] = longest;
    return count;
}

static void run_periods(struct run *run, enum ibs_unit unit)
{
    static const char *const fetch_modes[] = {"fixed", "random"};
    uint64_t periods[AXIS_VALUES];
    struct grid grid = {.name = ibs_units[unit].name};
    struct axes axes = {
        .mode = unit == IBS_OP ? grid_count_modes(&grid, run->pmu) : grid_names(&grid, NULL, fetch_modes, BITS(1, 0)),
    };
    axes.period = grid_numbers(&grid, "period", AXIS_HEX, periods, list_periods(run, unit, periods));
    probe_grid(run, &grid, unit, attempt_period, &axes);
}

static void run_suite(struct run *run)
{
    uint32_t caps = run->pmu->ibs_caps;
    run_periods(run, IBS_OP);
    run_periods(run, IBS_FETCH);
    if (caps & IBS_CAP_OP && caps & IBS_CAP_WRITE_COUNT)
        probe_grid(run, &(struct grid){.name = "yield"}, IBS_OP, attempt_yield, NULL);
    if (caps & IBS_CAP_OP && run->pmu->counters & BIT(0)) {
        struct grid grid = {.name = "rate"};
        probe_grid(run, &grid, IBS_OP, attempt_rate, grid_count_modes(&grid, run->pmu));
    }
}

SUITE(ibs_period) = {
    .name = "ibs.period",
    .summary = "both IBS units sample at the end of each class of period, and not before",
    .unmet = ibs_unmet,
    .run = run_suite,
};
