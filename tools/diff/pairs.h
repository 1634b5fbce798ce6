/* Finds the baseline of each machine. */
#pragma once

#include "tools/diff/machines.h"

struct pairs {
    GHashTable *baselines; /* from a struct machine of the new logs to that of the baseline, if it has one */
    GPtrArray *missing;    /* the machines of the baseline that have no new log */
};

/* Both arrays hold struct machine. */
struct pairs pair_by_machine(const GPtrArray *accepted, const GPtrArray *machines);
void pairs_free(struct pairs pairs);
