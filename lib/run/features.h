/* What `require=` can name, and the log's `features` line lists. */
#pragma once

#include "lib/pmu.h"
#include "lib/text.h"

enum feature {
#define FEATURE(id, name) id,
#include "lib/run/features.def"
#undef FEATURE
    FEATURE_TOTAL,
};

extern const char *const feature_names[FEATURE_TOTAL];

/* Returns the mask of features that `pmu` enumerates, whether or not a suite can test them there. */
uint64_t features_get_offered(const struct pmu *pmu);
/* Adds the names of a mask of features, parted by commas. */
void features_spell(uint64_t features, struct text *text);
