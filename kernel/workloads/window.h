/*
 * A window is a workload between the MSR writes that start and stop the PMU:
 *
 *   start[0]; 3 loads; start[1]; the loop; 3 loads; stop[0]; 3 loads and a branch; stop[1]
 *
 * At CPL 3 an IRET comes before the loop, and the way back to CPL 0 after it. A write with index 0 is left out, and
 * with start[1] go the loads before it.
 */
#pragma once

#include "kernel/suite.h"
#include "lib/workload.h"

/* The most bytes of code from start[0] to the loop */
#define WINDOW_START_SIZE 9
/* The loads between the loop and stop[0] */
#define WINDOW_STOP_LOADS 3

enum window_flag {
    WINDOW_USER = 1 << 0,       /* the loop runs at CPL 3 */
    WINDOW_UPPER_HALF = 1 << 1, /* its data and stack lie in the upper half of the address space */
    WINDOW_INTERRUPTS = 1 << 2, /* it runs with IF set */
    /*
     * The upper halves of YMM hold patterns. The loop must have no legacy SSE instruction, which in that state takes a
     * microcode assist on Golden Cove and later (ASSISTS.SSE_AVX_MIX). Only if window_has_avx().
     */
    WINDOW_AVX = 1 << 3,
};

struct window_write {
    uint32_t index;
    uint64_t value;
};

struct window {
    struct scene scene; /* window_run() puts the last starting write in RAX, RCX and RDX */
    struct window_write start[2], stop[2];
    uint64_t data_physical;       /* of RSI */
    uint64_t tsc_start, tsc_stop; /* around the run */
    uint32_t flags;
    bool avx; /* the upper halves of YMM hold their patterns too */

    uint8_t *pages, *lower, *upper;
    uint64_t *stack;
};

bool window_has_avx(void);
/* This CPU's one window, with fresh patterns and no writes. The caller may change any register but RSP, R14 and R15. */
struct window *window_open(struct run *run, const struct workload *workload, uint64_t turns, uint32_t flags);
/* It can be run again. */
void window_run(struct window *window);
/* For a handler that has interrupted the loop and made the stopping writes itself: the window leaves them out. */
void window_stopped_early(struct window *window);
