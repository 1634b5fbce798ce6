/* The Intel PMU as the hypervisor sees it, and the order in which a retired instruction acts on its parts. */
#include "model/intel/pmu.h"

#define LOSS_ODDS 200U

static void reset(void *state, struct vcpu *vcpu, const struct model_config *config, uint32_t cpu)
{
    struct intel_pmu *pmu = state;
    pmu->vcpu = vcpu;
    intel_enumerate(&pmu->part, config_profile(config, cpu));
    faults_init(&pmu->faults, config, cpu);
    power_on(pmu);
    report_injections(&pmu->faults, vcpu);
}

static bool reported(struct intel_pmu *pmu, bool result)
{
    report_injections(&pmu->faults, pmu->vcpu);
    return result;
}

static FLAT bool read_msr(void *state, uint32_t index, uint64_t *value)
{
    return reported(state, intel_read(state, index, value));
}

static FLAT bool write_msr(void *state, uint32_t index, uint64_t value)
{
    struct intel_pmu *pmu = state;
    pmu->stop_ip = pmu->previous.ip;
    return reported(pmu, intel_write(pmu, index, value));
}

static bool read_counter(void *state, uint32_t ecx, uint64_t *value)
{
    return reported(state, intel_rdpmc(state, ecx, value));
}

static bool stepping(const void *state)
{
    return ((const struct intel_pmu *)state)->stepping;
}

static bool log_branch(struct intel_pmu *pmu, const struct step *step)
{
    return pmu->lbrs_on && step->instruction->taken &&
           lbr_log(pmu, step->instruction, step->amounts[SIGNAL_MISPREDICTS]);
}

static void lose_records(struct intel_pmu *pmu)
{
    if (acts_by_chance(pmu, FAULT_PEBS_RECORD_LOST, LOSS_ODDS)) {
        pmu->armed &= ~pmu->due;
        pmu->due = 0;
    }
}

static FLAT void retire(void *state, const struct retired *instruction)
{
    struct intel_pmu *pmu = state;
    struct step step = {.instruction = instruction};
    /* Only a branch that is sampled can be logged late, and only then is the insert not counted. */
    bool logs_late = pmu->leeway.logs_after_record && pmu->sampling;
    if (pmu->freeze.what | pmu->auto_reload.what)
        catch_up(pmu, false);
    execute(pmu, &step);
    pmu->lbr_cycles += step.amounts[SIGNAL_CYCLES];
    if (!logs_late)
        step.amounts[SIGNAL_LBR_INSERTS] = log_branch(pmu, &step);
    count_step(pmu, &step);
    if (pmu->due)
        lose_records(pmu);
    if (pmu->due | pmu->deferred)
        pebs_take_due(pmu, &step);
    if (logs_late)
        log_branch(pmu, &step);
    disturb(pmu);
    if (pmu->interrupt || pmu->reload_causes)
        signal_overflows(pmu, instruction->classes & INSTRUCTION_EMULATED);
    pmu->previous = *instruction;
    report_injections(&pmu->faults, pmu->vcpu);
}

static void transfer(void *state, const struct transfer *taken)
{
    struct intel_pmu *pmu = state;
    struct retired branch = {.ip = taken->from,
                             .next_ip = taken->to,
                             .cpl = taken->cpl,
                             .next_cpl = taken->next_cpl,
                             .taken = true,
                             .branch = BRANCH_FAR};
    /* A PMI has frozen what it freezes before it is taken. */
    catch_up(pmu, true);
    if (pmu->echoes && !guest_raising(pmu->vcpu, GUEST_LVTPC))
        echo_pmi(pmu);
    if (pmu->lbrs_on)
        lbr_log(pmu, &branch, false);
}

static void lvt_written(void *state, uint32_t offset, uint32_t old_value)
{
    struct intel_pmu *pmu = state;
    if (offset == GUEST_LVTPC && old_value & ~guest_lvt(pmu->vcpu, offset) & GUEST_LVT_MASKED)
        lvt_unmasked(pmu);
    report_injections(&pmu->faults, pmu->vcpu);
}

static uint64_t get_running_units(const void *state)
{
    const struct intel_pmu *pmu = state;
    return pmu->running | (pmu->lbrs_on ? GLOBAL_LBRS_FROZEN : 0);
}

/* The model assumes that a counter stays armed while a VM exit and entry clear and set its bit of IA32_PEBS_ENABLE. */
static void set_guest_mode(void *state, bool guest_mode, uint8_t)
{
    struct intel_pmu *pmu = state;
    if (guest_mode)
        pmu->armed |= pmu->armed_at_exit & pmu->sampling & pmu->status;
    else
        pmu->armed_at_exit = pmu->armed;
}

const struct device intel_device = {
    .state_size = sizeof(struct intel_pmu),
    .reset = reset,
    .owns_msr = intel_knows_msr,
    .read_msr = read_msr,
    .write_msr = write_msr,
    .read_counter = read_counter,
    .stepping = stepping,
    .retire = retire,
    .get_running_units = get_running_units,
    .set_guest_mode = set_guest_mode,
    .transfer = transfer,
    .lvt_written = lvt_written,
};
