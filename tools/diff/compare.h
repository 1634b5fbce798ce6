/* What is worse in one log than in the baseline of its machine, and what is fixed. */
#pragma once

#include "tools/log.h"

struct comparison {
    const struct log *baseline; /* nullptr for a new machine, where only failures count */
    const struct log *log;
    GString *worse;   /* a line for each regression */
    GString *remarks; /* a line for each fix, and for each change that may explain a regression */
};

/* A test of the new log, and the test of the same suite and core type in the baseline */
struct test_pair {
    const struct test *baseline; /* nullptr if the baseline has none */
    const struct test *test;
    const struct core_type *baseline_core, *core; /* nullptr for a test of the whole run */
    bool has_new_skip;
};

void compare_logs(const struct comparison *comparison);

static inline bool has_same_option(const struct comparison *comparison, const char *key)
{
    return field_is(comparison->baseline->options, key, field(comparison->log->options, key));
}

static inline bool has_same_version(const struct comparison *comparison)
{
    return field_is(comparison->baseline->header, "version", field(comparison->log->header, "version"));
}

/* Whether the options select the same cases of a test in both runs. */
static inline bool has_same_cases(const struct comparison *comparison)
{
    return has_same_option(comparison, "level") && has_same_option(comparison, "case");
}
