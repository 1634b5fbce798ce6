/* What the devices of both vendors do alike with a retired instruction. */
#pragma once

#include "model/cache.h"
#include "model/device.h"
#include "model/predictor.h"

/* Acts on CLFLUSH, prefetches, INVLPG and TLB flushes. */
void maintain_caches(struct caches *caches, const struct vcpu *vcpu, const struct retired *instruction);
/* Trains the predictor if the instruction is a branch that needs it. */
bool was_mispredicted(struct predictor *predictor, const struct retired *instruction);
/* How many times the retired events of the current instruction count: 1 without a fault. */
uint32_t draw_retired_weight(struct faults *faults);
/* Hands the count of injections to the hypervisor. */
void report_injections(struct faults *faults, struct vcpu *vcpu);

static inline bool is_uncached(const struct mapping *mapping)
{
    return mapping->type == MEMORY_UC || mapping->type == MEMORY_WC;
}
