/* Bounds on what an SMI or an unknown NMI can explain, so that retries do not hide a defect. */
#pragma once

#include "lib/verdict.h"

enum disturbance_source {
    DISTURBANCE_SMI,
    DISTURBANCE_NMI,
    DISTURBANCE_SOURCES,
};

/* What interrupted one attempt */
struct disturbance {
    uint32_t smi_count, nmi_count;
    uint64_t duration_us; /* of the attempt */
};

/* The attempts of one suite on one CPU */
struct disturbance_history {
    uint64_t attempt_count, duration_us;
    uint64_t discarded[DISTURBANCE_SOURCES]; /* by cases that then had an undisturbed attempt */
};

/* Whether `disturbance` can account for the kind and the size of `finding`. */
bool disturbance_explains(const struct disturbance *disturbance, const struct finding *finding);
/* Returns how many of the attempts in `history` may be discarded for `source`. */
uint64_t disturbance_get_discard_limit(const struct disturbance_history *history, enum disturbance_source source);
