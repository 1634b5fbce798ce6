/* Bounds the interrupts that a CPU takes, so that no storm can hang a run. All functions act on the calling CPU. */
#pragma once

#include "kernel/machine.h"

/* Counts an NMI or a PMI. Returns true during a storm, when no handler may run, since it could raise the next one. */
bool storm_count_interrupt(struct trap_frame *frame);
/* Starts a new count. Returns the previous count if that was a storm, else 0. */
uint32_t storm_reset_count(void);

constexpr uint32_t STORM_INTERRUPT_COUNT = 10'000;
