/* Chooses the options that repeat a failure on a fresh boot. docs/log.md has the table. */
#pragma once

#include "lib/run/tally.h"

struct rerun {
    const char *condition; /* why the case alone is not enough, or nullptr */
    bool needs_preceding;  /* the cases before it run too */
    bool needs_all_cpus;   /* `cpus=` stays as in this run */
    uint64_t seed, loops;
};

/* For a `group` of a finished suite that ran with `options`. */
struct rerun rerun_choose(const struct group *group, const struct options *options);
/* For a `group` that has only its first finding yet. */
struct rerun rerun_choose_provisional(const struct group *group, const struct options *options);
/* Appends the options. They override those of this run, so that they can follow them in one file. */
void rerun_format(const struct rerun *rerun, const struct group *group, const struct options *options,
                  struct text *text);
