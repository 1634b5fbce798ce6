/* Steps through the cases of a grid that `level=` and `case=` choose, and names them. */
#pragma once

#include "lib/run/options.h"
#include "lib/run/pairs.h"

#define CASE_ID_SIZE 192

struct walk {
    const char *suite;
    struct grid *target; /* whose axes get the values of each case */
    struct grid grid;    /* a copy, narrowed by `case=`; an axis that is crossed is not minor here */
    uint32_t minors;     /* the axes that are minor in the target */
    uint64_t name_hash;
    uint64_t hash; /* of the current case, however it was reached */
    bool pairwise, started, finished;
    uint32_t columns;
    uint32_t column_axes[GRID_AXES], row[GRID_AXES];
    struct pairs pairs;
};

void walk_start(struct walk *walk, const char *suite, struct grid *grid, const struct options *options);
bool walk_next(struct walk *walk);
/* Whether `case=` may choose cases in the grid of that name. */
bool walk_selects_name(const struct options *options, const char *name);

/* The counter of the current case, or NO_COUNTER. */
uint32_t walk_counter(const struct walk *walk);
void walk_id(const struct walk *walk, struct text *text);
/* The coordinates that could have been different, minor ones too, each followed by a space. */
void walk_traits(const struct walk *walk, struct text *text);
/* Each axis with all its values, for `list`. */
void walk_describe(const struct walk *walk, struct text *text);
