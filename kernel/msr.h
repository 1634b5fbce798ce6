/*
 * How drivers and suites reach the PMU's MSRs. Accesses are traced for `case=`, and what was written is remembered, to
 * skip writes that change nothing and to show the programmed registers with a failure.
 */
#pragma once

#include "lib/run/tally.h"

uint64_t msr_read(uint32_t index);
void msr_write(uint32_t index, uint64_t value);
/* Writes unless that was the last value written. For controls that the hardware never changes, through one address. */
void msr_set(uint32_t index, uint64_t value);
/* Each returns false on #GP. */
bool msr_try_read(uint32_t index, uint64_t *value);
bool msr_try_write(uint32_t index, uint64_t value);
/* Accounts for a write that assembly code made. */
void msr_written(uint32_t index, uint64_t value);

/* The rest is for the runner. All but msr_init() are about the calling CPU. */

void msr_init(void);
/* Makes the next msr_set() of every register write. */
void msr_forget(void);
/* `verdict` is where the attempt's findings go. */
void msr_begin_attempt(const struct verdict *verdict, bool tracing);
/* The last non-zero value that the attempt had given each register when it made `verdict->findings[finding_index]`. */
void msr_get_programmed(uint32_t finding_index, struct programmed *registers);
/* Logs the accesses since the last call. They are kept until then, because logging would be counted. */
void msr_log_trace(void);
