/* Judges the memory fields of a record that a latency or store event caused. */
#pragma once

#include "lib/pebs/record.h"
#include "lib/pebs/source.h"

struct memory_expectation {
    enum memory_event event;
    uint64_t threshold; /* of load latency */
    bool near;          /* every access should hit the core's own caches */
};

/*
 * The record must have its GPRs and lie within the loop. Returns whether it has a data address, which newer cores
 * may leave out, and gives the decoded fields.
 */
bool pebs_judge_memory(struct verdict *verdict, const struct pebs_sample *sample, const struct scene *scene,
                       struct memory_expectation expected, struct pebs_source *source);
