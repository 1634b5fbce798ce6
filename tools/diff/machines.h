/* Groups logs by the machine that wrote them. */
#pragma once

#include "tools/log.h"

/* The boots of one machine in one file */
struct machine {
    GPtrArray *boots;      /* of struct log, in order */
    const struct log *log; /* the last complete one of them, if there is one */
    const char *identity;
    bool has_serial_number; /* or a UUID, and it is no placeholder */
};

/* Returns an array of struct machine. A boot that is cut before it names its machine joins its neighbour in the file.
 */
GPtrArray *group_by_machine(const GPtrArray *logs);
/* Returns why `log` cannot be a baseline, or nullptr. */
const char *find_baseline_defect(const struct log *log);
