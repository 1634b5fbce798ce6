/* PEBS records: the groups that all layouts share, and the two kinds of buffer. */
#pragma once

#include "model/intel/pmu.h"

#define RECORD_WORDS 768U /* every group of architectural PEBS at its largest, in fragments */
#define WORD_SIZE    8U

struct sample {
    const struct step *step;
    uint64_t ip;
    uint64_t counters; /* those that triggered */
};

struct record {
    uint32_t count;
    uint64_t words[RECORD_WORDS];
};

struct memory_fields {
    uint64_t address, source, latency, tsx;
};

static inline void put(struct record *record, uint64_t word)
{
    record->words[record->count++] = word;
}

/* For a field that nothing defines */
uint64_t junk(struct intel_pmu *pmu);
uint64_t record_tsc(const struct intel_pmu *pmu);
uint64_t record_flags(struct intel_pmu *pmu);
uint64_t applicable_counters(struct intel_pmu *pmu, const struct sample *sample);
uint64_t retire_latency(struct intel_pmu *pmu, const struct sample *sample);
struct memory_fields memory_fields(struct intel_pmu *pmu, const struct sample *sample);

/* RFLAGS, RIP and the registers in the order of their encoding */
void put_gprs(struct record *record, struct intel_pmu *pmu, const struct sample *sample);
void put_vectors(struct record *record, uint64_t registers[16][2]);
void put_lbrs(struct record *record, struct intel_pmu *pmu, uint32_t count);
/* Recording the metrics restarts them. */
void put_snapshots(struct record *record, struct intel_pmu *pmu, uint64_t included, bool metrics);

enum record_result {
    RECORD_WRITTEN,
    RECORD_SKIPPED,      /* by an EPT violation: the next event gets the record */
    RECORD_LOST,         /* for want of room */
    RECORD_OUT_OF_RANGE, /* the overflow bits clear, but nothing is reloaded */
};

enum record_result write_ds_record(struct intel_pmu *pmu, const struct sample *sample);
uint64_t ds_reload_value(const struct intel_pmu *pmu, uint32_t counter);
enum record_result write_arch_record(struct intel_pmu *pmu, const struct sample *sample);
uint64_t arch_reload_value(struct intel_pmu *pmu, uint32_t counter);
