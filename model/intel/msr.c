/* RDMSR, WRMSR and RDPMC (SDM vol 3B 21.2, and RDPMC in vol 2B). */
#include "model/intel/pmu.h"

#define METRICS_MSR        0x329U
#define FIRST_ALIAS        0x1900U
#define RDPMC_FAST         BIT(31)
#define RDPMC_FIXED        0x40000000U
#define RDPMC_METRICS      0x20000000U
#define FIXED2_NEARLY_FULL 0xffffffffffc0ULL
#define IN_USE_INTERRUPTS  BIT(63)

static struct intel_register find_register(struct intel_pmu *pmu, uint32_t msr)
{
    struct intel_register reg = intel_register_at(&pmu->part, msr);
    bool legacy = reg.kind != REG_ABSENT && reg.kind <= REG_SELECT && msr < FIRST_ALIAS;
    if (legacy && pmu->leeway.aliases_only && !(pmu->part.common_counters & BIT(reg.index)) &&
        reg.index != SLOTS_COUNTER)
        reg.kind = REG_ABSENT;
    if (reg.kind == REG_SELECT && reg.index >= 4 && reg.index <= 7 && acts(pmu, FAULT_EVTSEL4_7_MISSING))
        reg.kind = REG_ABSENT;
    if (reg.kind >= REG_LBR_FROM && reg.kind <= REG_LBR_INFO && reg.index >= lbr_depth(pmu))
        reg.kind = REG_ABSENT;
    return reg;
}

static struct control *control_of(struct intel_pmu *pmu, struct intel_register reg)
{
    switch (reg.kind) {
    case REG_SELECT:
        return &pmu->counters[reg.index].select;
    case REG_RELOAD_CAUSES:
        return &pmu->counters[reg.index].reload_causes;
    case REG_RELOAD:
        return &pmu->counters[reg.index].reload;
    default:
        return &pmu->controls[reg.kind % REG_CONTROLS_END];
    }
}

static uint64_t *lbr_word(struct intel_pmu *pmu, struct intel_register reg)
{
    struct lbr_entry *entry = pmu->part.arch_lbr_depths ? lbr_of_age(pmu, reg.index) : &pmu->lbrs[reg.index];
    return reg.kind == REG_LBR_FROM ? &entry->from : reg.kind == REG_LBR_TO ? &entry->to : &entry->info;
}

static uint64_t in_use(const struct intel_pmu *pmu)
{
    uint64_t used = pmu->interrupting | pmu->sampling ? IN_USE_INTERRUPTS : 0;
    for_each_bit (n, pmu->part.counters)
        if (n < FIRST_FIXED ? bits_of(pmu->counters[n].select.acting, 7, 0)
                            : fixed_control(pmu, n) & (FIXED_KERNEL | FIXED_USER))
            used |= BIT(n);
    return used;
}

static uint64_t counter_value(struct intel_pmu *pmu, uint32_t n)
{
    if (pmu->left_by_firmware & pmu->running & BIT(n))
        pmu->counters[n].value += 100 + chance(&pmu->faults, 1000);
    return pmu->counters[n].value;
}

static uint64_t register_value(struct intel_pmu *pmu, struct intel_register reg)
{
    switch (reg.kind) {
    case REG_NARROW_COUNTER:
        return counter_value(pmu, reg.index) & (acts(pmu, FAULT_LEGACY_READ_CUT_TO_32_BITS) ? UINT32_MAX : UINT64_MAX);
    case REG_COUNTER:
        return counter_value(pmu, reg.index);
    case REG_STATUS_RESET:
    case REG_STATUS_SET:
        return 0;
    case REG_METRICS:
        return read_metrics(pmu);
    case REG_LBR_TOP:
        return pmu->lbr_top;
    case REG_LBR_FROM:
    case REG_LBR_TO:
    case REG_LBR_INFO:
        return !pmu->lbrs_on && acts(pmu, FAULT_KVM_DROPS_IDLE_LBRS) ? 0 : *lbr_word(pmu, reg);
    case REG_STATUS:
        return pmu->status;
    case REG_IN_USE:
        return in_use(pmu);
    case REG_CAPABILITIES:
        return pmu->part.capabilities;
    case REG_SMI_COUNT:
        disturb_idle(pmu); /* software reads the count where it expects the PMU to stay idle */
        return pmu->smi_count;
    default:
        return control_of(pmu, reg)->written;
    }
}

bool intel_read(struct intel_pmu *pmu, uint32_t msr, uint64_t *value)
{
    struct intel_register reg = find_register(pmu, msr);
    if (reg.kind == REG_ABSENT)
        return false;
    catch_up(pmu, true);
    *value = mutate_read(&pmu->faults, reg.canonical, register_value(pmu, reg));
    return true;
}

bool intel_rdpmc(struct intel_pmu *pmu, uint32_t ecx, uint64_t *value)
{
    if (acts(pmu, FAULT_RDPMC_ALWAYS_FAULTS))
        return false;
    if (ecx == RDPMC_METRICS) {
        bool present = intel_read(pmu, METRICS_MSR, value);
        if (present && acts(pmu, FAULT_RDPMC_CUT_TO_32_BITS))
            *value = (uint32_t)*value;
        if (present && control(pmu, REG_FIXED_CONTROL) & FIXED_CLEAR_METRICS)
            restart_metrics(pmu);
        return present;
    }
    uint32_t index = ecx & ~RDPMC_FAST, number = index & ~RDPMC_FIXED;
    uint32_t n = number + (index & RDPMC_FIXED ? FIRST_FIXED : 0);
    if (number >= FIRST_FIXED || !(pmu->part.counters & BIT(n)) ||
        (ecx & RDPMC_FAST && !acts(pmu, FAULT_RDPMC_FAST_ACCEPTED)))
        return false;
    catch_up(pmu, true);
    *value = mutate_read(&pmu->faults, intel_counter_msr(n), counter_value(pmu, n));
    if (ecx & RDPMC_FAST || acts(pmu, FAULT_RDPMC_CUT_TO_32_BITS))
        *value = (uint32_t)*value;
    return true;
}

static void write_counter(struct intel_pmu *pmu, struct intel_register reg, uint64_t value)
{
    uint32_t n = reg.index;
    struct counter *counter = &pmu->counters[n];
    uint64_t old_deadline = counter->value + counter->overflow_lead;
    bool running = pmu->running & BIT(n), narrow = reg.kind == REG_NARROW_COUNTER;
    if (n == FIRST_FIXED + 2 && pmu->interrupting & BIT(n) && counter->value > FIXED2_NEARLY_FULL &&
        acts(pmu, FAULT_FIXED2_WRITE_RAISES_PMI))
        pmu->interrupt = true;
    if (narrow || (n >= FIRST_FIXED && acts(pmu, FAULT_FIXED_WRITE_SIGN_EXTENDED)))
        value = (uint64_t)(int64_t)(int32_t)value;
    if (running && acts(pmu, FAULT_RUNNING_WRITE_KEEPS_OLD_COUNT))
        value += counter->counted_since_start;

    load_counter(pmu, n, value);
    counter->written_negative = narrow && value & BIT(31);
    counter->overflow_lead = mutate_drop(&pmu->faults, reg.canonical, counter->value) - counter->value;
    if (running && acts(pmu, FAULT_RUNNING_WRITE_KEEPS_OLD_DEADLINE))
        counter->overflow_lead = old_deadline - counter->value;
    pmu->left_by_firmware &= ~BIT(n);
}

static void clear_status(struct intel_pmu *pmu, uint64_t bits)
{
    if (bits & pmu->stuck && acts(pmu, FAULT_OVERFLOW_STATUS_STUCK))
        bits &= ~pmu->stuck;
    /* Nothing says whether an armed counter still gives its record. */
    if (bits & pmu->armed && noise_strikes(&pmu->faults, 2))
        pmu->armed &= ~bits;
    pmu->status &= ~bits;
}

void set_control(struct intel_pmu *pmu, enum register_kind kind, uint64_t value)
{
    pmu->controls[kind] = (struct control){value, value};
}

/* What a write to a control does beyond storing the value. Returns the value to store. */
static uint64_t before_control_write(struct intel_pmu *pmu, struct intel_register reg, uint64_t value)
{
    uint64_t old = control_of(pmu, reg)->written;
    switch (reg.kind) {
    case REG_SELECT:
        pmu->left_by_firmware &= ~BIT(reg.index);
        break;
    case REG_FIXED_CONTROL:
        pmu->left_by_firmware &= GENERAL_BITS;
        break;
    case REG_GLOBAL_CONTROL:
        if (pmu->faults.on[FAULT_CONDCHGD_SET_AT_BOOT])
            pmu->status &= ~GLOBAL_CHANGED;
        if (value & ~old & BIT(FIRST_FIXED) && fixed_control(pmu, FIRST_FIXED) & (FIXED_KERNEL | FIXED_USER) &&
            acts(pmu, FAULT_FIXED0_START_OVERCOUNT))
            advance(pmu, FIRST_FIXED, fault_get_size(&pmu->faults, FAULT_FIXED0_START_OVERCOUNT, 32));
        break;
    case REG_PEBS_BASE:
        pmu->offset_frozen = false;
        break;
    case REG_PEBS_INDEX:
        if (pmu->offset_frozen && acts(pmu, FAULT_ARCH_PEBS_INDEX_NOT_REWOUND))
            return (value & ~INDEX_OFFSET) | (old & INDEX_OFFSET);
        break;
    case REG_LBR_DEPTH:
        memset(pmu->lbrs, 0, sizeof(pmu->lbrs));
        pmu->lbr_top = 0;
        break;
    default:
        break;
    }
    return value;
}

static void write_control(struct intel_pmu *pmu, struct intel_register reg, uint64_t value)
{
    value = before_control_write(pmu, reg, value);
    uint64_t acting = mutate_drop(&pmu->faults, reg.canonical, value);
    *control_of(pmu, reg) = (struct control){value, acting};
    if (reg.kind == REG_SELECT)
        pmu->counters[reg.index].event = intel_general_event(&pmu->part, reg.index, acting);
}

static void write_register(struct intel_pmu *pmu, struct intel_register reg, uint64_t value)
{
    switch (reg.kind) {
    case REG_NARROW_COUNTER:
    case REG_COUNTER:
        write_counter(pmu, reg, value);
        break;
    case REG_STATUS_RESET:
        clear_status(pmu, mutate_drop(&pmu->faults, reg.canonical, value));
        break;
    case REG_STATUS_SET:
        value = mutate_drop(&pmu->faults, reg.canonical, value);
        pmu->status |= value;
        pebs_arm_by_status(pmu, value);
        break;
    case REG_METRICS:
        write_metrics(pmu, value);
        break;
    case REG_LBR_TOP:
        pmu->lbr_top = value;
        break;
    case REG_LBR_FROM:
    case REG_LBR_TO:
    case REG_LBR_INFO:
        *lbr_word(pmu, reg) = value;
        break;
    default:
        write_control(pmu, reg, value);
    }
}

static bool accepts(struct intel_pmu *pmu, struct intel_register reg, uint64_t *value)
{
    uint64_t writable = intel_writable(&pmu->part, reg);
    if (reg.kind == REG_ABSENT || reg.kind >= REG_STATUS)
        return false;
    if (reg.kind == REG_DS_AREA)
        return *value + BIT(47) < BIT(48); /* canonical */
    if (reg.kind == REG_LBR_DEPTH)
        return !(*value & ~writable) && *value && pmu->part.arch_lbr_depths & BIT(*value / 8 - 1);
    if (pmu->leeway.ignores_reserved &&
        (reg.kind == REG_SELECT || (reg.kind == REG_COUNTER && reg.index >= FIRST_FIXED)))
        *value &= writable;
    if (pmu->part.guest && reg.kind == REG_COUNTER && reg.index >= FIRST_FIXED) /* KVM does not check these writes */
        *value &= writable;
    if (reg.kind == REG_GLOBAL_CONTROL && *value & ~writable && acts(pmu, FAULT_GLOBAL_CTRL_RESERVED_DROPPED))
        *value &= writable;
    if (reg.kind == REG_COUNTER && *value & ~writable)
        return acts(pmu, FAULT_WIDE_WRITE_ACCEPTED);
    return !(*value & ~writable) || (reg.kind == REG_GLOBAL_CONTROL && acts(pmu, FAULT_GLOBAL_CTRL_RESERVED_ACCEPTED));
}

bool intel_write(struct intel_pmu *pmu, uint32_t msr, uint64_t value)
{
    struct intel_register reg = find_register(pmu, msr);
    if (!accepts(pmu, reg, &value))
        return false;
    catch_up(pmu, true);
    write_register(pmu, reg, value);
    if (acts(pmu, FAULT_FIRMWARE_RECLAIMS_COUNTER))
        claim_cycle_counter(pmu);
    apply_controls(pmu);
    signal_overflows(pmu, false);
    return true;
}
