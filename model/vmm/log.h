/* model.log, which QEMU takes from a debug port. */
#pragma once

#include "lib/base.h"

struct totals {
    uint64_t exits; /* every step counts as one, also where the host ran the instruction itself */
    uint64_t msr_accesses, steps, injected;
    uint64_t nested_exits; /* from L2 to L1 */
};

/* Writes the sums over all CPUs. After the `last`, the log takes nothing more. */
void log_totals(bool last);
/* Says why the model cannot go on, and resets the machine. */
_Noreturn void model_fail(const char *format, ...) PRINTF(1);
