/* From the control registers to which counters run, interrupt and sample (SDM vol 3B 21.2 and 21.9). */
#include "model/intel/pmu.h"

#define OVERCOMMIT_LIMIT 6U
#define STUCK_WITHIN     4U

static uint64_t bit_if(bool condition, uint32_t n)
{
    return (uint64_t)condition << n;
}

static void read_own_controls(struct intel_pmu *pmu, uint32_t n)
{
    struct counter *counter = &pmu->counters[n];
    if (n < FIRST_FIXED) {
        uint64_t select = counter->select.acting;
        uint32_t levels = (select & SELECT_KERNEL ? AT_KERNEL : 0) | (select & SELECT_USER ? AT_USER : 0);
        counter->levels = select & SELECT_ENABLE || (levels && acts(pmu, FAULT_ENABLE_BIT_IGNORED)) ? levels : 0;
        pmu->interrupting |= bit_if(select & SELECT_INTERRUPT, n);
        pmu->adaptive |= bit_if(select & SELECT_ADAPTIVE, n);
    } else {
        uint64_t bits = fixed_control(pmu, n);
        counter->levels = (bits & FIXED_KERNEL ? AT_KERNEL : 0) | (bits & FIXED_USER ? AT_USER : 0);
        pmu->interrupting |= bit_if(bits & FIXED_INTERRUPT, n);
        pmu->adaptive |= bit_if(bits & FIXED_ADAPTIVE, n);
    }
    pmu->sampling |= bit_if(counter->reload.acting & RELOAD_PEBS, n);
    pmu->running |= bit_if(counter->levels, n);
}

/* The counters that a fault keeps from counting */
static uint64_t stalled(struct intel_pmu *pmu)
{
    uint64_t general = pmu->running & GENERAL_BITS, dead = pebs_cross_mapped(pmu);
    if (general && acts(pmu, FAULT_ADVERTISED_COUNTERS_DEAD))
        dead |= general;
    if (general & pmu->sampling & BIT(1) && acts(pmu, FAULT_PEBS_COUNTER_SILENTLY_OFF))
        dead |= BIT(1);
    uint32_t rank = 0;
    for_each_bit (n, general) {
        if (++rank > OVERCOMMIT_LIMIT && acts(pmu, FAULT_COUNTERS_OVERCOMMITTED))
            dead |= BIT(n);
        if (BIT(n) & BITS(7, 4) && pmu->counters[n].levels == AT_USER && acts(pmu, FAULT_PMC4_7_USER_ONLY_DEAD))
            dead |= BIT(n);
    }
    return dead;
}

static bool ignores_cpl_filter(struct intel_pmu *pmu, uint32_t n)
{
    return acts(pmu, FAULT_CPL_FILTER_IGNORED) || (pmu->sampling & BIT(n) && acts(pmu, FAULT_PEBS_IGNORES_CPL_FILTER));
}

static void start_counters(struct intel_pmu *pmu, uint64_t started)
{
    for_each_bit (n, started) {
        pmu->counters[n].counted_since_start = 0;
        pmu->counters[n].condition_held = false;
    }
    pmu->stuck &= ~started;
    pmu->leeway.snapshots_before = noise(&pmu->faults, 2);
    pmu->leeway.logs_after_record = noise(&pmu->faults, 2);
    pebs_arm_by_status(pmu, started & pmu->status);
}

static void stop_counters(struct intel_pmu *pmu, uint64_t stopped)
{
    for_each_bit (n, stopped) {
        pmu->counters[n].last_amount = 0;
        pmu->stuck |=
            bit_if(pmu->status & BIT(n) && pmu->counters[n].value <=
                                               fault_get_size(&pmu->faults, FAULT_OVERFLOW_STATUS_STUCK, STUCK_WITHIN),
                   n);
        if (pmu->armed & BIT(n))
            pmu->counters[n].stale_records = get_amount(pmu, FAULT_PEBS_STAYS_ARMED, 1);
    }
}

static bool lbrs_enabled(const struct intel_pmu *pmu)
{
    if (pmu->part.arch_lbr_depths)
        return control(pmu, REG_LBR_CONTROL) & BIT(0);
    return pmu->part.legacy_lbr_depth && control(pmu, REG_DEBUG_CONTROL) & DEBUG_LBR;
}

void apply_controls(struct intel_pmu *pmu)
{
    uint64_t was_running = pmu->running;
    pmu->running = pmu->interrupting = pmu->adaptive = 0;
    pmu->sampling = control(pmu, REG_PEBS_ENABLE) & pmu->part.pebs_counters;
    for_each_bit (n, pmu->part.counters)
        read_own_controls(pmu, n);
    pmu->running &= pmu->status & GLOBAL_COUNTERS_FROZEN ? 0 : control(pmu, REG_GLOBAL_CONTROL);
    pmu->running &= ~stalled(pmu);
    for_each_bit (n, pmu->running)
        if (pmu->counters[n].levels != (AT_KERNEL | AT_USER) && ignores_cpl_filter(pmu, n))
            pmu->counters[n].levels = AT_KERNEL | AT_USER;

    pmu->armed &= pmu->sampling;
    pmu->deferred &= pmu->sampling;
    if (pmu->running & ~was_running)
        start_counters(pmu, pmu->running & ~was_running);
    stop_counters(pmu, was_running & ~pmu->running);
    pmu->lbrs_on = lbrs_enabled(pmu) && !(pmu->status & GLOBAL_LBRS_FROZEN);
    pmu->stepping = pmu->running & ~pmu->left_by_firmware || pmu->lbrs_on;
}
