/* Compares the failures, errors and tolerated violations of one test. */
#pragma once

#include "tools/diff/compare.h"

/* Reports those that are new or have spread as worse, and those that are gone as remarks. */
void compare_findings(const struct comparison *comparison, const struct test_pair *pair);
