/* What cases report beside their findings: counts in tables, ranges of measurements, and what they covered. */
#pragma once

#include "lib/rules.h"

#define FIGURE_CELLS 512

enum cell_kind {
    CELL_COUNT,    /* `value` is a sum */
    CELL_MEASURED, /* from `low` to `value`; the table is the field, and the row is the key */
    CELL_COVERED,  /* `value` has bits into `names`; the row is the source */
};

/* All text is static, and none is NULL. */
struct cell {
    enum cell_kind kind;
    enum rule_id rule;
    const char *table, *row, *column;
    const char *const *names;
    uint64_t low, value;
};

struct figures {
    uint64_t records, features;
    uint64_t unlisted; /* cells for which there was no room */
    uint32_t count;
    struct cell cells[FIGURE_CELLS];
};

void figures_clear(struct figures *figures);
void figures_count(struct figures *figures, const char *table, const char *row, const char *column, uint64_t amount);
void figures_measure(struct figures *figures, enum rule_id rule, const char *field, const char *key, uint64_t value);
void figures_cover(struct figures *figures, const char *source, const char *const *names, uint32_t groups);
void figures_merge(struct figures *figures, const struct figures *other);

bool cells_share_table(const struct cell *a, const struct cell *b);
/* Either may be NULL. */
bool same_text(const char *a, const char *b);
