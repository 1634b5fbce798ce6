#include "kernel/pmu/lbr.h"

#include "kernel/msr.h"
#include "lib/msr.h"

#define LBR_MISPREDICTED BIT(63)
#define LBR_CYCLES       BITS(15, 0)

uint32_t lbr_control_msr(const struct pmu *pmu)
{
    return pmu->arch_lbr ? MSR_ARCH_LBR_CTL : MSR_DEBUGCTL;
}

uint64_t lbr_recording(const struct pmu *pmu)
{
    return pmu->arch_lbr ? ARCH_LBR_RECORD_ALL : DEBUGCTL_LBR;
}

void lbr_set_depth(const struct pmu *pmu, uint32_t depth)
{
    if (!pmu->lbr_depths)
        return;
    if (pmu->arch_lbr)
        msr_set(MSR_ARCH_LBR_DEPTH, depth);
    else
        msr_set(MSR_LBR_SELECT, 0);
}

/* The numbers of an entry's three MSRs. The legacy stack is a ring whose newest entry is at `top`. */
static struct lbr_entry registers_of(const struct pmu *pmu, uint32_t top, uint32_t age)
{
    uint32_t slot = (top - age) % LBR_LIMIT;
    if (pmu->arch_lbr)
        return (struct lbr_entry){MSR_ARCH_LBR_FROM(age), MSR_ARCH_LBR_TO(age), MSR_ARCH_LBR_INFO(age)};
    return (struct lbr_entry){MSR_LBR_FROM(slot), MSR_LBR_TO(slot), MSR_LBR_INFO(slot)};
}

static uint64_t canonical_pattern(uint64_t *random)
{
    return (uint64_t)((int64_t)random_next(random) >> 16);
}

void lbr_fill(const struct pmu *pmu, uint32_t count, uint64_t *random, struct lbr_entry *addresses)
{
    uint32_t top = random_next(random) % LBR_LIMIT;
    if (!pmu->arch_lbr)
        msr_write(MSR_LBR_TOS, top);
    for (uint32_t age = 0; age < count; age++) {
        struct lbr_entry msrs = registers_of(pmu, top, age);
        uint64_t from = canonical_pattern(random), to = canonical_pattern(random);
        msr_write((uint32_t)msrs.from, from);
        msr_write((uint32_t)msrs.to, to);
        if (addresses)
            addresses[age] = (struct lbr_entry){.from = from, .to = to};
        msr_try_write((uint32_t)msrs.info, random_next(random) & (LBR_MISPREDICTED | LBR_CYCLES));
    }
}

static uint64_t read_or_zero(uint64_t index)
{
    uint64_t value;
    return msr_try_read((uint32_t)index, &value) ? value : 0;
}

void lbr_read(const struct pmu *pmu, uint32_t count, struct lbr_entry *entries)
{
    uint32_t top = pmu->arch_lbr ? 0 : (uint32_t)read_or_zero(MSR_LBR_TOS);
    for (uint32_t age = 0; age < count; age++) {
        struct lbr_entry msrs = registers_of(pmu, top, age);
        entries[age] = (struct lbr_entry){read_or_zero(msrs.from), read_or_zero(msrs.to), read_or_zero(msrs.info)};
    }
}
