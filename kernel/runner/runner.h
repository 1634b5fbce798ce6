/* The suite runner, as the machine sees it. */
#pragma once

#include "kernel/machine.h"
#include "lib/run/options.h"

/* Runs on the boot CPU once the machine is taken and the other CPUs have started. It writes the whole log. */
_Noreturn void runner_main(const struct options *given);
/* Reports why the run cannot go on, with the registers if there are any, closes the log and ends. From any CPU. */
_Noreturn void panic(const struct trap_frame *frame, const char *format, ...) PRINTF(2);
