/* What follows a wrap: status, the PMI, freezing (SDM vol 3B 19.4.7) and auto counter reload (21.10). */
#include "model/intel/pmu.h"

#define USUAL_LATENCY 8U
#define LONG_LATENCY  100U

static bool reloads_itself(const struct intel_pmu *pmu, uint32_t n)
{
    return pmu->counters[n].reload_causes.acting & BIT(n);
}

void overflow(struct intel_pmu *pmu, uint32_t n)
{
    if (!pmu->part.guest && pmu->part.version >= 2 && noise_strikes(&pmu->faults, 64))
        pmu->status |= pmu->part.version >= 3 && chance(&pmu->faults, 2) ? GLOBAL_UNCORE : GLOBAL_CHANGED;
    if (pmu->sampling & BIT(n) && pebs_arm(pmu, n)) {
        pmu->status |= BIT(n);
        return;
    }
    pmu->reload_causes |= BIT(n) & pmu->part.reload_causes;
    if (reloads_itself(pmu, n) && !acts(pmu, FAULT_SELF_RELOAD_OVERFLOWS))
        return;
    pmu->status |= BIT(n);
    pmu->interrupt |= (pmu->interrupting & BIT(n)) != 0;
}

static void freeze(struct intel_pmu *pmu, uint64_t what)
{
    if (pmu->part.version >= 4) {
        pmu->status |= (what & DEBUG_FREEZE_LBRS ? GLOBAL_LBRS_FROZEN : 0) |
                       (what & DEBUG_FREEZE_COUNTERS ? GLOBAL_COUNTERS_FROZEN : 0);
    } else {
        if (what & DEBUG_FREEZE_LBRS)
            set_control(pmu, REG_DEBUG_CONTROL, pmu->controls[REG_DEBUG_CONTROL].written & ~DEBUG_LBR);
        if (what & DEBUG_FREEZE_COUNTERS)
            set_control(pmu, REG_GLOBAL_CONTROL, 0);
    }
    apply_controls(pmu);
}

static void reload(struct intel_pmu *pmu, uint64_t causes)
{
    if (pmu->status & GLOBAL_COUNTERS_FROZEN)
        return;
    for_each_bit (n, pmu->part.reloadable & ~pmu->status)
        if (pmu->counters[n].reload_causes.acting & causes)
            load_counter(pmu, n, pmu->counters[n].reload.acting | ~RELOAD_VALUE);
}

static uint64_t take_if_ripe(struct lag *lag, bool all)
{
    uint64_t what = lag->what;
    if (!what || (!all && lag->delay--))
        return 0;
    lag->what = 0;
    return what;
}

void catch_up(struct intel_pmu *pmu, bool all)
{
    uint64_t causes = take_if_ripe(&pmu->auto_reload, all), frozen = take_if_ripe(&pmu->freeze, all);
    if (causes)
        reload(pmu, causes);
    if (frozen)
        freeze(pmu, frozen);
}

static void send_pmi(struct intel_pmu *pmu, bool emulated)
{
    struct faults *faults = &pmu->faults;
    uint32_t latency = chance(faults, USUAL_LATENCY + 1);
    if (acts(pmu, FAULT_PMI_SKID) || noise_strikes(faults, 4))
        latency = chance(faults, LONG_LATENCY + 1);
    if (!pmu->freeze.what)
        pmu->freeze = (struct lag){control(pmu, REG_DEBUG_CONTROL) & (DEBUG_FREEZE_LBRS | DEBUG_FREEZE_COUNTERS),
                                   chance(faults, MIN(latency, USUAL_LATENCY) + 1)};
    if (!guest_raising(pmu->vcpu, GUEST_LVTPC))
        guest_raise(pmu->vcpu, GUEST_LVTPC, latency, acts(pmu, FAULT_LVTPC_NOT_MASKED) ? 0 : RAISE_SETS_MASK);
    pmu->echoes = get_amount(pmu, FAULT_PMI_ECHOES, 2);
    echo_pmi(pmu);
    if (emulated && acts(pmu, FAULT_DOUBLE_PMI_ON_EMULATED_OVERFLOW))
        guest_raise(pmu->vcpu, GUEST_LVTPC, 0, RAISE_SETS_MASK | RAISE_IGNORES_MASK | RAISE_AFTER_IRET);
}

void signal_overflows(struct intel_pmu *pmu, bool emulated)
{
    if (pmu->reload_causes && !pmu->auto_reload.what)
        pmu->auto_reload.delay = noise(&pmu->faults, 3);
    pmu->auto_reload.what |= pmu->reload_causes;
    if (pmu->interrupt)
        send_pmi(pmu, emulated);
    pmu->reload_causes = 0;
    pmu->interrupt = false;
}

void lvt_unmasked(struct intel_pmu *pmu)
{
    if (pmu->status & pmu->interrupting && acts(pmu, FAULT_PMI_REPEATS_UNTIL_CLEARED))
        send_pmi(pmu, false);
}

void echo_pmi(struct intel_pmu *pmu)
{
    if (pmu->echoes) {
        pmu->echoes--;
        guest_raise(pmu->vcpu, GUEST_LVTPC, 0, RAISE_SETS_MASK | RAISE_IGNORES_MASK | RAISE_AFTER_IRET);
    }
}
