/* The commands of pmureport that read logs. Each takes a list of at least one `struct log`. */
#pragma once

#include "tools/log.h"

#include <stdio.h>

void write_verdict(FILE *out, const GPtrArray *logs);
void write_junit(FILE *out, const GPtrArray *logs);
void write_html(FILE *out, const GPtrArray *logs);
/* The core types of the last log that has them, as a file for --model. Returns the mistake, or NULL. */
const char *write_profile(FILE *out, const GPtrArray *logs);

struct diff_options {
    bool are_files;      /* so that two logs of one machine each are compared whatever their identities */
    bool is_one_machine; /* so that the baseline's other machines are not missing */
};

/* Returns the exit status. */
enum status write_diff(FILE *out, const GPtrArray *baseline, const GPtrArray *logs, struct diff_options options);
