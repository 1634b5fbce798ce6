/*
 * What a suite is, and what it can ask of the runner. A suite runs on every chosen CPU at once, so it keeps its state
 * on the stack or in run_memory(). It finds the PMU stopped and cleared, and the runner clears it again afterwards.
 */
#pragma once

#include "kernel/machine.h"
#include "kernel/msr.h"
#include "lib/run/features.h"
#include "lib/run/grid.h"
#include "lib/run/options.h"
#include "lib/verdict.h"

/* One suite on one CPU */
struct run {
    const struct pmu *pmu;
    const struct options *options;
    struct verdict verdict; /* of the current attempt */
    uint64_t seed;          /* `seed=`, and one more with each of the `loops=` */
    uint64_t random;        /* for random_next(): set from that and the case's id before each attempt */
    uint32_t attempt;       /* 0, then one more for each case_retry() */
    bool tracing;           /* `case=` picked the case, and case_trace() prints */
};

enum suite_flag {
    SUITE_ONE_THREAD = 1 << 0,  /* sibling threads take turns */
    SUITE_ENTRY_STATE = 1 << 1, /* runs before all others, on the PMU as the firmware left it */
    SUITE_NEEDS_PEER = 1 << 2,  /* runs while run_peer() is idle */
};

struct suite {
    const char *name;
    const char *summary;
    uint32_t flags;
    /* Why this PMU cannot run the suite, or NULL. The text is static. */
    const char *(*unmet)(const struct pmu *pmu, const struct options *options);
    /*
     * Builds grids and hands them to run_grid(). Under `list` no case is run, so hardware is for cases alone. It is
     * called for each loop, and again with `case=` set to replay a failure.
     */
    void (*run)(struct run *run);
};

/* SUITE(pebs_sweep) = {...}; is all that it takes to add one. */
#define SUITE(id) static const struct suite id __attribute__((used, section(".suites." #id), aligned(8)))

/*
 * Calls `attempt` for each chosen case of the grid. The runner points `verdict.counter` at the case's counter, turns a
 * #GP into a failure, and repeats a case that an SMI or a foreign NMI disturbed. A case that made no check and gave no
 * reason is an error. An attempt must take fewer than 10,000 interrupts, or it counts as a storm.
 */
void run_grid(struct run *run, struct grid *grid, void (*attempt)(struct run *run, void *context), void *context);
/* Reports that a part of the suite, named as its grid would be, cannot run here. */
void run_skip(struct run *run, const char *name, const char *reason);
/* This CPU's zeroed, page-aligned memory for `key`, the address of any static object. It is kept between calls. */
void *run_memory(struct run *run, const void *key, size_t size);
/* With SUITE_NEEDS_PEER, an idle CPU on another core for cpu_post(), or NULL if the machine has none. */
struct cpu *run_peer(struct run *run);

/* The rest is for `attempt`. What an attempt reports counts only if it is the case's last. All text is static. */

void case_skip(struct run *run, const char *reason);
/* The coordinates make no case, such as an event on a counter that cannot count it. It is not counted. */
void case_drop(struct run *run);
/*
 * Asks for another attempt unless `limit` retries have been made, and says whether there will be one. That drops the
 * findings of RULE_COUNT rules alone: wrong contents stay. With `for_record`, `strict` takes the retry as a failure.
 */
bool case_retry(struct run *run, uint32_t limit, bool for_record);
/* Reports checked records or IBS samples. `groups` names what was checked in them, as bits into `group_names`. */
void case_sampled(struct run *run, uint32_t records, const char *source, const char *const *group_names,
                  uint32_t groups);
void case_covered(struct run *run, enum feature feature);
/* Adds to a cell of a table, such as a histogram. Cells are summed over the cases and the CPUs of a core type. */
void case_tally(struct run *run, const char *table, const char *row, const char *column, uint64_t amount);
/* Reports a measurement. A suite gives one note for each rule and field, with the range of values for each key. */
void case_measured(struct run *run, enum rule_id rule, const char *field, const char *key, uint64_t value);
void case_trace(struct run *run, const char *format, ...) PRINTF(2);
