/* The IDT, and halting. */
#pragma once

#include "kernel/processor.h"

/* CR8 holds off all vectors below VECTOR_PMI, but for this one while a CPU halts. */
#define VECTOR_WAKE     0xd0
#define VECTOR_SPURIOUS 0xff

void trap_start(void);
struct table_pointer trap_table(void);
/* Called by entry.asm. */
void trap_dispatch(struct trap_frame *frame);

/* Halts until a wake-up or an NMI. One that is pending counts. */
void halt_until_woken(void);
/* Takes a wake-up or a PMI that is pending. */
void take_pending_interrupts(void);

static inline void set_priority(uint64_t vector_class)
{
    __asm__ volatile("mov %0, %%cr8" : : "r"(vector_class) : "memory");
}
