/* The workloads of the counters and pmi suites. counters.asm says what each does. */
#pragma once

#include "lib/workload.h"

/* Slots of a workload's data */
#define SLOT_QUIT   0 /* all ones here ends workload_restless or workload_cpuid after the current turn */
#define SLOT_BEFORE 32
#define SLOT_AFTER  33

extern const struct workload workload_counted, workload_branchy, workload_varied, workload_string, workload_iret,
    workload_cpuid, workload_cpuid_and_nop, workload_msr, workload_restless, workload_rdpmc;
