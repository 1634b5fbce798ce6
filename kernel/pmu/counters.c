/* The counter interface, and bringing the counters to rest. */
#include "kernel/pmu/counters.h"

#include "kernel/machine.h"
#include "kernel/msr.h"
#include "kernel/pmu/reset.h"

uint32_t counter_control_msr(const struct pmu *pmu, uint32_t counter)
{
    if (pmu->kind == PMU_AMD)
        return pmu->amd_extended ? MSR_AMD_CTL(counter) : MSR_AMD_LEGACY_CTL(counter);
    if (is_fixed(counter))
        return MSR_FIXED_CTR_CTRL;
    return pmu->version >= 6 ? MSR_V6_CFG_A(counter) : MSR_EVTSEL(counter);
}

uint32_t counter_value_msr(const struct pmu *pmu, uint32_t counter)
{
    if (pmu->kind == PMU_AMD)
        return pmu->amd_extended ? MSR_AMD_CTR(counter) : MSR_AMD_LEGACY_CTR(counter);
    if (pmu->version >= 6)
        return MSR_V6_CTR(counter);
    if (is_fixed(counter))
        return MSR_FIXED_CTR(counter - FIXED(0));
    return pmu->full_width_writes ? MSR_A_PMC(counter) : MSR_PMC(counter);
}

uint32_t counter_rdpmc_index(uint32_t counter)
{
    return is_fixed(counter) ? RDPMC_FIXED + counter - FIXED(0) : counter;
}

uint64_t counter_control(uint32_t counter, uint64_t select)
{
    if (!is_fixed(counter))
        return select;
    uint64_t bits = (select & EVTSEL_INT ? FIXED_INT : 0) | (select & EVTSEL_ADAPTIVE ? FIXED_ADAPTIVE : 0);
    if (select & EVTSEL_EN)
        bits |= (select & EVTSEL_OS ? FIXED_OS : 0) | (select & EVTSEL_USR ? FIXED_USR : 0);
    return bits << 4 * (counter - FIXED(0));
}

bool counter_is_enabled(const struct pmu *pmu, uint32_t counter)
{
    uint64_t enable = is_fixed(counter) ? counter_control(counter, EVTSEL_COUNTING) : EVTSEL_EN, control;
    return msr_try_read(counter_control_msr(pmu, counter), &control) && control & enable;
}

void counters_program(const struct pmu *pmu, const uint64_t selects[COUNTER_SLOTS])
{
    uint64_t fixed = 0;
    for_each_bit (counter, pmu->counters) {
        if (is_fixed(counter))
            fixed |= counter_control(counter, selects[counter]);
        else
            msr_set(counter_control_msr(pmu, counter), selects[counter]);
    }
    if (pmu->counters & FIXED_COUNTERS)
        msr_set(MSR_FIXED_CTR_CTRL, fixed);
}

void counters_select(const struct pmu *pmu, uint64_t counters, uint64_t select)
{
    uint64_t selects[COUNTER_SLOTS] = {0};
    for_each_bit (counter, counters & pmu->counters)
        selects[counter] = select;
    counters_program(pmu, selects);
}

void counter_write(const struct pmu *pmu, uint32_t counter, uint64_t value)
{
    msr_write(counter_value_msr(pmu, counter), value & counter_mask(pmu, counter));
}

uint64_t counter_read(const struct pmu *pmu, uint32_t counter)
{
    return msr_read(counter_value_msr(pmu, counter));
}

uint32_t counters_global_msr(const struct pmu *pmu)
{
    return pmu->kind == PMU_AMD ? MSR_AMD_GLOBAL_CTL : MSR_GLOBAL_CTRL;
}

uint32_t counters_status_msr(const struct pmu *pmu)
{
    return pmu->kind == PMU_AMD ? MSR_AMD_GLOBAL_STATUS : MSR_GLOBAL_STATUS;
}

uint32_t counters_acknowledge_msr(const struct pmu *pmu)
{
    return pmu->kind == PMU_AMD ? MSR_AMD_GLOBAL_STATUS_CLEAR : MSR_GLOBAL_STATUS_RESET;
}

/* Never skipped: freezing on a PMI and leaving SMM both change this register. */
void counters_enable(const struct pmu *pmu, uint64_t counters)
{
    if (counters_global(pmu))
        msr_write(counters_global_msr(pmu), counters);
}

uint64_t counters_status(const struct pmu *pmu)
{
    return counters_global(pmu) ? msr_read(counters_status_msr(pmu)) : 0;
}

void counters_acknowledge(const struct pmu *pmu, uint64_t status)
{
    if (counters_global(pmu) && status)
        msr_write(counters_acknowledge_msr(pmu), status);
}

void counters_set_status(const struct pmu *pmu, uint64_t status)
{
    msr_write(pmu->kind == PMU_AMD ? MSR_AMD_GLOBAL_STATUS_SET : MSR_GLOBAL_STATUS_SET, status);
}

uint64_t counters_debug_control(const struct pmu *pmu)
{
    return pmu->freeze_in_smm ? DEBUGCTL_FREEZE_SMM : 0;
}

void counters_freeze_in_smm(const struct pmu *pmu, bool freeze)
{
    if (pmu->freeze_in_smm)
        msr_set(MSR_DEBUGCTL, freeze ? DEBUGCTL_FREEZE_SMM : 0);
}

/* A register that faults is taken as written, so that only the cases that need it meet the fault. */
static void put(uint32_t index, uint64_t value)
{
    if (!msr_try_write(index, value))
        msr_written(index, value);
}

/* Bit by bit if need be, since a part may show a bit that it refuses to clear. Returns what was set. */
static uint64_t clear_status(const struct pmu *pmu)
{
    uint64_t status = 0;
    if (msr_try_read(counters_status_msr(pmu), &status) && status &&
        !msr_try_write(counters_acknowledge_msr(pmu), status))
        for_each_bit (bit, status)
            msr_try_write(counters_acknowledge_msr(pmu), BIT(bit));
    return status;
}

/* Some parts clear an overflow bit only while its counter is enabled: Intel errata AAJ143 and BJ58, and Zhaoxin ZXC. */
void counters_clear_status(const struct pmu *pmu)
{
    uint64_t stuck = 0;
    if (!counters_global(pmu) || !clear_status(pmu) || !msr_try_read(counters_status_msr(pmu), &stuck))
        return;
    for_each_bit (counter, stuck & pmu->counters) {
        put(counter_value_msr(pmu, counter), 0);
        put(counter_control_msr(pmu, counter), counter_control(counter, EVTSEL_EN | EVTSEL_USR));
        put(counters_global_msr(pmu), BIT(counter));
        put(counters_acknowledge_msr(pmu), BIT(counter));
        put(counters_global_msr(pmu), 0);
        put(counter_control_msr(pmu, counter), 0);
    }
}

/* The three events have no unit mask, and so count nothing. Each counter gets one. */
void counters_flush(const struct pmu *pmu)
{
    static const uint8_t events[] = {0xd2, 0xb1, 0xb5};
    uint64_t selects[COUNTER_SLOTS] = {0}, general = pmu->counters & GP_COUNTERS;

    if (!(pmu->core->traits & CORE_NEEDS_FLUSH) || pmu->guest)
        return;
    for_each_bit (counter, general)
        selects[counter] = EVTSEL_COUNTING | events[counter % COUNT_OF(events)];
    counters_program(pmu, selects);
    counters_enable(pmu, general);
    counters_enable(pmu, 0);
    counters_select(pmu, 0, 0);
}

static void reset_intel(const struct pmu *pmu)
{
    uint64_t force_abort;
    if (pmu->tsx_takes_counter && msr_try_read(MSR_TSX_FORCE_ABORT, &force_abort) && !(force_abort & TSX_FORCE_ABORT))
        put(MSR_TSX_FORCE_ABORT, force_abort | TSX_FORCE_ABORT);
    for_each_bit (counter, pmu->reloadable & pmu->counters)
        put(MSR_V6_CFG_B(counter), 0);
}

void counters_reset(const struct pmu *pmu)
{
    if (pmu->kind == PMU_NONE)
        return;
    apic_write(APIC_LVTPC, LVT_NMI | LVT_MASKED);
    /* First, since RSM sets the enable bits of the global control while FREEZE_WHILE_SMM is on. */
    if (pmu->kind == PMU_INTEL || pmu->freeze_on_pmi)
        put(MSR_DEBUGCTL, 0);
    if (counters_global(pmu))
        put(counters_global_msr(pmu), 0);
    if (pmu->counters & FIXED_COUNTERS)
        put(MSR_FIXED_CTR_CTRL, 0);
    for_each_bit (counter, pmu->counters & GP_COUNTERS)
        put(counter_control_msr(pmu, counter), 0);
    if (pmu->kind == PMU_INTEL)
        reset_intel(pmu);
    counters_clear_status(pmu);
}
