/* What a verdict must disclose besides its failures. Every report shows the same list. */
#pragma once

#include "tools/log.h"

enum caveat_kind {
    CAVEAT_DAMAGED,   /* lines of the log are lost or altered */
    CAVEAT_PARTIAL,   /* a filter narrowed the run */
    CAVEAT_UNTESTED,  /* the CPU or the host offers a feature that no case checked */
    CAVEAT_TOLERATED, /* a rule was violated without a failure */
    CAVEAT_KINDS,
};

extern const char *const caveat_names[CAVEAT_KINDS];

struct caveat {
    enum caveat_kind kind;
    const char *text; /* a whole line, which lives as long as the log */
};

/* Returns an array of struct caveat, in the order of their kinds. */
GArray *list_caveats(const struct log *log);
/* Whether `case=`, `suite=` or `cpus=` narrowed the run. */
bool is_partial(const struct log *log);
uint32_t count_partial_logs(const GPtrArray *logs);
