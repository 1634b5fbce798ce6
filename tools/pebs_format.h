/* The PEBS record format of a profile that lacks IA32_PERF_CAPABILITIES, as a plain CPUID dump does. */
#pragma once

#include "lib/pmu.h"

/* Whether CPUID offers PEBS, but the profile lacks the MSR that gives its record format. */
bool lacks_pebs_format(const struct pmu *pmu);
/* Enumerates `pmu` again with the format that its core has. Returns false if the core's format is not known. */
bool assume_pebs_format(struct pmu *pmu);
