/* Decides whether a log is complete, once all its lines are read. */
#pragma once

#include "tools/diagnostics.h"

/* Returns why the structure of the log is incomplete, or nullptr. */
const char *find_structural_damage(const struct boot *boot);
/* Returns where the counts of a log without checksums show that lines are lost, or nullptr. */
const char *find_count_mismatch(const struct log *log);
