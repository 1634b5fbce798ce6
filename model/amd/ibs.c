/* The control of both IBS units: their MSRs, counting towards a tag, holding a sample, and the interrupt. */
#include "model/amd/ibs.h"

#define IBS_OFFSET_VALID BIT(8)
#define EXTENDED_LVTS    4U
#define FETCH_COUNT      BITS(31, 16)
#define FETCH_RANDOM     BIT(57)
#define FETCH_COUNT_BITS 20U
#define OP_COUNT         BITS(58, 32)
#define RESTART_COUNTS   128U /* the op counter restarts from a random value below this */
#define VECTOR_NMI       2U
#define LATE_NMI_LIMIT   200U
#define WRITE_SHADOW     128U
#define LOST_NMI_ODDS    200U

void amd_ibs_reset(struct amd *amd, const struct model_config *config, uint32_t cpu)
{
    uint64_t *control = ibs_register(amd, AMD_IBS_CTL);
    if (amd->part.family != 0x10) /* whose firmware leaves the choice to the operating system */
        *control = IBS_OFFSET_VALID | (config->noisy ? config->seed % EXTENDED_LVTS : 0);
    profile_msr(config_profile(config, cpu), AMD_IBS_CTL, control);
    amd->ibs.shadow = config->noisy && config->seed % 3 == 1 ? WRITE_SHADOW : 0;
}

static uint64_t ibs_control(struct amd *amd)
{
    uint32_t assigned = amd_northbridge_ibs_control(amd);
    return assigned ? assigned : *ibs_register(amd, AMD_IBS_CTL);
}

static uint32_t ibs_lvt(struct amd *amd)
{
    return GUEST_EXTENDED_LVT(ibs_control(amd) % EXTENDED_LVTS);
}

static uint64_t bits_with(const struct amd *amd, enum amd_ibs_feature feature, uint64_t bits)
{
    return bits_if(amd_has(&amd->part, feature), bits);
}

static uint64_t writable_bits(const struct amd *amd, uint32_t msr)
{
    switch (msr) {
    case AMD_FETCH_CTL:
        return BITS(58, 0) | bits_with(amd, HAS_ZEN4_EXTENSIONS, BITS(61, 59));
    case AMD_OP_CTL:
        return BITS(15, 0) | OP_ENABLE | OP_VALID | BITS(51, 32) | bits_with(amd, HAS_ZEN4_EXTENSIONS, BIT(16)) |
               bits_with(amd, HAS_OP_COUNTING, OP_COUNTS_OPS) | bits_with(amd, HAS_LOAD_LATENCY, BITS(63, 59)) |
               bits_with(amd, HAS_LONG_PERIOD, BITS(26, 20) | BITS(58, 52));
    case AMD_OP_CTL2:
        return bits_with(amd, HAS_DISABLE, CTL2_DISABLE) | bits_with(amd, HAS_BIT63_FILTER, BITS(2, 1)) |
               bits_with(amd, HAS_STREAMING_FILTER, BIT(3));
    case AMD_FETCH_CTL2:
        return bits_with(amd, HAS_DISABLE, CTL2_DISABLE) | bits_with(amd, HAS_FETCH_LATENCY, BITS(4, 1)) |
               bits_with(amd, HAS_BIT63_FILTER, BITS(6, 5));
    default:
        return ~0ULL;
    }
}

uint64_t amd_ibs_read(struct amd *amd, uint32_t msr)
{
    uint64_t value = *ibs_register(amd, msr);
    if (msr == AMD_OP_RIP && fault_acts(&amd->faults, FAULT_IBS_READ_CLEARS_VALID))
        *ibs_register(amd, AMD_OP_CTL) &= ~OP_VALID;
    if (msr == AMD_IBS_CTL)
        return ibs_control(amd);
    if (amd->part.guest && (msr == AMD_FETCH_PHYSICAL || msr == AMD_DC_PHYSICAL))
        return 0;
    if (msr == AMD_FETCH_CTL)
        return (value & ~FETCH_COUNT) | (uint64_t)(amd->ibs.fetch.count >> 4) << 16;
    if (msr == AMD_OP_CTL)
        return (value & ~OP_COUNT) | bits_with(amd, HAS_WRITABLE_COUNT, (uint64_t)amd->ibs.op.count << 32);
    return value;
}

static void update_counting(struct amd *amd, struct ibs_unit *unit, uint64_t enable, uint64_t valid)
{
    unit->counting = unit->period && !(unit->acting_ctl & valid) &&
                     (!(unit->acting_ctl2 & CTL2_DISABLE) || fault_acts(&amd->faults, FAULT_IBS_DISABLE_BIT_IGNORED)) &&
                     (unit->acting_ctl & enable || fault_acts(&amd->faults, FAULT_IBS_ENABLE_BIT_IGNORED));
}

static uint32_t first_fetch_count(struct amd *amd)
{
    return amd->ibs.fetch.acting_ctl & FETCH_RANDOM ? chance(&amd->faults, 16) : 0;
}

static void write_fetch_ctl(struct amd *amd, uint64_t acting)
{
    struct ibs_unit *unit = &amd->ibs.fetch;
    bool stays_on = unit->acting_ctl & acting & FETCH_ENABLE, turns_on = ~unit->acting_ctl & acting & FETCH_ENABLE;
    bool loads_on_edge = amd->part.family >= 0x16 && amd->part.family <= 0x18;
    unit->acting_ctl = acting;
    unit->period = bits_of(acting, 15, 0) << 4;
    if (stays_on && (loads_on_edge || fault_acts(&amd->faults, FAULT_IBS_FETCH_COUNT_NOT_RESET)))
        return;
    unit->count = first_fetch_count(amd);
    if (!amd_is_bulldozer(amd)) /* erratum 719: a whole period passes, whatever count is written */
        unit->count |= bits_of(acting, 31, 16) << 4;
    if (turns_on && fault_acts(&amd->faults, FAULT_IBS_FETCH_STARTS_AT_MAXIMUM))
        unit->count = unit->period;
}

static void write_op_ctl(struct amd *amd, uint64_t acting)
{
    struct ibs_unit *unit = &amd->ibs.op;
    if (unit->acting_ctl & OP_VALID && acting & OP_ENABLE && fault_acts(&amd->faults, FAULT_IBS_NO_RESUME))
        acting |= OP_VALID;
    unit->acting_ctl = acting;
    unit->period = bits_of(acting, 15, 0) << 4 | (acting & BITS(26, 20));
    unit->count = bits_with(amd, HAS_WRITABLE_COUNT, bits_of(acting, 58, 32));
    amd->ibs.undelivered = false;
    amd->ibs.shadow_left = amd->ibs.shadow;
}

/* A sample can complete just before or just after the write that stops its unit clears Val. See also erratum 420. */
static void race_with_stop(struct amd *amd, uint32_t ctl, uint64_t valid)
{
    struct faults *faults = &amd->faults;
    if (guest_raising(amd->vcpu, ibs_lvt(amd)) ||
        !(amd->part.family == 0x10 || fault_acts(faults, FAULT_IBS_LATE_NMI) || noise_strikes(faults, 8)))
        return;
    *ibs_register(amd, ctl) |= chance(faults, 2) ? valid : 0;
    guest_raise(amd->vcpu, ibs_lvt(amd), chance(faults, LATE_NMI_LIMIT << chance(faults, 5)), 0);
}

bool amd_ibs_write(struct amd *amd, uint32_t msr, uint64_t value)
{
    struct ibs *ibs = &amd->ibs;
    if (msr == AMD_IBS_CTL || value & ~writable_bits(amd, msr))
        return false;
    *ibs_register(amd, msr) = value;
    uint64_t acting = mutate_drop(&amd->faults, msr, value);
    if (msr == AMD_OP_CTL && ibs->op.counting && !(acting & OP_ENABLE))
        race_with_stop(amd, msr, OP_VALID);
    if (msr == AMD_FETCH_CTL && ibs->fetch.counting && !(acting & FETCH_ENABLE))
        race_with_stop(amd, msr, FETCH_VALID);

    if (msr == AMD_OP_CTL)
        write_op_ctl(amd, acting);
    else if (msr == AMD_FETCH_CTL)
        write_fetch_ctl(amd, acting);
    else if (msr == AMD_OP_CTL2)
        ibs->op.acting_ctl2 = acting;
    else if (msr == AMD_FETCH_CTL2)
        ibs->fetch.acting_ctl2 = acting;
    update_counting(amd, &ibs->op, OP_ENABLE, OP_VALID);
    update_counting(amd, &ibs->fetch, FETCH_ENABLE, FETCH_VALID);
    return true;
}

static void hold_sample(struct amd *amd, struct ibs_unit *unit, uint32_t ctl, uint64_t valid)
{
    *ibs_register(amd, ctl) |= valid;
    unit->acting_ctl |= mutate_drop(&amd->faults, ctl, valid);
    unit->counting = !(unit->acting_ctl & valid);
    unit->samples++;
    if (ctl == AMD_OP_CTL && fault_acts_by_chance(&amd->faults, FAULT_IBS_OP_INTERRUPT_LOST, LOST_NMI_ODDS))
        return;
    uint32_t delay = amd_latency(amd);
    if (fault_acts(&amd->faults, FAULT_IBS_LATE_NMI))
        delay += chance(&amd->faults, LATE_NMI_LIMIT);
    guest_raise(amd->vcpu, ibs_lvt(amd), delay, fault_acts(&amd->faults, FAULT_IBS_LVT_MASKED) ? RAISE_SETS_MASK : 0);
}

/* The match is for equality: a count that starts above the period must wrap first. */
static bool expires(struct ibs_unit *unit, uint32_t amount, uint32_t width)
{
    if (amount > ((unit->period - unit->count) & low_bits(width)))
        return true;
    unit->count = (unit->count + amount) & low_bits(width);
    return false;
}

static bool has_erratum_1215(const struct amd *amd)
{
    return amd->part.family == 0x17 && amd->part.model >= 0x30;
}

static bool halt_harms_sample(const struct amd *amd)
{
    const bool *on = amd->faults.on;
    return on[FAULT_IBS_VALID_LOST_IN_IDLE] || on[FAULT_IBS_ADDRESS_LOST_IN_IDLE] || has_erratum_1215(amd);
}

static bool step_op(struct amd *amd, const struct step *step)
{
    struct ibs_unit *unit = &amd->ibs.op;
    struct faults *faults = &amd->faults;
    uint32_t width = amd_has(&amd->part, HAS_LONG_PERIOD) ? 27 : 20;
    uint32_t amount =
        unit->acting_ctl & OP_COUNTS_OPS ? step->ops : step->cycles << fault_acts(faults, FAULT_IBS_CYCLES_DOUBLED);
    bool lost = amd->ibs.shadow_left;
    amd->ibs.shadow_left -= MIN(amount, amd->ibs.shadow_left);
    if (!expires(unit, amount, width))
        return false;
    faults->injected += lost;
    bool scattered = fault_acts(faults, FAULT_IBS_COUNT_LOW_BITS_RANDOM) || faults->noisy;
    unit->count = scattered ? chance(faults, RESTART_COUNTS) : 0;
    uint32_t skipped = fault_get_size(faults, FAULT_IBS_OP_SAMPLE_SKIPPED, 1);
    if (++unit->expiries % (skipped + 3) < skipped && fault_acts(faults, FAULT_IBS_OP_SAMPLE_SKIPPED))
        return false;
    if (lost || !amd_sample_op(amd, step)) {
        unit->count = chance(faults, RESTART_COUNTS);
    } else {
        unit->count += noise(faults, 2) * bits_of(*ibs_register(amd, AMD_OP_DATA), 31, 16);
        hold_sample(amd, unit, AMD_OP_CTL, OP_VALID);
        amd->ibs.undelivered = halt_harms_sample(amd) && !(guest_lvt(amd->vcpu, ibs_lvt(amd)) & GUEST_LVT_MASKED);
    }
    return true;
}

static void step_fetch(struct amd *amd, const struct step *step)
{
    struct ibs_unit *unit = &amd->ibs.fetch;
    uint64_t ip = step->instruction->ip;
    struct mapping mapping;
    if (!step->fetched || !guest_translate(amd->vcpu, ip, &mapping))
        return;
    struct cache_outcome outcome = cache_access(&amd->code_caches, ip, mapping.physical, false, is_uncached(&mapping));
    if (!expires(unit, 1, FETCH_COUNT_BITS))
        return;
    if (amd_sample_fetch(amd, step, &mapping, outcome))
        hold_sample(amd, unit, AMD_FETCH_CTL, FETCH_VALID);
    else
        unit->count = first_fetch_count(amd);
}

static void halt(struct amd *amd)
{
    amd->ibs.halted = true;
    if (amd->ibs.undelivered && (fault_acts(&amd->faults, FAULT_IBS_VALID_LOST_IN_IDLE) || has_erratum_1215(amd)))
        *ibs_register(amd, AMD_OP_CTL) &= ~OP_VALID;
    if (amd->ibs.undelivered && fault_acts(&amd->faults, FAULT_IBS_ADDRESS_LOST_IN_IDLE))
        *ibs_register(amd, AMD_OP_RIP) = 0;
    amd->ibs.undelivered = false;
}

bool amd_ibs_step(struct amd *amd, const struct step *step)
{
    if (amd->ibs.fetch.counting)
        step_fetch(amd, step);
    bool tagged = amd->ibs.op.counting && step_op(amd, step);
    if (step->instruction->classes & INSTRUCTION_HLT)
        halt(amd);
    return tagged;
}

void amd_ibs_transfer(struct amd *amd, const struct transfer *transfer)
{
    uint8_t vector = guest_lvt(amd->vcpu, ibs_lvt(amd));
    if (transfer->vector == (vector ? vector : VECTOR_NMI))
        amd->ibs.undelivered = false;
}
