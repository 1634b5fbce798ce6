/*
 * The results of one suite. Each CPU keeps its own tally, so none waits for another, and those of a core type are
 * merged afterwards. A tally has a fixed size: findings with one cause share a group, and the lightest give way.
 */
#pragma once

#include "lib/run/cpu_set.h"
#include "lib/run/figures.h"
#include "lib/run/rule_set.h"
#include "lib/run/walk.h"
#include "lib/verdict.h"

#define TALLY_GROUPS    16
#define TALLY_SKIPS     8
#define RECORD_LIMIT    2048U
#define REGISTERS_LIMIT 32
#define PARAMETERS_SIZE 896

enum statistic {
    STAT_CASES, /* skipped ones are not among them */
    STAT_SAMPLED,
    STAT_RECORDS,
    STAT_FAILED,
    STAT_ERRORS,
    STAT_SKIPPED,
    STAT_RETRIES,
    STAT_UNLISTED, /* findings and figures for which there was no room */
    STAT_TOTAL,
};

struct programmed {
    uint32_t count;
    struct profile_msr values[REGISTERS_LIMIT];
};

/* Where a finding was made */
struct whereabouts {
    const char *name;        /* of the suite, or of a test of the whole run */
    const struct walk *walk; /* NULL outside a case */
    uint32_t cpu;
    uint64_t loop;
    uint64_t serial;      /* differs from case to case */
    bool follows_failure; /* an earlier case has failed on this CPU */
};

/* The runs of a group's first case alone */
struct replays {
    uint32_t total;
    uint32_t failed;    /* with the group's rule and field */
    uint32_t identical; /* and with the same deviation */
};

/* Findings with one rule, field, outcome and reason */
struct group {
    uint64_t cases, loops; /* in how many it was found, summed over the CPUs */
    uint64_t grid, counters;
    struct cpu_set cpus;
    char common[CASE_ID_SIZE];        /* words, each followed by a space */
    char parameters[PARAMETERS_SIZE]; /* likewise: the coordinates of any of the cases, except counters */
    bool parameters_truncated;
    uint64_t last_serial, last_loop;

    /* The first of them */
    struct finding finding;
    uint32_t cpu;
    uint64_t loop;
    bool follows_failure;
    struct replays replays;
    char id[CASE_ID_SIZE];
    struct programmed registers;
    uint8_t record[RECORD_LIMIT];
};

struct skip {
    const char *reason;
    uint64_t cases;
    char id[CASE_ID_SIZE];
};

struct tally {
    uint64_t stats[STAT_TOTAL];
    struct cpu_set cpus;
    struct rule_set tolerated; /* the rules with a note or a known finding, listed or not */
    uint32_t group_count, skip_count;
    struct group groups[TALLY_GROUPS];
    struct skip skips[TALLY_SKIPS];
    struct figures figures;
};

void tally_clear(struct tally *tally);
/* Whether two findings of one grid belong to one group. */
bool is_same_cause(const struct finding *a, const struct finding *b);
/* Returns the finding's group if it is the first of it, for the caller to add the registers. */
struct group *tally_finding(struct tally *tally, const struct finding *finding, const struct whereabouts *where);
/* Returns the group of `tally` for findings like `finding` in the grid with the hash `grid`, or nullptr. */
struct group *tally_find_group(struct tally *tally, const struct finding *finding, uint64_t grid);
/* Counts a case that ran. `figures` may be NULL. */
void tally_case(struct tally *tally, enum outcome outcome, const struct figures *figures);
/* Counts a skipped case, or with `part` a part of the suite. */
void tally_skip(struct tally *tally, const struct whereabouts *where, const char *part, const char *reason);
void tally_merge(struct tally *tally, const struct tally *other);
enum outcome tally_outcome(const struct tally *tally);
