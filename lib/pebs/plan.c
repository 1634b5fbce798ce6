#include "lib/pebs/plan.h"

#include "lib/msr.h"

#define RETIRING_COUNTER       FIXED(6)
#define ARCH_INSTRUCTIONS_CODE 0x00c0
/* A pattern with this bit clear is 2^30 events or more from the wrap. */
#define FAR_FROM_WRAP BIT(30)

const char *const pebs_event_names[EVENT_KINDS + 1] = {"instructions", "branches", "taken", "loads", "stores", "own"};

/* The CFG_C bits that ask for each group, by the group's bit number. */
static const uint64_t cfg_c_groups[] = {
    CFG_C_AUXILIARY, CFG_C_GPR, CFG_C_XMM, CFG_C_LBR, CFG_C_GP | CFG_C_FIXED, CFG_C_METRICS, CFG_C_YMM,
};

uint32_t pebs_event_kinds(const struct pmu *pmu, uint32_t counter)
{
    if (is_fixed(counter))
        return counter == FIXED(0) ? BIT(EVENT_INSTRUCTIONS) : BIT(EVENT_OWN);
    uint32_t kinds = 0;
    for (uint32_t kind = 0; kind < EVENT_KINDS; kind++)
        kinds |= (pmu->core->events[kind].counters >> counter & 1) << kind;
    if (!(pmu->events & BIT(ARCH_INSTRUCTIONS)))
        kinds &= ~BIT(EVENT_INSTRUCTIONS);
    if (!(pmu->events & BIT(ARCH_BRANCHES)))
        kinds &= ~BIT(EVENT_BRANCHES);
    /* Some cores cannot sample instructions on counter 0, which for format 0 is the only one. */
    if (!pmu->core->known && counter == 0 && kinds & BIT(EVENT_BRANCHES) && pmu->pebs_format > 0)
        kinds &= ~BIT(EVENT_INSTRUCTIONS);
    return kinds;
}

struct pebs_event pebs_event(const struct pmu *pmu, uint32_t counter, uint32_t kind)
{
    static const uint32_t causes[EVENT_KINDS] = {0, IS_BRANCH, IS_BRANCH | IS_TAKEN, IS_LOAD, IS_STORE};
    if (kind == EVENT_OWN)
        return (struct pebs_event){.precision = counter <= SLOTS_COUNTER || counter == RETIRING_COUNTER ? NON_PRECISE
                                                                                                        : OCCASIONAL};
    bool conditional = kind == EVENT_TAKEN && pmu->core->traits & CORE_TAKEN_CONDITIONAL;
    return (struct pebs_event){pmu->core->events[kind].code, PRECISE,
                               causes[kind] | (conditional ? IS_CONDITIONAL : 0)};
}

struct pebs_event pebs_usual_event(const struct pmu *pmu, uint32_t counter)
{
    return pebs_event(pmu, counter, next_bit(pebs_event_kinds(pmu, counter) | BIT(EVENT_OWN), 0));
}

struct pebs_event pebs_event_in_company(const struct pmu *pmu, uint32_t counter)
{
    bool branches = pebs_event_kinds(pmu, counter) & BIT(EVENT_BRANCHES);
    return branches ? pebs_event(pmu, counter, EVENT_BRANCHES) : pebs_usual_event(pmu, counter);
}

uint32_t pebs_groups(const struct pmu *pmu)
{
    uint32_t groups = 0;
    if (pmu->pebs_baseline)
        groups = GROUP_MEMORY | GROUP_GPR | GROUP_XMM | GROUP_LBR |
                 (pmu->pebs_counters_group ? GROUP_COUNTERS | GROUP_METRICS : 0);
    for (uint32_t i = 0; i < COUNT_OF(cfg_c_groups); i++)
        groups |= (pmu->arch_pebs_groups & cfg_c_groups[i]) == cfg_c_groups[i] ? 1U << i : 0;
    if (pmu->pebs == PEBS_ARCH && !(pmu->arch_pebs_groups & CFG_C_ALLOW))
        groups &= ~(GROUP_COUNTERS | GROUP_METRICS);
    return pmu->metrics ? groups : groups & ~GROUP_METRICS;
}

/* PEBS_DATA_CFG has include bits for 16 + 8 counters. */
uint64_t pebs_snapshot_counters(const struct pmu *pmu)
{
    return pmu->pebs_counters & (pmu->pebs == PEBS_DS ? BITS(15, 0) | BITS(39, 32) : ~0ULL);
}

uint32_t pebs_lbr_depth(const struct pmu *pmu)
{
    uint32_t depths = pmu->lbr_depths & low_bits(LBR_LIMIT / 8);
    return depths ? 8 * (32 - (uint32_t)__builtin_clz(depths)) : LBR_LIMIT;
}

void pebs_plan_init(struct pebs_plan *plan, const struct pmu *pmu)
{
    memset(plan, 0, offsetof(struct pebs_plan, counters));
    plan->lbr_entries = plan->lbr_depth = pebs_lbr_depth(pmu);
    plan->capacity = PAGE_SIZE;
    plan->threshold = NO_THRESHOLD;
}

static uint64_t far_pattern(const struct pmu *pmu, uint32_t counter, uint64_t *random)
{
    return random_next(random) & counter_mask(pmu, counter) & ~FAR_FROM_WRAP;
}

struct pebs_counter *pebs_plan_add(struct pebs_plan *plan, const struct pmu *pmu, uint32_t counter,
                                   struct pebs_event event, uint64_t start, uint64_t *random)
{
    uint64_t mask = counter_mask(pmu, counter);
    uint64_t reset = far_pattern(pmu, counter, random) | (pmu->pebs == PEBS_ARCH ? ~CFG_C_RELOAD : 0);
    /* To KVM's host a value with the top bit clear is an expired period, which perf rearms after a preemption. */
    if (pmu->kvm)
        reset |= mask - (mask >> 1);
    if (!is_fixed(counter) && !pmu->full_width_writes && pmu->version < 6)
        start = (uint64_t)(int64_t)(int32_t)start;
    plan->sampling |= BIT(counter);
    plan->counters[counter] = (struct pebs_counter){event, EVTSEL_OS | EVTSEL_USR, start & mask, reset & mask};
    return &plan->counters[counter];
}

void pebs_plan_include(struct pebs_plan *plan, const struct pmu *pmu, uint64_t counters, uint64_t running, uint64_t key)
{
    if (plan->groups & GROUP_METRICS)
        counters |= BIT(SLOTS_COUNTER);
    plan->included |= counters;
    for_each_bit (counter, counters & ~plan->sampling) {
        struct pebs_event event = is_fixed(counter) ? pebs_usual_event(pmu, counter)
                                                    : (struct pebs_event){ARCH_INSTRUCTIONS_CODE, PRECISE, 0};
        uint64_t start = far_pattern(pmu, counter, &(uint64_t){key + counter}) | FAR_FROM_WRAP << 1;
        plan->counters[counter] = (struct pebs_counter){event, EVTSEL_OS | EVTSEL_USR, start, 0};
        plan->counting |= running & BIT(counter);
    }
}

uint64_t pebs_period(const struct pmu *pmu, uint32_t counter, uint64_t value)
{
    return (~value & counter_mask(pmu, counter)) + 1;
}

uint32_t pebs_plan_groups(const struct pebs_plan *plan, uint64_t triggers)
{
    return triggers & plan->adaptive ? plan->groups : plan->other_groups;
}

uint32_t pebs_plan_size(const struct pebs_plan *plan, const struct pmu *pmu, uint64_t triggers)
{
    /* Without entries and values, by the group's bit number */
    static const uint32_t adaptive[] = {32, 144, 256, 0, 0, 16, 0, BASIC_SIZE};
    static const uint32_t architectural[] = {64, 160, 256, 48, 0, 16, 256, 64};
    if (pmu->pebs_format < 4)
        return pebs_fixed_size(pmu->pebs_format);

    uint32_t groups = pebs_plan_groups(plan, triggers), size = 0;
    for_each_bit (group, groups | GROUP_BASIC)
        size += (pmu->pebs == PEBS_ARCH ? architectural : adaptive)[group];
    if (groups & (GROUP_XMM | GROUP_YMM) && pmu->pebs == PEBS_ARCH)
        size += 16;
    if (groups & GROUP_LBR)
        size += LBR_ENTRY_SIZE * pebs_plan_lbr_entries(plan);
    if (groups & (GROUP_COUNTERS | GROUP_METRICS))
        size += 16 + (groups & GROUP_COUNTERS ? 8 * count_bits(plan->included) : 0);
    return size;
}

uint64_t pebs_plan_data_cfg(const struct pebs_plan *plan)
{
    uint64_t general = plan->included & 0xffff, fixed = plan->included >> FIXED(0) & 0xff;
    uint64_t entries = plan->groups & GROUP_LBR ? plan->lbr_entries - 1 : 0;
    return plan->groups | entries << DATA_CFG_LBR_SHIFT | (general | fixed << 16) << DATA_CFG_COUNT_SHIFT;
}

uint64_t pebs_plan_cfg_c(const struct pebs_plan *plan, const struct pmu *pmu, uint32_t counter)
{
    uint64_t value = plan->included & BIT(counter) ? CFG_C_ALLOW & pmu->arch_pebs_groups : 0;
    if (!(plan->sampling & BIT(counter)))
        return value;
    for_each_bit (group, pebs_plan_groups(plan, BIT(counter)))
        value |= cfg_c_groups[group];
    return value | CFG_C_ENABLE | (plan->counters[counter].reset & CFG_C_RELOAD);
}
