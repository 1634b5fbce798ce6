/* Samples an event that is given by its code, with whatever else that event needs on this core. */
#pragma once

#include "kernel/suites/pebs_case.h"
#include "lib/pebs/constraints.h"

#define LEAST_LATENCY 3
#define CYCLES_EVENT  0x003c

/* Whether an event that is not precise gives records. */
bool pebs_takes_any_event(const struct pmu *pmu);
/* Writes the MSR that the event needs, if any, or skips the case and returns false where a hypervisor lacks it. */
bool event_prepare(struct run *run, uint16_t code, uint64_t latency_threshold);

/* Plans one record with `groups`, as far as the layout can choose them, after which a PMI ends the sampling. */
void pebs_raw_plan(struct run *run, struct pebs_case *test, uint32_t counter, uint16_t code, uint32_t groups);
/* As pebs_case_run(), but a missing record fails only where enough events followed the overflow to promise one. */
bool pebs_raw_run(struct run *run, struct pebs_case *test);
