/* How one CPU departs from the plain model: its named faults, its mutations and its noise. */
#pragma once

#include "model/config.h"

enum fault {
#define FAULT(id, ...) id,
#include "model/faults.def"
#undef FAULT
    FAULT_TOTAL,
};

struct faults {
    bool on[FAULT_TOTAL];
    uint32_t odds[FAULT_TOTAL], amounts[FAULT_TOTAL]; /* of its fault_switch */
    bool noisy;
    uint32_t mutation_count;
    struct fault_switch mutations[CONFIG_FAULTS];
    uint64_t noise_state, chance_state;
    uint64_t injected; /* how often a fault, a mutation or the noise took effect */
};

void faults_init(struct faults *faults, const struct model_config *config, uint32_t cpu);

/* True one time in `odds`, and always for 0. */
bool draw_odds(struct faults *faults, uint32_t odds);

/*
 * Whether a fault that is on acts this time: one time in `default_odds`, unless the user gave other odds. Ask last,
 * when all its other conditions hold: a yes counts as an injection.
 */
static inline bool fault_acts_by_chance(struct faults *faults, enum fault fault, uint32_t default_odds)
{
    bool acts = faults->on[fault] && draw_odds(faults, faults->odds[fault] ?: default_odds);
    faults->injected += acts;
    return acts;
}

static inline bool fault_acts(struct faults *faults, enum fault fault)
{
    return fault_acts_by_chance(faults, fault, 0);
}

/* The size of a fault: `default_amount`, unless the user gave another. */
static inline uint32_t fault_get_size(const struct faults *faults, enum fault fault, uint32_t default_amount)
{
    return faults->amounts[fault] ?: default_amount;
}

/* That size if the fault acts, else 0. */
static inline uint32_t fault_get_amount(struct faults *faults, enum fault fault, uint32_t default_amount)
{
    return fault_acts(faults, fault) ? fault_get_size(faults, fault, default_amount) : 0;
}

/* What software reads from an MSR that holds `value`. */
uint64_t mutate_read(struct faults *faults, uint32_t msr, uint64_t value);
/* What the PMU acts on when an MSR holds `value`. Call it when the MSR is written, and keep the result. */
uint64_t mutate_drop(struct faults *faults, uint32_t msr, uint64_t value);
void mutate_record(struct faults *faults, uint64_t *words, uint32_t size);

/* A value below `bound` from a sequence that runs with or without noise: junk, latencies, a fault's own dice. */
uint64_t chance(struct faults *faults, uint64_t bound);
/* 0 without noise, else a value below `bound`. One that is not 0 counts as an injection. */
uint64_t noise(struct faults *faults, uint64_t bound);
/* False without noise, else true once in `odds` calls, which counts as an injection. */
bool noise_strikes(struct faults *faults, uint64_t odds);
