/* The loops of pebs.asm. */
#pragma once

#include "lib/workload.h"

extern const struct workload workload_mixed, workload_mixed_vex, workload_loads, workload_stores, workload_branches,
    workload_kinds, workload_shadows;
