/* How far a finding reaches: its CPUs, counters, case parameters and rate. */
#pragma once

#include "lib/run/cpu_set.h"
#include "tools/log.h"

struct ratio {
    uint64_t hits, trials;
};

struct extent {
    const struct entry *entry;
    struct cpu_set cpus;
    const char *grid; /* the first coordinate of the case id, or nullptr if that is a counter */
    /* Sets of strings. The last three hold coordinates other than counters. */
    GHashTable *counters;
    GHashTable *first_case; /* of the case that the line shows */
    GHashTable *common;     /* of every case */
    GHashTable *parameters; /* of any case, as far as the log says */
    bool has_all_parameters, is_single_case;
    struct ratio loop_rate;   /* 0/0 without loops= */
    struct ratio replay_rate; /* of the first case, when the kernel replayed it alone */
    struct ratio case_rate;
};

/* Returns an array of struct extent, one for each `fail`, `error`, `known` and `note` of `test`. */
GPtrArray *list_extents(const struct test *test);
/*
 * Returns how `finding` exceeds the `accepted` findings of its rule, as in "on more CPUs", or nullptr if it does not.
 * `has_same_cases` says that both runs selected the same cases. The text lives as long as `log`.
 */
const char *describe_spread(const struct log *log, const struct extent *finding, const GPtrArray *accepted,
                            bool has_same_cases);
/* Whether `rate` exceeds `baseline` by a quarter or more, and chance does not explain that. */
bool is_clearly_higher(struct ratio rate, struct ratio baseline);

/* Parses a list such as 0-3,8. */
struct cpu_set parse_cpu_list(const char *list);
bool is_cpu_subset(const struct cpu_set *subset, const struct cpu_set *set);
