/* The CPU profiles that a log's header holds. */
#pragma once

#include "lib/pmu.h"
#include "tools/log.h"

/* Enumerates a core type from its `cpuid` and `msr` lines. Returns false if they are lost. `core` may be NULL. */
bool core_enumerate(const struct core_type *core, struct pmu *pmu);
/* The same, but also returns false unless the record layout is the one that the core type's `pmu` line states. */
bool enumerate_record_layout(const struct core_type *core, struct pmu *pmu);
/* Or the first, if none has any. */
const struct log *last_log_with_cores(const GPtrArray *logs);
