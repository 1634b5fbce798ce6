/* Every PEBS layout, formats 0 to 6 and architectural, decodes into one sample structure. */
#pragma once

#include "lib/verdict.h"
#include "lib/workload.h"

/* The first six are the bits of PEBS_DATA_CFG. The rest are parts that architectural PEBS adds. */
enum pebs_group {
    GROUP_MEMORY = 1 << 0,
    GROUP_GPR = 1 << 1,
    GROUP_XMM = 1 << 2,
    GROUP_LBR = 1 << 3,
    GROUP_COUNTERS = 1 << 4,
    GROUP_METRICS = 1 << 5,
    GROUP_YMM = 1 << 6,
    GROUP_BASIC = 1 << 7,
};

/* By bit number */
extern const char *const pebs_group_names[];
extern const char *const gpr_names[GPR_COUNT];

enum extended_part {
    PART_XMM,
    PART_YMM,
    PART_APX,
    PART_OPMASK,
    PART_ZMM,
    PART_HIGH_ZMM,
    PART_COUNT
};

enum lbr_part {
    LBR_FROM,
    LBR_TO,
    LBR_INFO,
    LBR_WORDS
};

#define BASIC_SIZE     32U
#define LBR_ENTRY_SIZE 24U
#define METRICS_VECTOR 3U

/* An 8-byte field and its place in the record. A layout that lacks the field leaves `present` clear. */
struct pebs_word {
    uint64_t value;
    uint32_t offset;
    bool present;
};

/* A run of words that stay in the record */
struct pebs_span {
    uint32_t offset, words;
};

struct pebs_sample {
    const uint8_t *bytes;
    uint32_t size;   /* as the record states it, with all its fragments */
    uint32_t groups; /* 0 for architectural padding, which is no record */
    uint32_t fragments;

    struct pebs_word header, eventing_ip, applicable, status, tsc, retire_latency;
    struct pebs_word address, source, latency, tsx;
    struct pebs_word flags, rip, gpr[GPR_COUNT], shadow_stack;
    struct pebs_word xstate;
    struct pebs_span parts[PART_COUNT];
    uint32_t parts_written; /* bits of enum extended_part */
    struct pebs_word lbr_control, lbr_depth;
    struct pebs_span lbr; /* from, to and info of each entry, newest first */
    struct pebs_word counter_vectors, metrics_vector, metrics_base, metrics;
    struct pebs_span counters;
};

enum pebs_problem {
    PEBS_DECODED,
    PEBS_CUT,       /* the record goes on past the bytes given */
    PEBS_TOO_SMALL, /* the stated size does not hold the groups that the record names */
    PEBS_HEADLESS,  /* an architectural record does not start with a basic group */
};

/*
 * Decodes the record at the start of `bytes`. The next one is `sample->size` further, which is not 0 on success. After
 * a problem, the sample holds the fields that could be read.
 */
enum pebs_problem pebs_decode(const struct pmu *pmu, const uint8_t *bytes, size_t available,
                              struct pebs_sample *sample);
const char *pebs_problem_text(enum pebs_problem problem);
/* Word `index` of a span. */
struct pebs_word pebs_span_word(const struct pebs_sample *sample, struct pebs_span span, uint32_t index);
/* The size of a record of formats 0 to 3. */
uint32_t pebs_fixed_size(uint32_t format);

/* Calls `visit` for each field of the sample. Fields that share a word come with the same offset. */
typedef void pebs_field_visitor(void *context, const char *name, uint32_t offset, uint64_t value);
void pebs_list_fields(const struct pmu *pmu, const struct pebs_sample *sample, pebs_field_visitor *visit,
                      void *context);
/* The records in a buffer. Null records do not count, and a malformed one is the last. */
uint32_t pebs_count_records(const struct pmu *pmu, const uint8_t *buffer, size_t size);
