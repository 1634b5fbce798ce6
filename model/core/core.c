#include "model/core/core.h"

void maintain_caches(struct caches *caches, const struct vcpu *vcpu, const struct retired *instruction)
{
    struct mapping mapping;
    if (instruction->classes & INSTRUCTION_CLFLUSH && guest_translate(vcpu, instruction->address, &mapping))
        cache_flush_line(mapping.physical);
    if (instruction->classes & INSTRUCTION_PREFETCH && guest_translate(vcpu, instruction->address, &mapping))
        cache_access(caches, instruction->address, mapping.physical, false, is_uncached(&mapping));
    if (instruction->classes & INSTRUCTION_INVLPG)
        tlb_flush_page(caches, instruction->address);
    if (instruction->classes & INSTRUCTION_FLUSH_TLB)
        tlb_flush(caches);
}

bool was_mispredicted(struct predictor *predictor, const struct retired *instruction)
{
    bool predicted = instruction->branch == BRANCH_CONDITIONAL || instruction->branch == BRANCH_INDIRECT_JUMP ||
                     instruction->branch == BRANCH_INDIRECT_CALL;
    return predicted && mispredicts(predictor, instruction->ip, instruction->taken, instruction->next_ip);
}

uint32_t draw_retired_weight(struct faults *faults)
{
    constexpr uint32_t ODDS = 8;
    if (fault_acts_by_chance(faults, FAULT_RETIRED_EVENTS_LOST, ODDS))
        return 0;
    bool added = fault_acts_by_chance(faults, FAULT_RETIRED_EVENTS_ADDED, ODDS);
    return 1 + (added ? fault_get_size(faults, FAULT_RETIRED_EVENTS_ADDED, 1) : 0);
}

void report_injections(struct faults *faults, struct vcpu *vcpu)
{
    for (; faults->injected; faults->injected--)
        model_count_injected(vcpu);
}
