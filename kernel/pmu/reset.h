/* Brings this CPU's PMU to rest: everything stopped and disabled, status clear, interrupts masked. None of it faults.
 */
#pragma once

#include "lib/pmu.h"

void counters_reset(const struct pmu *pmu);
/* After counters_reset() */
void pebs_reset(const struct pmu *pmu);
void ibs_reset(const struct pmu *pmu);
