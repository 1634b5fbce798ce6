/*
 * What the counters and pmi suites share. A trial is one attempt at a case. It starts and ends with the PMU at rest,
 * and most trials are about one counter.
 */
#pragma once

#include "kernel/pmu/counters.h"
#include "kernel/workloads/counters.h"
#include "kernel/workloads/window.h"
#include "lib/counting.h"

/* A period that no trial comes to the end of. A write that extends bit 31 can still set it. */
#define FAR_PERIOD BIT(30)
/* Linux programs none below this. */
#define SHORTEST_PERIOD 2
/* Turns of workload_restless in which every event is sure to occur: 2^-32 is the chance of no misprediction. */
#define RESTLESS_TURNS 32

struct trial {
    struct run *run;
    const struct pmu *pmu;
    struct verdict *verdict;
    uint32_t counter;      /* or NO_COUNTER */
    uint64_t variant;      /* the value of the grid's last axis */
    enum arch_event event; /* at first the counter's steadiest */
    uint64_t select;       /* at first, that event at every CPL with no PMI */
    uint64_t start;        /* where trial_count() starts: just below a power of two, so that the count carries */
};

typedef void trial_function(struct trial *trial);

/* For a suite's `unmet` */
const char *needs_counters(const struct pmu *pmu, const struct options *options);
const char *needs_exact_event(const struct pmu *pmu, const struct options *options);

void run_trials(struct run *run, struct grid *grid, trial_function *function);
/* A case for each counter of the mask. */
void try_counters(struct run *run, const char *name, uint64_t counters, trial_function *function);
/* A case for each counter and each name whose bit is in `variants`. */
void try_variants(struct run *run, const char *name, uint64_t counters, const char *const *names, uint64_t variants,
                  trial_function *function);
/* One case, about no single counter. */
void try_once(struct run *run, const char *name, trial_function *function);

/* The counters that have an event to count, and those of them that have an exact one. */
uint64_t usable_counters(const struct pmu *pmu);
uint64_t exact_counters(const struct pmu *pmu);
/* The counters that the firmware has turned on again. For a trial that has yet to program any. */
uint64_t taken_counters(const struct pmu *pmu);

/* Turns the trial to a counter and its steadiest event. */
void trial_focus(struct trial *trial, uint32_t counter);
void trial_choose(struct trial *trial, enum arch_event event);
/* The lowest counter of a set but the trial's own and the firmware's, or NO_COUNTER. */
uint32_t trial_neighbour(const struct trial *trial, uint64_t counters);

/* The write that gives the counter a select, and the one that sets the global control. */
struct window_write control_write(const struct trial *trial, uint64_t select);
struct window_write global_write(const struct trial *trial, uint64_t counters);
/* Programs the counter, and gives a window that starts and stops it: by the global control, where there is one. */
struct window *trial_window(struct trial *trial, const struct workload *workload, uint64_t turns, uint32_t flags);
/* Runs the window with those counters, each on its select. Without a global control they start one after another. */
void trial_run_together(struct trial *trial, struct window *window, uint64_t counters,
                        const uint64_t selects[COUNTER_SLOTS]);
uint64_t *window_slot(const struct window *window, uint32_t slot);

/* Runs the window, and returns how far the counter moved. */
uint64_t trial_count(struct trial *trial, struct window *window);
/* Counts one turn twice, then `turns`. The events are the instructions that have all of `kind`. */
struct counts trial_measure(struct trial *trial, const struct workload *workload, uint64_t turns, uint32_t flags,
                            uint32_t kind);
/* Measures and judges the trial's exact event. */
void trial_check_exact(struct trial *trial, enum rule_id rule, const struct workload *workload, uint64_t turns,
                       uint32_t flags);
/* The `kind` of an exact event */
uint32_t event_kind(enum arch_event event);

/* A period that wraps early in RESTLESS_TURNS turns. */
uint64_t trial_short_period(const struct trial *trial);
/* Runs those counters together, each from its short period and with `bits` in its select, until all have wrapped. */
void trial_wrap_together(struct trial *trial, uint64_t counters, uint64_t bits);
/* Whether a counter that started below 0 has passed it. */
bool trial_wrapped(const struct trial *trial, uint64_t value);

/*
 * Retries the case if `finding` is a failure, which an unseen SMI or a host's interrupt may have caused. `finding` may
 * be nullptr.
 */
void trial_retry(struct trial *trial, struct finding *finding);
/* Checks a range that such a disturbance can exceed. */
struct finding *trial_check_within(struct trial *trial, enum rule_id rule, const char *field, uint64_t low,
                                   uint64_t high, uint64_t actual);
