/* Shots: arming a unit just before a loop, placing the end of its period, and judging the sample. */
#include "kernel/suites/ibs_probe.h"
#include "kernel/suites/retry.h"

#define WIDEST_DISPATCH 8U /* instructions in a cycle */
#define LONGEST_LEAD    2048U
#define USUAL_SPREAD    64U
#define AIMED_PERIOD    4096U
#define AIMED_PATIENCE  (IBS_PATIENCE + 16) /* the longest lead takes that many more shots to reach */
#define TRACED_SAMPLES  4U
#define LVT_PENDING     0x1000U

#define EXPIRY_DISTANCE     48U
#define LONGEST_EXPIRY_LEAD 512U
#define TRIAL_SHOTS         8U
#define TRIAL_SAMPLES       6U

/* A turn is one fetch at least, and two instructions are one op at least. */
static uint64_t turns_for(const struct probe *probe, uint64_t events)
{
    uint64_t instructions = events * (probe->setting.count_ops ? 2 : WIDEST_DISPATCH);
    return 2 + (probe->setting.unit == IBS_FETCH ? events : instructions / probe->workload->count);
}

void probe_start(struct probe *probe, uint64_t events)
{
    struct window *window = window_open(probe->run, probe->workload, turns_for(probe, events), probe->window_flags);
    struct scene *scene = &window->scene;
    const struct probe_data *data = &probe->data;
    struct ibs_truth *truth = &probe->truth;

    truth->scene = scene;
    truth->code_physical = scene->code;
    truth->data_physical = data->linear ? (uintptr_t)data->physical : window->data_physical;
    truth->operand_scale = MAX(data->operand_scale, 1);
    truth->memory = data->memory;
    if (probe->upper_code)
        scene->code = (uintptr_t)memory_upper_code(probe->workload->kernel_code);
    if (data->linear) {
        scene->initial.gpr[RSI] = (uintptr_t)data->linear;
        scene->initial.gpr[RBX] = 0;
    }
    window->start[0] = probe->before;
    window->start[probe->before.index != 0] = (struct window_write){IBS_MSR(ibs_units[probe->setting.unit].control),
                                                                    sampler_arm(&probe->sampler, &probe->setting)};
    window_run(window);
}

static void trace_sample(const struct probe *probe)
{
    char fields[IBS_TEXT_LIMIT];
    struct text text = TEXT_IN(fields);
    ibs_describe(&probe->channel->sample, ibs_sample_registers(probe->caps, probe->setting.unit), &text);
    case_trace(probe->run, "loop=0x%lx rsi=0x%lx%s", probe->truth.scene->code, probe->truth.scene->initial.gpr[RSI],
               fields);
}

void probe_check_interrupt(struct probe *probe, enum ibs_result result)
{
    struct verdict *verdict = &probe->run->verdict;
    struct finding *finding = check_equal(verdict, IBS_FIRE, "interrupts", 1, result == IBS_SAMPLED);
    if (probe->setting.unit == IBS_OP)
        finding_tolerate(verdict, finding, TOLERANCE_AMD1285, 0);
}

static void judge_sample(struct probe *probe, enum ibs_result result)
{
    struct verdict *verdict = &probe->run->verdict;
    const struct ibs_sample *sample = &probe->channel->sample;

    verdict->record = (const uint8_t *)sample->registers;
    verdict->record_size = sizeof(sample->registers);
    if (!probe->channel->hold && probe->seen.count[SEEN_SAMPLES] % IBS_QUORUM == 0)
        check_equal(verdict, IBS_LVT, "lvt", probe->sampler.entry_value,
                    apic_read(probe->sampler.entry) & ~LVT_PENDING);
    probe_check_interrupt(probe, result);
    ibs_judge_setting(verdict, sample, &probe->setting, &probe->seen);
    if (probe->setting.unit == IBS_OP)
        probe->at = ibs_judge_op(verdict, sample, &probe->truth, &probe->seen);
    else
        ibs_judge_fetch(verdict, sample, &probe->truth, &probe->seen);
    verdict->record = NULL;
    probe->spoilt = verdict_get_outcome(verdict) == OUTCOME_FAIL;
    if (probe->run->tracing && (probe->spoilt || probe->seen.count[SEEN_SAMPLES] <= TRACED_SAMPLES))
        trace_sample(probe);
}

bool probe_finish(struct probe *probe)
{
    enum ibs_result result = sampler_collect(&probe->sampler, probe->setting.unit);
    probe->result = result;
    probe->at = NULL;
    if (result != IBS_NO_SAMPLE)
        judge_sample(probe, result);
    return result != IBS_NO_SAMPLE;
}

bool probe_shoot(struct probe *probe, uint64_t events)
{
    if (probe->spoilt)
        return false;
    probe_start(probe, events);
    return probe_finish(probe);
}

bool probe_persist(struct probe *probe)
{
    return probe_shoot(probe, IBS_PATIENCE * probe->setting.period);
}

static uint32_t distance_left(const struct probe *probe)
{
    return probe->setting.period - probe->setting.count;
}

bool probe_expire_once(struct probe *probe)
{
    uint32_t distance = probe->lead + EXPIRY_DISTANCE + random_next(&probe->run->random) % EXPIRY_DISTANCE;
    ibs_preload(&probe->setting, probe->caps, distance);
    return probe_shoot(probe, distance_left(probe) + EXPIRY_DISTANCE);
}

/*
 * Whether the tags fall so soon after the arming write that the core loses them, as in AMD erratum 580. A plain period
 * tells that from a fault in the bits of the case's own period, which a longer distance would hide.
 */
static bool is_too_near(struct probe *probe)
{
    if (probe->setting.unit != IBS_OP || !ibs_can_preload(probe->caps, IBS_OP) || probe->lead >= LONGEST_EXPIRY_LEAD)
        return false;
    uint32_t period = probe->setting.period, samples = 0;
    probe->setting.period = AIMED_PERIOD;
    for (uint32_t shot = 0; shot < TRIAL_SHOTS; shot++)
        samples += probe_expire_once(probe);
    probe->setting.period = period;
    return samples < TRIAL_SAMPLES;
}

bool probe_expire(struct probe *probe)
{
    for (;; probe->lead *= 4) {
        for (uint32_t shot = 0; shot < IBS_PATIENCE; shot++)
            if (probe_expire_once(probe))
                return true;
        if (!is_too_near(probe))
            return false;
    }
}

/* Where no count can be preloaded, and for fetches, where erratum 719 spoils that, the period is the distance. */
static void set_distance(struct probe *probe, uint32_t distance)
{
    struct ibs_setting *setting = &probe->setting;
    if (setting->unit == IBS_OP && ibs_can_preload(probe->caps, IBS_OP)) {
        setting->period = AIMED_PERIOD;
        ibs_preload(setting, probe->caps, distance);
    } else {
        setting->period = ibs_units[setting->unit].shortest_period + distance / IBS_PERIOD_STEP * IBS_PERIOD_STEP;
    }
}

/* A sample from before the loop says that the lead is too short, and so do two tags lost in a row. */
static void learn_lead(struct probe *probe, bool sampled, bool in_loop)
{
    probe->fruitless = in_loop ? 0 : probe->fruitless + 1;
    if (in_loop)
        probe->lead = MAX(probe->lead - probe->lead / 8, IBS_SHORTEST_LEAD);
    else if (sampled || probe->fruitless % 2 == 0)
        probe->lead = MIN(2 * probe->lead, LONGEST_LEAD);
}

bool probe_aim(struct probe *probe)
{
    uint32_t in_loop = probe->seen.count[SEEN_IN_LOOP];
    bool coarse = probe->setting.unit == IBS_OP && !ibs_can_preload(probe->caps, IBS_OP);
    uint64_t spread =
        MAX(MIN(2 * probe->workload->count, USUAL_SPREAD), probe->spread) * (coarse ? IBS_PERIOD_STEP : 1);
    set_distance(probe, probe->lead + IBS_PERIOD_STEP + random_next(&probe->run->random) % spread);
    bool sampled = probe_shoot(probe, distance_left(probe) + IBS_PERIOD_STEP);
    learn_lead(probe, sampled, probe->seen.count[SEEN_IN_LOOP] != in_loop);
    if (probe->spoilt || probe->fruitless < AIMED_PATIENCE)
        return !probe->spoilt;
    if (!probe->seen.count[SEEN_SAMPLES])
        probe_expect(probe, IBS_FIRE, true, false);
    else
        check_range(&probe->run->verdict, probe->setting.unit == IBS_OP ? IBS_OP_ADDRESS : IBS_FETCH_HOT,
                    "samples-in-loop", 1, AIMED_PATIENCE, 0);
    return false;
}

void probe_expect(struct probe *probe, enum rule_id rule, bool expected, bool sampled)
{
    if (!probe->spoilt)
        check_equal(&probe->run->verdict, rule, "sampled", expected, sampled);
}

void probe_check_discarded(struct probe *probe, uint32_t shot_count)
{
    for (uint32_t shot = 0; shot < shot_count; shot++)
        check_retry_rate(&probe->run->verdict, get_disturbance_tolerance(probe->run->pmu));
}
