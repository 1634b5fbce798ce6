/* Reports what the baseline tested and the new run did not. */
#pragma once

#include "tools/diff/compare.h"

/* Skips, and the counters and record groups that were sampled. Needs a `pair->baseline`, and sets `has_new_skip`. */
void compare_test_coverage(const struct comparison *comparison, struct test_pair *pair);
/* Checked features, enumerated counters and capabilities, and CPUs */
void compare_core_coverage(const struct comparison *comparison, const struct core_type *baseline_core,
                           const struct core_type *core);
