/* Which counter can count which event, and what its counts must be. */
#pragma once

#include "lib/verdict.h"

#define NO_EVENT   ARCH_EVENT_COUNT
#define BRIEF_RUNS 2

extern const char *const event_names[ARCH_EVENT_COUNT];

/* The event's bits of an event select, or 0 if the part does not offer it. */
uint64_t event_code(const struct pmu *pmu, enum arch_event event);
/* The counters, general and fixed, that can count the event. */
uint64_t event_counters(const struct pmu *pmu, enum arch_event event);
/* The most predictable event that the counter can count, or NO_EVENT. */
enum arch_event steadiest_event(const struct pmu *pmu, uint32_t counter);

static inline bool is_exact(enum arch_event event)
{
    return event == ARCH_INSTRUCTIONS || event == ARCH_BRANCHES;
}

/* A rule that each vendor states for itself. */
static inline enum rule_id vendor_rule(const struct pmu *pmu, enum rule_id intel, enum rule_id amd)
{
    return pmu->kind == PMU_AMD ? amd : intel;
}

/* What a counter gave for two short runs of a workload and a longer one, and how many events those loops had. */
struct counts {
    uint64_t brief[BRIEF_RUNS], longer;
    uint64_t brief_events, longer_events;
    uint64_t microcoded; /* the IS_MICROCODED instructions that the longer run added */
};

/* What the longer run added to the lesser brief one, since a disturbance only adds. The window's cost cancels. */
uint64_t counts_difference(const struct counts *counts);
/*
 * Checks the counts of an exact event, on Intel under `rule`. Returns the failure if an unseen SMI can have caused it,
 * else nullptr. On Intel nothing explains a shortfall.
 */
struct finding *counts_judge(struct verdict *verdict, enum rule_id rule, enum arch_event event,
                             const struct counts *counts);
/* Whether a finding is a failure above its range. */
bool is_excess(const struct finding *finding);
