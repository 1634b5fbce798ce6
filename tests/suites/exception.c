/* A suite that raises an exception from which the kernel does not recover, on every CPU but the boot CPU. */
#include "kernel/suite.h"

static void raise_exception(struct run *run, void *)
{
    if (this_cpu()->index)
        __builtin_trap();
    case_drop(run);
}

static void run_exception(struct run *run)
{
    run_grid(run, &(struct grid){}, raise_exception, nullptr);
}

SUITE(exception_opcode) = {.name = "exception.opcode", .summary = "Raises #UD", .run = run_exception};
