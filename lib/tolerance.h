/*
 * Tolerances: the violations of a rule that do not fail a run. Each is a row of lib/tolerances/all.def, and is bounded
 * in kind (CPU, rule, field, counter, direction), in size and in rate. A violation past the bound fails.
 */
#pragma once

#include "lib/pmu.h"
#include "lib/rules.h"

enum tolerance_id {
#define TOLERANCE(id, ...) TOLERANCE_##id,
#include "lib/tolerances/all.def"
#undef TOLERANCE
    TOLERANCE_TOTAL,
};

constexpr uint32_t TOLERANCE_MAX_RULES = 7;
/* The violations that any rate allows on top of its share, so that a few cases cannot fail by chance. */
constexpr uint32_t TOLERANCE_BURST = 4;

enum direction {
    EITHER,
    EXCESS,
    SHORTFALL,
};

struct id_list {
    const uint32_t *values;
    uint32_t count;
};

/* A member that is left out matches every CPU. */
struct cpu_match {
    const char *vendor;
    uint32_t family;
    struct id_list models;
    uint32_t first_model, model_count;
    uint32_t steppings;       /* a mask */
    uint32_t fixed_microcode; /* the first revision without the erratum */
};

/* The size of a violation is the distance of the actual value from the expected range. */
struct size_bound {
    bool unbounded;
    uint64_t amount;
    uint32_t percent;        /* of the nearest expected value, added to `amount` */
    uint32_t per_microcoded; /* added for each IS_MICROCODED instruction that was counted */
    uint64_t bits;           /* if not 0, replaces the others: only these bits may differ */
};

struct tolerance {
    const char *name;
    enum outcome outcome; /* known, a note, or for a retry OUTCOME_PASS */
    const char *why;      /* the reason in the log, or nullptr for an UNSURE rule */
    const char *basis;    /* where the bound comes from */
    const char *over_size, *over_rate;

    struct size_bound size;
    uint32_t rate_percent; /* of one CPU's checks of the rule in one suite */
    /* If set, the row applies only where a check asks for it, under this condition and measure of size. */
    const char *measure;

    /* The kind. A member other than `rules` that is left out matches everything. */
    struct id_list rules;
    const struct cpu_match *cpus;
    uint32_t cpu_count;
    bool (*when)(const struct pmu *pmu, enum rule_id rule);
    uint64_t counters;
    const char *field;
    enum direction direction;
};

extern const struct tolerance tolerances[TOLERANCE_TOTAL];

/* What one CPU has checked and tolerated in the current suite */
struct rates {
    uint32_t checks[RULE_TOTAL];
    uint32_t violations[TOLERANCE_TOTAL][TOLERANCE_MAX_RULES]; /* by index into the row's rules */
};

struct verdict;
struct finding;

/* Applies the first row without a `measure` whose kind and bound hold a new finding. */
void tolerance_apply_first(struct verdict *verdict, struct finding *finding);
/*
 * Applies row `id` to a failure. If the row has a `measure`, the caller has established its condition and passes the
 * `size`. Returns `finding`, which may be nullptr.
 */
struct finding *finding_tolerate(struct verdict *verdict, struct finding *finding, enum tolerance_id id, uint64_t size);
/* Counts a case that passed only after a retry under row `id`, and fails RETRY-RATE if that exceeds the row's rate. */
void check_retry_rate(struct verdict *verdict, enum tolerance_id id);
