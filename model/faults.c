#include "model/faults.h"

void faults_init(struct faults *faults, const struct model_config *config, uint32_t cpu)
{
    uint64_t seed = config->seed;
    *faults = (struct faults){.noisy = config->noisy};
    faults->noise_state = random_next(&seed) + cpu;
    faults->chance_state = random_next(&seed) + cpu;
    for (uint32_t i = 0; i < config->switch_count; i++) {
        const struct fault_switch *chosen = &config->switches[i];
        if (chosen->cpu != CONFIG_EVERY_CPU && chosen->cpu != cpu)
            continue;
        if (chosen->kind == SWITCH_NAMED) {
            faults->on[chosen->target] = true;
            faults->odds[chosen->target] = chosen->odds;
            faults->amounts[chosen->target] = chosen->amount;
        } else {
            faults->mutations[faults->mutation_count++] = *chosen;
        }
    }
}

bool draw_odds(struct faults *faults, uint32_t odds)
{
    return !odds || !chance(faults, odds);
}

static uint64_t mutated_bits(struct faults *faults, enum switch_kind kind, uint32_t target)
{
    uint64_t bits = 0;
    for (uint32_t i = 0; i < faults->mutation_count; i++)
        if (faults->mutations[i].kind == kind && faults->mutations[i].target == target &&
            draw_odds(faults, faults->mutations[i].odds))
            bits |= BIT(faults->mutations[i].bit);
    return bits;
}

static uint64_t invert(struct faults *faults, uint64_t value, uint64_t bits)
{
    faults->injected += bits != 0;
    return value ^ bits;
}

uint64_t mutate_read(struct faults *faults, uint32_t msr, uint64_t value)
{
    return invert(faults, value, mutated_bits(faults, SWITCH_READ, msr));
}

uint64_t mutate_drop(struct faults *faults, uint32_t msr, uint64_t value)
{
    return invert(faults, value, value & mutated_bits(faults, SWITCH_DROP, msr));
}

void mutate_record(struct faults *faults, uint64_t *words, uint32_t size)
{
    for (uint32_t offset = 0; faults->mutation_count && offset < size; offset += sizeof(*words), words++)
        *words = invert(faults, *words, mutated_bits(faults, SWITCH_RECORD, offset));
}

uint64_t chance(struct faults *faults, uint64_t bound)
{
    return random_next(&faults->chance_state) % bound;
}

uint64_t noise(struct faults *faults, uint64_t bound)
{
    uint64_t value = faults->noisy ? random_next(&faults->noise_state) % bound : 0;
    faults->injected += value != 0;
    return value;
}

bool noise_strikes(struct faults *faults, uint64_t odds)
{
    bool strikes = faults->noisy && random_next(&faults->noise_state) % odds == 0;
    faults->injected += strikes;
    return strikes;
}
