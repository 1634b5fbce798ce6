/* What the checks of one attempt at a case have found. Judges in lib/ and suites in kernel/ write to it alike. */
#pragma once

#include "lib/tolerance.h"

#define NO_OFFSET        UINT32_MAX
#define VERDICT_FINDINGS 8

struct finding {
    enum rule_id rule;
    enum outcome outcome;
    uint32_t counter; /* or NO_COUNTER */
    char field[24];
    uint64_t low, high, actual; /* expected: low to high, or nothing if low is above high */
    uint32_t offset;            /* of the field's 8-byte word in `verdict.record`, or NO_OFFSET */
    const char *why;            /* the erratum, the limit or the likely cause; static text, or NULL */
    bool over_bound;            /* a tolerance covers its kind, but not its size or rate */
    bool over_rate;             /* it fails only because of the earlier findings of this suite */
    const uint8_t *record;      /* the verdict's, when the check was made */
    uint32_t record_size;
};

struct verdict {
    const struct pmu *pmu;
    uint32_t counter;      /* the counter that new findings are about, or NO_COUNTER */
    const uint8_t *record; /* the raw record that new findings are about, or NULL; it outlives the attempt */
    uint32_t record_size;
    uint32_t checks; /* how many were made, passing ones included */
    uint32_t count;
    struct finding findings[VERDICT_FINDINGS];
    struct finding spare; /* where a finding goes that a full verdict does not keep */
    uint64_t microcoded;  /* the IS_MICROCODED instructions within the count that is being checked */
    struct rates rates;   /* unlike the rest, kept from case to case */
};

/*
 * Each makes one check. It returns NULL if that holds, else the finding, whose outcome is a failure unless a
 * tolerance covers it. The caller may refine it. A full verdict keeps its worst findings.
 */
struct finding *check_equal(struct verdict *verdict, enum rule_id rule, const char *field, uint64_t expected,
                            uint64_t actual);
struct finding *check_range(struct verdict *verdict, enum rule_id rule, const char *field, uint64_t low, uint64_t high,
                            uint64_t actual);
/* A check that has failed, where no value was expected. */
struct finding *check_broken(struct verdict *verdict, enum rule_id rule, const char *field, uint64_t actual);

/* Counts a check of `rule` that held, where the code calls one of the above only for a violation. */
void verdict_count_check(struct verdict *verdict, enum rule_id rule);
/* Starts the period over which tolerances measure their rates: one loop of one suite. */
void verdict_reset_rates(struct verdict *verdict);
/* The worst outcome of the findings. */
enum outcome verdict_get_outcome(const struct verdict *verdict);
/* The distance of the actual value from the expected range. */
uint64_t finding_get_size(const struct finding *finding);

/* Refinements. Each returns the finding, and does nothing with NULL, so that it can wrap a check. */
struct finding *finding_at(struct finding *finding, uint32_t offset);
struct finding *finding_because(struct finding *finding, const char *why);
/* Changes the outcome of a failure, without a bound. A check uses finding_tolerate() instead. */
struct finding *finding_as(struct finding *finding, enum outcome outcome, const char *why);

/* A failure outweighs an error, since it stands whatever else could not be trusted. */
enum outcome outcome_worse(enum outcome a, enum outcome b);
/* Of two findings, the lighter one goes when there is no room. `repeated`: another finding names its rule. */
uint32_t finding_weight(const struct finding *finding, bool repeated);
