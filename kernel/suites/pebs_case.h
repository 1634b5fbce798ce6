/* What every PEBS case does: run its plan, judge it, try again with a longer workload, and report. */
#pragma once

#include "kernel/pmu/pebs.h"
#include "kernel/workloads/pebs.h"

/* Above the floor from which PDist and reduced skid are promised */
#define LONG_PERIOD 257
/* How often a case may have been retried, for any reason, and yet run again for want of a record */
#define RECORD_RETRIES 2

struct pebs_case {
    struct pebs_plan plan;
    const struct workload *workload; /* NULL: one that suits the first sampling counter's event */
    uint32_t window_flags;
    /*
     * The events of that counter that the workload must hold. Where records are expected it holds more, since silicon
     * takes its time over a record, and many more at the next attempt.
     */
    uint64_t events;

    const struct pebs_result *result;
    struct pebs_summary summary;
};

/* The kinds of event that every core counts exactly */
#define EXACT_KINDS (BIT(EVENT_INSTRUCTIONS) | BIT(EVENT_BRANCHES))

/* For `suite.unmet` */
const char *pebs_unmet(const struct pmu *pmu, const struct options *options);
/* The counters that can sample any of those kinds of event. */
uint64_t pebs_counters_with(const struct pmu *pmu, uint32_t kinds);

/* Skips the case and returns true if the event would corrupt the counts of a sibling thread that runs the suite too. */
bool pebs_skips_for_sibling(struct run *run, struct pebs_event event);

/* The lowest and the highest counter of a set that is not empty. */
static inline uint64_t pebs_end_counters(uint64_t counters)
{
    return (counters & -counters) | BIT(63 - __builtin_clzll(counters));
}

/* A period that the core can take, at least `wanted`. */
static inline uint64_t pebs_short_period(const struct pmu *pmu, uint64_t wanted)
{
    return pmu->core->period_floor + wanted;
}

/* For many records. Linux keeps the buffer of a Core 2 within a page, since a larger one hangs it. */
static inline uint32_t pebs_roomy_capacity(const struct pmu *pmu)
{
    return pmu->pebs_format ? 8 * PAGE_SIZE : PAGE_SIZE;
}

/* As run_grid(), and bounds the rate of retries. */
void pebs_run_grid(struct run *run, struct grid *grid, void (*attempt)(struct run *run, void *context), void *context);
/* As case_retry(), for a record or a PMI that the workload may have been too short for. */
bool pebs_retry_longer(struct run *run, uint32_t limit, bool for_record);

/* An empty case, with those of `groups` that the layout can choose. */
void pebs_case_init(struct pebs_case *test, const struct pmu *pmu, uint32_t groups);
/* Adds a counter that must write a record, with every group of the plan, after `period` events. */
struct pebs_counter *pebs_case_expect(struct run *run, struct pebs_case *test, uint32_t counter,
                                      struct pebs_event event, uint64_t period);
/* Adds a counter that must write `records` of them, one every `period` events. */
void pebs_case_repeat(struct run *run, struct pebs_case *test, uint32_t counter, struct pebs_event event,
                      uint64_t period, uint32_t records);
/* Lets the first record raise the PMI, which ends the sampling. */
void pebs_case_stop_at_first(struct pebs_case *test, const struct pmu *pmu);
/* Returns whether the caller can go on to judge the result: the buffer is whole, and no other attempt is to come. */
bool pebs_case_run(struct run *run, struct pebs_case *test);
/* Whether a sampling counter of a case that has run wrote no record and counted none of the loop's events. */
bool pebs_case_stood_still(const struct pmu *pmu, const struct pebs_case *test, uint32_t counter);
