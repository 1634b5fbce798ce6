/* The kernel's options. docs/options.md describes them. */
#pragma once

#include "lib/cores.h"
#include "lib/text.h"

#define OPTIONS_FILE_LIMIT (64U << 10)
#define OPTION_TEXT_LIMIT  512
#define LOOPS_LIMIT        1000000000U

enum level {
    LEVEL_QUICK,
    LEVEL_STANDARD,
    LEVEL_FULL,
};

enum ending {
    END_HALT,
    END_POWEROFF,
    END_REBOOT,
};

/* What `offered=` can name */
enum host_feature {
    HOST_FEATURE_PEBS,
    HOST_FEATURE_LBR,
    HOST_FEATURE_PERFMON_V2,
    HOST_FEATURE_TOTAL,
};

extern const char *const host_feature_names[HOST_FEATURE_TOTAL];

struct options {
    uint64_t offered;                /* bits of enum host_feature */
    char suite[OPTION_TEXT_LIMIT];   /* globs; empty for all */
    char case_id[OPTION_TEXT_LIMIT]; /* empty for all */
    char cpus[OPTION_TEXT_LIMIT];    /* "all", "boot" or a list */
    char console[OPTION_TEXT_LIMIT]; /* as Linux spells it; empty to look for a port */
    enum level level;
    uint64_t seed, loops;
    uint64_t event;   /* 0 for none */
    uint64_t require; /* bits of enum feature */
    const struct core *core;
    bool verbose, list, strict, log, preceding;
    enum ending ending;
    char error[OPTION_TEXT_LIMIT]; /* the first mistake; empty if there was none */
};

void options_init(struct options *options);
/* Each overrides what came before. `origin` names the source in a message. */
void options_read_file(struct options *options, const char *origin, const uint8_t *bytes, size_t size);
void options_read_line(struct options *options, const char *origin, const char *line);
/* Applies one option, in lower case. `value` is NULL without an equals sign. `place` starts a message. */
void options_set(struct options *options, const char *place, const char *key, const char *value);
/* Keeps the first mistake. */
void options_refuse(struct options *options, const char *format, ...) PRINTF(2);
/* Adds " key=value" for the level and for each option that is not at its default. */
void options_describe(const struct options *options, struct text *text);
/* Adds the options that, beside `case=`, `seed=` and `cpus=`, decide what a case does and how it is judged. */
void options_describe_judging(const struct options *options, struct text *text);

/* Whether `suite=` selects the suite, whatever `case=` says. */
bool options_include_suite(const struct options *options, const char *name);
/* Whether `suite=` and the first part of `case=` select the suite. */
bool options_select_suite(const struct options *options, const char *name);
/* Refuses filters that match none of these suites, or none of that many CPUs. */
void options_check_filters(struct options *options, const char *const *suites, uint32_t suite_count,
                           uint32_t cpu_count);
/* Whether `cpus=` is well formed. */
bool options_valid_cpus(const char *list);
/* Whether `cpus=` selects the CPU of that index. */
bool options_select_cpu(const struct options *options, uint32_t index);
