/* The loops of memory.asm. */
#pragma once

#include "lib/workload.h"

extern const struct workload workload_near_loads, workload_flushed_loads, workload_mixed_loads, workload_locked,
    workload_near_stores;
