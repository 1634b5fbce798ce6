/* What an instruction costs at the front end: a branch predictor, and a memory of the code that has run before. */
#pragma once

#include "model/faults.h"

#define PREDICTOR_ENTRIES 1024U

/* One CPU's. All zeros is untrained. */
struct predictor {
    struct prediction {
        uint64_t target;
        uint8_t confidence; /* 0 to 3; the branch is predicted taken from 2 */
    } branches[PREDICTOR_ENTRIES];
    struct code_warmth {
        uint64_t rip;
        uint8_t runs;
    } code[PREDICTOR_ENTRIES];
};

/* Trains on a conditional or indirect branch, and says whether it was mispredicted. */
bool mispredicts(struct predictor *predictor, uint64_t rip, bool taken, uint64_t target);
/* What to multiply an instruction's cycles by: 1, or under `cold-first-run` and noise up to 8 for its first runs. */
uint32_t cold_factor(struct predictor *predictor, struct faults *faults, uint64_t rip);
