/* The sentences that all reports share. Each lives as long as its log. */
#pragma once

#include "tools/log.h"

/* "PASS", "PARTIAL PASS", "FAIL" and so on */
const char *get_verdict_word(enum status status, bool is_partial);
/* "FAIL on the model (lion-cove): ..." */
const char *verdict_line(const struct log *log);
/* "FAIL: 38 of 40 logs passed, 2 failed", for the caller to free */
char *fleet_line(const GPtrArray *logs);
/* Why the run as a whole went wrong, or NULL. */
const char *run_trouble(const struct log *log);
/* "lines are lost or altered in suite pebs.sweep", of a log that has `lost_lines` */
const char *describe_lost_lines(const struct log *log);
/* "PEBS-SIZE on gp5: size is 0x40, expected 0x20" */
const char *finding_headline(const struct log *log, const struct entry *entry);
/* The rule, the cause, the cases and how to repeat one, each on a line that starts with `indent`. */
const char *finding_details(const struct log *log, const struct entry *entry, const char *indent);
/* The `limit` line's text and the command that mends it. */
const char *limit_advice(const struct log *log, const struct entry *limit);
/* Whether that condition of the host may explain something that did not pass. */
bool limit_matters(const struct log *log, const struct entry *limit);
/* What to say of a failed test that lacks details. */
const char *unexplained(const struct log *log);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
