/* Retries for the fixtures. Each names a row of lib/tolerances/retries.def, which bounds it. */
#pragma once

#include "kernel/suite.h"

/* The row for an attempt that something outside the kernel may have disturbed. */
static inline enum tolerance_id get_disturbance_tolerance(const struct pmu *pmu)
{
    return pmu->guest ? TOLERANCE_RETRY_HOST : TOLERANCE_RETRY_SMI;
}

/* As case_retry(), and records `cause` for retry_end_attempt(). */
bool retry_request(struct run *run, enum tolerance_id cause, uint32_t limit, bool for_record);
/* Requests a retry for a failure that a disturbance of its size can explain. Any other failure stands. */
void retry_if_disturbed(struct run *run, struct finding *finding, uint32_t limit);
/* Replaces the cause of the last retry, if it was `assumed`, when this attempt has shown the real one. */
void retry_correct_cause(struct run *run, enum tolerance_id assumed, enum tolerance_id actual);
/* Call at the end of each attempt. Counts the case, and checks the rate of the cause if a retry made it pass. */
void retry_end_attempt(struct run *run);
