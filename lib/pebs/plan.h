/* What a PEBS case programs, in terms that hold for every layout, and what follows from it. */
#pragma once

#include "lib/pebs/record.h"

#define SLOTS_COUNTER     FIXED(3)
#define LBR_LIMIT         32
#define PEBS_BUFFER_LIMIT (64U << 10)
#define NO_THRESHOLD      (2 * PEBS_BUFFER_LIMIT)

enum precision {
    PRECISE,     /* the instructions with `causes` make the event, and a record names one of them */
    NON_PRECISE, /* it ticks on any code, and a record holds some instruction boundary */
    OCCASIONAL,  /* the same, but nothing says how often it happens, if at all */
};

struct pebs_event {
    uint64_t code; /* the event select without its filters and enables; of no use on a fixed counter */
    enum precision precision;
    uint32_t causes; /* instruction flags; 0 for every instruction */
};

struct pebs_counter {
    struct pebs_event event;
    uint64_t control; /* EVTSEL_OS, EVTSEL_USR and EVTSEL_INT */
    uint64_t start, reset;
};

/* Sets of counters are masks. */
struct pebs_plan {
    uint64_t sampling; /* have PEBS on */
    uint64_t counting; /* run without it */
    uint64_t expected; /* must write a record */
    uint64_t adaptive; /* write `groups`; the others write `other_groups`, which only architectural PEBS can choose */
    uint64_t included; /* in the counters group; one that does not run is stopped at its start value */
    uint32_t groups, other_groups;
    uint64_t extra_enable; /* further bits of PEBS_ENABLE */

    uint32_t lbr_entries, lbr_depth;
    bool lbr_recording;

    uint32_t capacity, threshold; /* in bytes; the PMI at the threshold ends the sampling */
    /* With `write_status`, the window writes `cleared` to GLOBAL_STATUS_RESET just after it starts the counters. */
    bool write_status;
    uint64_t cleared;

    struct pebs_counter counters[COUNTER_SLOTS];
};

extern const char *const pebs_event_names[EVENT_KINDS + 1];
/* The "kind" of the one event of a fixed counter other than 0. */
#define EVENT_OWN EVENT_KINDS

/* The kinds of event that a counter can sample, as bits. */
uint32_t pebs_event_kinds(const struct pmu *pmu, uint32_t counter);
struct pebs_event pebs_event(const struct pmu *pmu, uint32_t counter, uint32_t kind);
/* The first of them: instructions, where they are allowed. */
struct pebs_event pebs_usual_event(const struct pmu *pmu, uint32_t counter);
/* Branches, where they are allowed: on Sandy Bridge no other counter may sample beside instructions (erratum BJ97). */
struct pebs_event pebs_event_in_company(const struct pmu *pmu, uint32_t counter);
/* The groups that can be chosen. */
uint32_t pebs_groups(const struct pmu *pmu);
/* The counters that a counters group can include. */
uint64_t pebs_snapshot_counters(const struct pmu *pmu);
/* The LBRs' greatest depth. */
uint32_t pebs_lbr_depth(const struct pmu *pmu);

/* An empty plan: a buffer of one page, no threshold, and all LBR entries. */
void pebs_plan_init(struct pebs_plan *plan, const struct pmu *pmu);
/*
 * Makes a counter sample at both CPLs, from `start` as the counter takes it. Its reset value is a pattern too far from
 * the wrap for a second record.
 */
struct pebs_counter *pebs_plan_add(struct pebs_plan *plan, const struct pmu *pmu, uint32_t counter,
                                   struct pebs_event event, uint64_t start, uint64_t *random);
/*
 * Puts counters in the counters group, and the slots counter with the metrics. Those that do not sample get a pattern,
 * which follows from `key` and the counter alone, and count if they are in `running`.
 */
void pebs_plan_include(struct pebs_plan *plan, const struct pmu *pmu, uint64_t counters, uint64_t running,
                       uint64_t key);

/* The lowest sampling counter of a plan that has one. */
static inline uint32_t pebs_plan_get_first_counter(const struct pebs_plan *plan)
{
    return next_bit(plan->sampling, 0) % COUNTER_SLOTS;
}

/* The events from a value to the wrap. */
uint64_t pebs_period(const struct pmu *pmu, uint32_t counter, uint64_t value);
/* The groups that a record of these counters holds, beside the basic one, on the layouts that choose them. */
uint32_t pebs_plan_groups(const struct pebs_plan *plan, uint64_t triggers);
/* The entries of its LBR group. */
static inline uint32_t pebs_plan_lbr_entries(const struct pebs_plan *plan)
{
    return MIN(plan->lbr_entries, plan->lbr_depth);
}

/* Its size; on architectural PEBS, the least. */
uint32_t pebs_plan_size(const struct pebs_plan *plan, const struct pmu *pmu, uint64_t triggers);
uint64_t pebs_plan_data_cfg(const struct pebs_plan *plan);
uint64_t pebs_plan_cfg_c(const struct pebs_plan *plan, const struct pmu *pmu, uint32_t counter);
