/* The AMD PMU as the hypervisor sees it: passes each access and instruction to the counters and the IBS units. */
#include "model/amd/ibs.h"

static void reset(void *state, struct vcpu *vcpu, const struct model_config *config, uint32_t cpu)
{
    struct amd *amd = state;
    amd->vcpu = vcpu;
    amd->part = amd_part_of(config_profile(config, cpu));
    faults_init(&amd->faults, config, cpu);
    amd_counters_reset(amd);
    amd_northbridge_reset(amd, cpu);
    amd_ibs_reset(amd, config, cpu);
    report_injections(&amd->faults, amd->vcpu);
}

static bool is_dead(struct amd *amd, uint32_t index)
{
    return index - AMD_LEGACY_SELECT < 2 * AMD_LEGACY_PAIRS && fault_acts(&amd->faults, FAULT_AMD_LEGACY_MSRS_DEAD);
}

static uint64_t read_register(struct amd *amd, uint32_t msr)
{
    if (msr == AMD_NB_CONFIG)
        return *amd_northbridge_config(amd);
    return mutate_read(&amd->faults, msr, msr >= AMD_FETCH_CTL ? amd_ibs_read(amd, msr) : amd_counters_read(amd, msr));
}

static bool write_register(struct amd *amd, uint32_t msr, uint64_t value)
{
    if (msr != AMD_NB_CONFIG)
        return msr >= AMD_FETCH_CTL ? amd_ibs_write(amd, msr, value) : amd_counters_write(amd, msr, value);
    *amd_northbridge_config(amd) = value;
    return true;
}

static FLAT bool read_msr(void *state, uint32_t index, uint64_t *value)
{
    struct amd *amd = state;
    uint32_t msr = amd_resolve_msr(&amd->part, index);
    if (!msr)
        return false;
    *value = is_dead(amd, index) ? 0 : read_register(amd, msr);
    report_injections(&amd->faults, amd->vcpu);
    return true;
}

static FLAT bool write_msr(void *state, uint32_t index, uint64_t value)
{
    struct amd *amd = state;
    uint32_t msr = amd_resolve_msr(&amd->part, index);
    bool accepted = msr && (is_dead(amd, index) || write_register(amd, msr, value));
    report_injections(&amd->faults, amd->vcpu);
    return accepted;
}

static bool read_counter(void *state, uint32_t ecx, uint64_t *value)
{
    struct amd *amd = state;
    if (ecx >= amd->part.pairs)
        return false;
    *value = read_register(amd, AMD_COUNTER(ecx));
    if (fault_acts(&amd->faults, FAULT_AMD_RDPMC_CUT_TO_32_BITS))
        *value = (uint32_t)*value;
    report_injections(&amd->faults, amd->vcpu);
    return true;
}

static bool stepping(const void *state)
{
    const struct amd *amd = state;
    return amd->counters.running || amd->ibs.op.counting || amd->ibs.fetch.counting || amd->ibs.undelivered;
}

static FLAT void retire(void *state, const struct retired *instruction)
{
    struct amd *amd = state;
    struct step step = amd_execute(amd, instruction);
    bool tagged = amd_ibs_step(amd, &step);
    if (amd->counters.running)
        amd_count_step(amd, &step, tagged);
    amd->previous = *instruction;
    report_injections(&amd->faults, amd->vcpu);
}

static void transfer(void *state, const struct transfer *taken)
{
    struct amd *amd = state;
    amd_count_transfer(amd, taken);
    amd_ibs_transfer(amd, taken);
    report_injections(&amd->faults, amd->vcpu);
}

static uint64_t get_running_units(const void *state)
{
    const struct amd *amd = state;
    return amd->counters.running;
}

static void set_guest_mode(void *state, bool guest_mode, uint8_t cpl)
{
    struct amd *amd = state;
    amd_counters_set_guest_mode(amd, guest_mode);
    if (guest_mode && amd->counters.running)
        amd_count_vmrun(amd, cpl);
    report_injections(&amd->faults, amd->vcpu);
}

const struct device amd_device = {
    .state_size = sizeof(struct amd),
    .reset = reset,
    .owns_msr = amd_owns_msr,
    .read_msr = read_msr,
    .write_msr = write_msr,
    .read_counter = read_counter,
    .stepping = stepping,
    .retire = retire,
    .get_running_units = get_running_units,
    .set_guest_mode = set_guest_mode,
    .transfer = transfer,
    .access_pci = amd_access_pci,
};
