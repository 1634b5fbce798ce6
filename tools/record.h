/* A raw PEBS record or IBS sample as a list of named fields. */
#pragma once

#include "lib/pebs/record.h"
#include "tools/log.h"

#define NO_FIELD UINT32_MAX

struct record_field {
    uint32_t offset; /* of its 8-byte word */
    char name[32], value[96];
};

/* An array of struct record_field, by offset. */
GArray *sample_fields(const struct pmu *pmu, const struct pebs_sample *sample);
/* The same for a failure's record, however broken. What it cannot name it lists as words. */
GArray *record_fields(const struct pmu *pmu, const uint8_t *bytes, uint32_t size);
/* Whether no line of the record of `finding` is lost. Where checksums do not show that, its size in the layout of `pmu`
 * must. */
bool has_whole_record(const struct log *log, const struct entry *finding, const struct pmu *pmu);
/* The index of the field that a `fail` line is about, or NO_FIELD. */
uint32_t wrong_field(const GArray *fields, const struct fields *finding);
