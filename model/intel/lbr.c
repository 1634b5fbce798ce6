/* Last branch records, legacy (SDM vol 3B 19.4.8 to 19.12) and architectural (chapter 20). Both are one ring. */
#include "model/intel/pmu.h"

#define CONTROL_CALL_STACK BIT(3)
#define SELECT_CALL_STACK  BIT(9)
#define MISPREDICTED       BIT(63)
#define CYCLES_VALID       BIT(60)
#define TYPE_SHIFT         56U
#define COUNTS_SHIFT       32U
#define CYCLES_LIMIT       0xffffU
#define HIDDEN_ADDRESS     UINT64_MAX

/* The bit of LBR_SELECT that suppresses a branch, the bit of LBR_CTL that admits it, and its architectural type */
static const struct {
    uint8_t select_bit, control_bit, type;
} kinds[] = {
    [BRANCH_CONDITIONAL] = {2, 16, 0}, [BRANCH_JUMP] = {7, 17, 2},   [BRANCH_INDIRECT_JUMP] = {6, 18, 1},
    [BRANCH_CALL] = {3, 19, 4},        [BRANCH_RETURN] = {5, 21, 5}, [BRANCH_INDIRECT_CALL] = {4, 20, 3},
    [BRANCH_FAR] = {8, 22, 8},
};

uint32_t lbr_depth(const struct intel_pmu *pmu)
{
    if (!pmu->part.arch_lbr_depths)
        return pmu->part.legacy_lbr_depth;
    return MAX(control(pmu, REG_LBR_DEPTH), 8U);
}

struct lbr_entry *lbr_of_age(struct intel_pmu *pmu, uint32_t age)
{
    uint32_t depth = lbr_depth(pmu);
    return &pmu->lbrs[(pmu->lbr_top + depth - age) % depth];
}

static bool legacy_entry(const struct intel_pmu *pmu, const struct retired *branch, struct lbr_entry *entry)
{
    uint32_t format = pmu->part.lbr_format;
    if (format == 3 || format == 4 || format == 6) { /* these keep their flags in the addresses */
        entry->from = (entry->from & low_bits(format == 4 ? 61 : 63)) | (entry->info & MISPREDICTED);
        if (format == 6)
            entry->to = (entry->to & low_bits(48)) | entry->info << 48;
    }
    return !(control(pmu, REG_LBR_SELECT) & (level_of(branch->next_cpl) | BIT(kinds[branch->branch].select_bit)));
}

static bool arch_entry(const struct intel_pmu *pmu, const struct retired *branch, struct lbr_entry *entry)
{
    uint64_t settings = control(pmu, REG_LBR_CONTROL), levels = bits_of(settings, 2, 1);
    if (!(levels & level_of(branch->cpl)))
        entry->from = HIDDEN_ADDRESS;
    if (!(levels & level_of(branch->next_cpl)))
        entry->to = HIDDEN_ADDRESS;
    entry->info |= CYCLES_VALID | (uint64_t)kinds[branch->branch].type << TYPE_SHIFT;
    for (uint32_t n = 0; n < COUNT_OF(pmu->lbr_counts); n++)
        entry->info |= (uint64_t)MIN(pmu->lbr_counts[n], 3U) << (COUNTS_SHIFT + 2 * n);
    return levels & (level_of(branch->cpl) | level_of(branch->next_cpl)) &&
           settings & BIT(kinds[branch->branch].control_bit);
}

bool lbr_log(struct intel_pmu *pmu, const struct retired *branch, bool mispredicted)
{
    struct lbr_entry entry = {branch->ip, branch->next_ip,
                              (mispredicted ? MISPREDICTED : 0) | MIN(pmu->lbr_cycles, CYCLES_LIMIT)};
    uint32_t depth = lbr_depth(pmu);
    if (branch->branch == BRANCH_CALL && branch->next_ip == branch->ip + branch->length)
        return false;
    if (!(pmu->part.arch_lbr_depths ? arch_entry : legacy_entry)(pmu, branch, &entry))
        return false;
    if (branch->branch == BRANCH_RETURN &&
        (control(pmu, REG_LBR_CONTROL) & CONTROL_CALL_STACK || control(pmu, REG_LBR_SELECT) & SELECT_CALL_STACK)) {
        *lbr_of_age(pmu, 0) = (struct lbr_entry){0};
        pmu->lbr_top = (pmu->lbr_top + depth - 1) % depth;
        return false;
    }
    pmu->lbr_top = (pmu->lbr_top + 1) % depth;
    pmu->lbrs[pmu->lbr_top] = entry;
    pmu->lbr_cycles = 0;
    memset(pmu->lbr_counts, 0, sizeof(pmu->lbr_counts));
    return true;
}
