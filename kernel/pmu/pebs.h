/* Carries out a PEBS plan around a window, through the debug store or through architectural PEBS. */
#pragma once

#include "kernel/workloads/window.h"
#include "lib/pebs/judge.h"

/* The result, and the buffer that it points to, hold until the next call on this CPU. */
const struct pebs_result *pebs_run(struct run *run, const struct pebs_plan *plan, struct window *window);
/* Turns PEBS off on every counter, which also disarms them. */
void pebs_pause(const struct pmu *pmu);
/* Some Arrow Lake CPUs have the counters group with format 5, and nothing enumerates it (SDM 21.9.2.3.1). */
void pebs_probe_counters_group(struct pmu *pmu);
