/*
 * Load-latency samples: what Linux makes of a PEBS record must be what lib/ makes of it. perf does not hand out the
 * record, but leaves the last one at the start of its buffer, which /proc/kcore shows.
 */
#include "lib/pebs/record.h"
#include "lib/pebs/source.h"
#include "tests/witness/witness.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define THRESHOLD        3
#define INSTRUCTIONS     0xc0
#define AUXILIARY_EVENT  0x8203
#define BUFFER_ALIGNMENT (64U << 10)
#define RECORD_LIMIT     256U
#define ATTEMPTS         20
#define FEWEST_SOURCES   3

struct kernel_memory {
    int file;
    const struct pmu *pmu;
    off_t buffer; /* 0 until it is found */
    uint8_t bytes[RECORD_LIMIT];
    struct pebs_sample record;
};

static bool holds_record(struct kernel_memory *memory, off_t offset, const struct sample *sample)
{
    return pread(memory->file, memory->bytes, RECORD_LIMIT, offset) == RECORD_LIMIT &&
           pebs_decode(memory->pmu, memory->bytes, RECORD_LIMIT, &memory->record) == PEBS_DECODED &&
           memory->record.address.value == sample->address &&
           (sample->exact_ip ? memory->record.eventing_ip : memory->record.rip).value == sample->ip;
}

static bool find_record(struct kernel_memory *memory, const struct sample *sample)
{
    Elf64_Ehdr header = {0};
    Elf64_Phdr part;
    if (memory->buffer)
        return holds_record(memory, memory->buffer, sample);
    if (pread(memory->file, &header, sizeof(header), 0) != sizeof(header))
        return false;
    for (uint32_t i = 0; i < header.e_phnum; i++) {
        if (pread(memory->file, &part, sizeof(part), (off_t)(header.e_phoff + i * sizeof(part))) != sizeof(part) ||
            part.p_type != PT_LOAD || part.p_paddr == UINT64_MAX)
            continue;
        for (uint64_t at = -part.p_paddr % BUFFER_ALIGNMENT; at < part.p_filesz; at += BUFFER_ALIGNMENT)
            if (holds_record(memory, memory->buffer = (off_t)(part.p_offset + at), sample))
                return true;
    }
    return false;
}

static bool check_sample(struct kernel_memory *memory, const struct sample *sample, uint64_t *sources)
{
    const struct pebs_sample *record = &memory->record;
    if (!expect(find_record(memory, sample), "no record of the sample at %#lx", sample->ip))
        return false;
    struct pebs_source ours = pebs_source_decode(memory->pmu, MEMORY_LOAD_LATENCY, record->source.value,
                                                 record->latency.value, record->tsx.value);
    *sources |= BIT(record->source.value % 64);
    bool right = expect_equal("data_src", ours.data_src, sample->data_source) &&
                 expect_equal("weight", ours.weight, sample->weight.var1_dw) &&
                 expect_equal("instruction weight", ours.instruction_weight, sample->weight.var2_w);
    return expect(right, "source=%#lx latency=%#lx", record->source.value, record->latency.value);
}

/* A wake-up for each sample keeps Linux from gathering records. */
static struct event open_sampler(uint64_t config, const struct event *leader)
{
    return event_open(
        (struct perf_event_attr){
            .type = PERF_TYPE_RAW,
            .config = config,
            .config1 = THRESHOLD,
            .sample_period = 131,
            .wakeup_events = 1,
            .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC,
            .precise_ip = precision(),
            .exclude_kernel = 1,
        },
        leader);
}

bool check_load_latency(uint64_t event)
{
    struct kernel_memory memory = {.file = open("/proc/kcore", O_RDONLY), .pmu = this_pmu()};
    uint64_t leading = memory.pmu->core->traits & CORE_LATENCY_AUX ? AUXILIARY_EVENT : INSTRUCTIONS;
    struct event leader =
        event_open((struct perf_event_attr){.type = PERF_TYPE_RAW, .config = leading, .exclude_kernel = 1}, NULL);
    struct event sampler = open_sampler(event, &leader);
    uint64_t sources = 0;
    uint32_t checked = 0;
    bool right = true;
    for (uint32_t i = 0; right && i < ATTEMPTS; i++) {
        struct sample sample, last = {0};
        event_run(&leader, stir_memory, 1);
        while (event_next_sample(&sampler, &sample))
            last = sample;
        right = !last.ip || check_sample(&memory, &last, &sources);
        checked += last.ip != 0;
    }
    event_close(&sampler);
    event_close(&leader);
    close(memory.file);
    printf("# samples=%u sources=%#lx\n", checked, sources);
    return right && count_bits(sources) >= FEWEST_SOURCES;
}
