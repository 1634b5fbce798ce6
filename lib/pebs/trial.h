/* What the parts of the PEBS judge share. */
#pragma once

#include "lib/pebs/judge.h"

struct trial {
    struct verdict *verdict;
    const struct pmu *pmu;
    const struct pebs_plan *plan;
    const struct pebs_result *result;
    const struct scene *scene;
    struct pebs_summary *summary;

    /* The record in hand */
    struct pebs_sample sample;
    uint64_t triggers; /* the counters that wrote it, or all that may have */
    bool attributed;   /* the first */
    bool after_pmi;    /* the threshold was reached before it */
    uint32_t checked;  /* groups */
};

enum place_kind {
    PLACE_OUTSIDE,     /* in the code that starts or stops the counters, or in no code at all */
    PLACE_UNKNOWN,     /* the record does not say */
    PLACE_ENTRY,       /* just before the loop's first instruction */
    PLACE_INSTRUCTION, /* after a known instruction, in an unknown turn */
    PLACE_EXACT,
};

struct place {
    enum place_kind kind;
    struct position position;
};

/* Checks the record's addresses, and finds from them where it was taken. */
struct place judge_place(struct trial *trial);
/* Registers, the data address and the LBRs. */
void judge_contents(struct trial *trial, struct place place);
/* On which event a counter's record came. */
void judge_timing(struct trial *trial, uint32_t counter, struct place place);
void judge_snapshot(struct trial *trial);
/* What is left of the counters after the run. */
void judge_counters(struct trial *trial);

/* The most events that a counter can have counted. */
uint64_t most_events(const struct trial *trial, uint32_t counter);

static inline struct finding *check_word(struct trial *trial, enum rule_id rule, const char *field, uint64_t expected,
                                         struct pebs_word word)
{
    return finding_at(check_equal(trial->verdict, rule, field, expected, word.value), word.offset);
}

/* For a field that is wrong, when no one value would be right: the finding shows no expected value. */
static inline struct finding *reject_word(struct trial *trial, enum rule_id rule, const char *field,
                                          struct pebs_word word)
{
    return finding_at(check_broken(trial->verdict, rule, field, word.value), word.offset);
}
