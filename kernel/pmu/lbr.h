/* The last branch records, legacy and architectural, as far as PEBS copies them. */
#pragma once

#include "lib/pebs/judge.h"

/* Writing lbr_recording() to this MSR starts the recording of every branch, and writing 0 stops it. */
uint32_t lbr_control_msr(const struct pmu *pmu);
uint64_t lbr_recording(const struct pmu *pmu);

void lbr_set_depth(const struct pmu *pmu, uint32_t depth);
/* Gives each of the `count` newest entries a pattern of its own. `addresses` may be null, or gets their from and to. */
void lbr_fill(const struct pmu *pmu, uint32_t count, uint64_t *random, struct lbr_entry *addresses);
/* The `count` newest entries, newest first. A register that a hypervisor withholds reads as 0. */
void lbr_read(const struct pmu *pmu, uint32_t count, struct lbr_entry *entries);
