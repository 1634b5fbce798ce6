/* What the machine around a PMU does to it: reset, firmware, SMIs and TSX. */
#include "model/intel/pmu.h"

#define CYCLES_EVENT     0x3cU
#define SMI_INSTRUCTIONS 2000U
#define SMI_SHORT_GAP    20000U
#define SMI_LONG_GAP     500000U
#define STORM_GAP        10U
#define CLOBBERED        3U
#define CLOBBER_ODDS     400U

/* Noise switches on the legal behaviours that the part can show, each on one CPU in three. */
static void draw_behaviours(struct intel_pmu *pmu)
{
    const struct intel_part *part = &pmu->part;
    const bool possible[FAULT_TOTAL] = {
        [FAULT_ATOM_RETIRED_OVERCOUNT] = overcounts_far_transfers(part),
        [FAULT_SMI_ADDS_EVENTS] = !part->guest && counts_smis(part),
        [FAULT_FIRMWARE_OWNED_COUNTER] = !part->guest,
        [FAULT_KVM_NO_RECORD_ON_EMULATED_INSN] = part->guest && part->ds_pebs,
        [FAULT_REF_CYCLES_AT_CRYSTAL_RATE] = true,
        [FAULT_CONDCHGD_SET_AT_BOOT] = !part->guest && part->version >= 2,
        [FAULT_TSX_CLOBBERS_PMC3] = part->force_abort,
    };
    for (uint32_t fault = 0; fault < FAULT_TOTAL; fault++)
        if (possible[fault] && noise_strikes(&pmu->faults, 3))
            pmu->faults.on[fault] = true;
}

static void draw_leeway(struct intel_pmu *pmu)
{
    struct faults *faults = &pmu->faults;
    struct leeway *leeway = &pmu->leeway;
    leeway->loses_memory_events = noise_strikes(faults, 4);
    leeway->aliases_only = pmu->part.version >= 6 && noise_strikes(faults, 2);
    leeway->ignores_reserved = noise_strikes(faults, 4) || acts(pmu, FAULT_RESERVED_BITS_ACCEPTED);
    leeway->enable_gates_records = noise_strikes(faults, 2);
    leeway->tsc_offset = pmu->part.guest && noise_strikes(faults, 4) ? chance(faults, BIT(40)) : 0;
}

void claim_cycle_counter(struct intel_pmu *pmu)
{
    uint64_t cycles = pmu->part.counters & BIT(FIRST_FIXED + 1), levels = (FIXED_KERNEL | FIXED_USER) << 4;
    set_control(pmu, REG_FIXED_CONTROL, pmu->controls[REG_FIXED_CONTROL].written | (cycles ? levels : 0));
    set_control(pmu, REG_GLOBAL_CONTROL, pmu->controls[REG_GLOBAL_CONTROL].written | cycles);
    pmu->left_by_firmware |= cycles;
}

static void run_firmware_counters(struct intel_pmu *pmu)
{
    uint32_t n = next_bit(pmu->part.counters, chance(&pmu->faults, 2));
    uint64_t select = CYCLES_EVENT | SELECT_KERNEL | SELECT_USER | SELECT_ENABLE;
    if (n < FIRST_FIXED) {
        pmu->counters[n].select = (struct control){select, select};
        pmu->counters[n].event = intel_general_event(&pmu->part, n, select);
        pmu->left_by_firmware = BIT(n);
    }
    claim_cycle_counter(pmu);
    if (noise_strikes(&pmu->faults, 2))
        pmu->status |= pmu->left_by_firmware;
}

/* Gives the part what its profile does not have. */
static void add_probed_features(struct intel_pmu *pmu)
{
    if (acts(pmu, FAULT_HIDDEN_COUNTER))
        pmu->part.counters |= pmu->part.counters + 1; /* the lowest bit that is clear */
    pmu->part.counters_group |= acts(pmu, FAULT_COUNTERS_GROUP_IN_FORMAT_5);
    if (acts(pmu, FAULT_METRICS_NEVER_CLEAR) || acts(pmu, FAULT_METRICS_STAY_EMPTY))
        pmu->part.capabilities |= CAN_CLEAR_METRICS;
}

void power_on(struct intel_pmu *pmu)
{
    /* These lie in the profile alone. */
    static const enum fault enumerated[] = {FAULT_TIMED_PEBS_FORMAT_FIELD, FAULT_SPARSE_FIXED_COUNTERS,
                                            FAULT_HYBRID_CORES_DIFFER, FAULT_KVM_NO_ADAPTIVE_PEBS,
                                            FAULT_ARCH_EVENT_NOT_OFFERED};
    for (uint32_t i = 0; i < COUNT_OF(enumerated); i++)
        acts(pmu, enumerated[i]);
    add_probed_features(pmu);
    draw_behaviours(pmu);
    draw_leeway(pmu);

    for_each_bit (n, pmu->part.counters & ~GENERAL_BITS)
        pmu->counters[n].event = intel_fixed_event(n);
    if (pmu->part.version < 2 || !(acts(pmu, FAULT_GLOBAL_CTRL_RESET_ZERO) || pmu->part.reset_by_qemu))
        set_control(pmu, REG_GLOBAL_CONTROL, pmu->part.counters & GENERAL_BITS);
    for_each_bit (depth, pmu->part.arch_lbr_depths)
        set_control(pmu, REG_LBR_DEPTH, 8 * (depth + 1));
    if (acts(pmu, FAULT_CONDCHGD_SET_AT_BOOT))
        pmu->status |= GLOBAL_CHANGED;
    if (acts(pmu, FAULT_FIRMWARE_OWNED_COUNTER) || acts(pmu, FAULT_FIRMWARE_RECLAIMS_COUNTER))
        run_firmware_counters(pmu);
    pmu->steps_to_smi = 1 + chance(&pmu->faults, SMI_SHORT_GAP);
    apply_controls(pmu);
}

/* The handler is counted whatever a counter's privilege filter says, and writes no records (SDM vol 3B 21.8.1). */
static void take_smi(struct intel_pmu *pmu)
{
    struct faults *faults = &pmu->faults;
    uint32_t instructions = SMI_INSTRUCTIONS + chance(faults, SMI_INSTRUCTIONS);
    pmu->smi_count++;
    /* SMIs come in pairs, so that retries meet some, and yet the longest workload fits between two. */
    pmu->steps_to_smi = 1 + chance(faults, SMI_SHORT_GAP) + (pmu->smi_count % 2 ? 0 : SMI_LONG_GAP);
    if (control(pmu, REG_DEBUG_CONTROL) & DEBUG_FREEZE_IN_SMM && !faults->on[FAULT_SMI_STORM]) {
        /* By the manual's wording RSM sets the enable bits, rather than restoring them. */
        if (faults->on[FAULT_SMI_WHILE_IDLE] || noise_strikes(faults, 2))
            set_control(pmu, REG_GLOBAL_CONTROL, pmu->controls[REG_GLOBAL_CONTROL].written | pmu->part.counters);
        apply_controls(pmu);
        return;
    }
    for_each_bit (n, pmu->running) {
        enum signal signal = pmu->counters[n].event.signal;
        if (signal != SIGNAL_NOTHING)
            advance(pmu, n, signal <= SIGNAL_MICRO_OPS ? instructions : instructions / 8);
    }
    for_each_bit (n, pmu->due)
        pmu->counters[n].events_to_record = 1;
    pmu->due = 0;
}

/* Erratum SKL179 */
static void clobber_counter(struct intel_pmu *pmu)
{
    struct counter *counter = &pmu->counters[CLOBBERED];
    switch (chance(&pmu->faults, 3)) {
    case 0:
        load_counter(pmu, CLOBBERED, chance(&pmu->faults, BIT(32)));
        break;
    case 1:
        counter->select = (struct control){0, 0};
        break;
    default:
        set_control(pmu, REG_GLOBAL_CONTROL, pmu->controls[REG_GLOBAL_CONTROL].written & ~BIT(CLOBBERED));
    }
    apply_controls(pmu);
}

void disturb_idle(struct intel_pmu *pmu)
{
    if (pmu->counted_since_smi && !pmu->running && acts(pmu, FAULT_SMI_WHILE_IDLE)) {
        pmu->counted_since_smi = false;
        take_smi(pmu);
    }
}

void disturb(struct intel_pmu *pmu)
{
    const bool *on = pmu->faults.on;
    pmu->counted_since_smi = true;
    if (on[FAULT_SMI_ADDS_EVENTS] && !--pmu->steps_to_smi && acts(pmu, FAULT_SMI_ADDS_EVENTS))
        take_smi(pmu);
    if (acts_by_chance(pmu, FAULT_SMI_STORM, STORM_GAP))
        take_smi(pmu);
    if (on[FAULT_TSX_CLOBBERS_PMC3] && !(control(pmu, REG_FORCE_ABORT) & BIT(0)) &&
        !chance(&pmu->faults, CLOBBER_ODDS) && acts(pmu, FAULT_TSX_CLOBBERS_PMC3))
        clobber_counter(pmu);
}
