#include "model/predictor.h"

#define SURE_TAKEN  3U
#define COLD_RUNS   3U
#define COLD_FACTOR 8U

bool mispredicts(struct predictor *predictor, uint64_t rip, bool taken, uint64_t target)
{
    struct prediction *entry = &predictor->branches[rip % PREDICTOR_ENTRIES];
    bool wrong = taken != (entry->confidence > SURE_TAKEN / 2) || (taken && entry->target != target);
    if (taken)
        *entry = (struct prediction){target, MIN(entry->confidence + 1U, SURE_TAKEN)};
    else if (entry->confidence)
        entry->confidence--;
    return wrong;
}

uint32_t cold_factor(struct predictor *predictor, struct faults *faults, uint64_t rip)
{
    if (!faults->on[FAULT_COLD_FIRST_RUN] && !faults->noisy)
        return 1;
    struct code_warmth *entry = &predictor->code[rip % PREDICTOR_ENTRIES];
    if (entry->rip != rip)
        *entry = (struct code_warmth){rip, 0};
    if (entry->runs == COLD_RUNS)
        return 1;
    faults->injected++;
    return COLD_FACTOR >> entry->runs++;
}
