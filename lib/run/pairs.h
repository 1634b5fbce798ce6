/* Picks few rows of a cross so that every value of each column meets every value of each other column. */
#pragma once

#include "lib/run/grid.h"

#define COLUMN_PAIRS (GRID_AXES * (GRID_AXES - 1) / 2)

struct pairs {
    uint32_t columns, rows;
    uint32_t sizes[GRID_AXES];
    struct column_pair {
        uint32_t left;               /* how many bits of `unmet` are set */
        uint64_t unmet[AXIS_VALUES]; /* for each value of the lower column, those of the higher one */
    } pairs[COLUMN_PAIRS];
};

/* It takes two columns or more. */
void pairs_start(struct pairs *pairs, const uint32_t *sizes, uint32_t columns);
/* Gives a value below its size for each column. Returns false once every pair has been given. */
bool pairs_next(struct pairs *pairs, uint32_t *row);
