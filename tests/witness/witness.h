/* The checks of the witness program, and what they share. A check explains itself in KTAP diagnostics. */
#pragma once

#include "lib/pmu.h"

#include <linux/perf_event.h>

/* Each takes the value of the kernel parameter that asks for it. */
bool check_counts(uint64_t iterations);
bool check_precise_instructions(uint64_t event);
bool check_precise_loads(uint64_t event);
bool check_basic_loads(uint64_t config);
bool check_snapshots(uint64_t event);
bool check_load_latency(uint64_t event);
bool check_ibs(uint64_t period);

/* Prints a diagnostic unless `holds`, which it returns. */
bool expect(bool holds, const char *format, ...) PRINTF(2);
bool expect_equal(const char *what, uint64_t expected, uint64_t actual);
/* The number in a file of /sys, or 0. */
uint64_t read_number(const char *path);
/* By CPUID, and the parameter `format` for the PEBS format, which is in an MSR. */
const struct pmu *this_pmu(void);
/* The precise_ip that gives the eventing IP where a record has one. */
uint32_t precision(void);

/* An event of this process, which starts disabled. Failing to open one ends the run. */
struct event {
    int file;
    uint64_t sample_type;
    struct perf_event_mmap_page *ring;
};

#define SAMPLED_REGISTERS 16

struct sample {
    uint64_t ip, address, data_source;
    bool exact_ip;
    union perf_sample_weight weight;
    uint64_t registers[SAMPLED_REGISTERS]; /* AX, BX, CX, DX, SI, DI, BP, SP, R8 to R15 */
    uint64_t group_counts[2];
    const uint8_t *raw;
};

struct event event_open(struct perf_event_attr attributes, const struct event *leader);
void event_close(struct event *event);
void event_set_period(const struct event *event, uint64_t period);
void event_run(const struct event *event, void (*work)(uint64_t), uint64_t argument);
uint64_t event_count(const struct event *event);
/* The ring holds all of a check's samples, and is read once. */
bool event_next_sample(struct event *event, struct sample *sample);

/* Accesses that hit each cache level and miss the TLB. The argument counts rounds. */
void stir_memory(uint64_t rounds);
