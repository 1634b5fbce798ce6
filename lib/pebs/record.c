#include "lib/pebs/record.h"

#include "lib/msr.h"

#define HEADER_CONTINUED BIT(31)
#define HEADER_COUNTERS  BITS(39, 35)
#define HEADER_BASIC     BIT(63)
#define HEADER_SIZE      16U
#define LBR_WHOLE_STACK  3U /* in a header; lesser codes count eights */
#define LBR_DEPTH_LIMIT  256U
#define RECORD_LIMIT     (1U << 20)

const char *const pebs_group_names[] = {"memory", "gpr", "xmm", "lbr", "counters", "metrics", "ymm", "basic"};
const char *const gpr_names[GPR_COUNT] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                          "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

/* Reads on past its limit without touching memory, so that group readers need no checks of their own. */
struct reader {
    struct pebs_sample *sample;
    uint32_t at, limit;
};

struct pebs_word pebs_span_word(const struct pebs_sample *sample, struct pebs_span span, uint32_t index)
{
    struct pebs_word word = {.offset = span.offset + 8 * index, .present = index < span.words};
    if (word.present)
        __builtin_memcpy(&word.value, sample->bytes + word.offset, sizeof(word.value));
    return word;
}

static struct pebs_span take_span(struct reader *reader, uint32_t words)
{
    uint32_t start = reader->at;
    reader->at += 8 * words;
    return (struct pebs_span){start, reader->at <= reader->limit ? words : 0};
}

static struct pebs_word take(struct reader *reader)
{
    return pebs_span_word(reader->sample, take_span(reader, 1), 0);
}

static void read_registers(struct reader *reader, bool legacy_order)
{
    static const uint8_t legacy[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP};
    struct pebs_sample *sample = reader->sample;
    sample->groups |= GROUP_GPR;
    sample->flags = take(reader);
    sample->rip = take(reader);
    for (uint32_t i = 0; i < GPR_COUNT; i++)
        sample->gpr[legacy_order && i < COUNT_OF(legacy) ? legacy[i] : i] = take(reader);
}

static void read_memory(struct reader *reader, uint32_t reserved_words)
{
    struct pebs_sample *sample = reader->sample;
    sample->groups |= GROUP_MEMORY;
    sample->address = take(reader);
    take_span(reader, reserved_words);
    sample->source = take(reader);
    sample->latency = take(reader);
}

static void read_basic(struct reader *reader)
{
    struct pebs_sample *sample = reader->sample;
    sample->groups |= GROUP_BASIC;
    sample->eventing_ip = take(reader);
    sample->applicable = take(reader);
    sample->tsc = take(reader);
}

static void read_lbr(struct reader *reader, uint32_t entries)
{
    reader->sample->groups |= GROUP_LBR;
    reader->sample->lbr = take_span(reader, LBR_WORDS * entries);
}

static void read_counters(struct reader *reader)
{
    struct pebs_sample *sample = reader->sample;
    sample->groups |= GROUP_COUNTERS;
    sample->counter_vectors = take(reader);
    sample->metrics_vector = take(reader);
    sample->counters = take_span(reader, count_bits(sample->counter_vectors.value));
    if ((uint32_t)sample->metrics_vector.value == METRICS_VECTOR) {
        sample->groups |= GROUP_METRICS;
        sample->metrics_base = take(reader);
        sample->metrics = take(reader);
    }
}

uint32_t pebs_fixed_size(uint32_t format)
{
    static const uint32_t sizes[] = {144, 176, 192, 200};
    return sizes[format % COUNT_OF(sizes)];
}

static enum pebs_problem read_fixed(struct reader *reader, uint32_t format)
{
    struct pebs_sample *sample = reader->sample;
    sample->groups = GROUP_BASIC;
    sample->size = pebs_fixed_size(format);
    read_registers(reader, true);
    if (format >= 1) {
        *(format >= 3 ? &sample->applicable : &sample->status) = take(reader);
        read_memory(reader, 0);
    }
    if (format >= 2) {
        sample->eventing_ip = take(reader);
        sample->tsx = take(reader);
    }
    if (format >= 3)
        sample->tsc = take(reader);
    return reader->at > reader->limit ? PEBS_CUT : PEBS_DECODED;
}

/* What is wrong with a record or a fragment that states its end. */
static enum pebs_problem fit(const struct reader *reader, uint32_t end, size_t available)
{
    return end > available ? PEBS_CUT : reader->at > end ? PEBS_TOO_SMALL : PEBS_DECODED;
}

static enum pebs_problem read_adaptive(struct reader *reader, size_t available)
{
    struct pebs_sample *sample = reader->sample;
    sample->header = take(reader);
    uint64_t format = sample->header.value;
    bool counters = format & (GROUP_COUNTERS | GROUP_METRICS);
    sample->size = (uint32_t)(format >> 48);
    read_basic(reader);
    if (format & GROUP_MEMORY) {
        read_memory(reader, 0);
        sample->tsx = take(reader);
    }
    if (format & GROUP_GPR)
        read_registers(reader, false);
    if (format & GROUP_XMM) {
        sample->groups |= GROUP_XMM;
        sample->parts[PART_XMM] = take_span(reader, 2 * VECTOR_COUNT);
        sample->parts_written = BIT(PART_XMM);
    }
    if (format & GROUP_LBR) {
        /* When the stack is shallower than was asked, the count may be the depth and not one less. The size tells. */
        uint32_t entries = (uint32_t)bits_of(format, 31, 24) + 1;
        bool one_short = !counters && reader->at + (entries - 1) * LBR_ENTRY_SIZE == sample->size;
        read_lbr(reader, entries - one_short);
    }
    if (counters)
        read_counters(reader);
    return sample->header.present ? fit(reader, sample->size, available) : PEBS_CUT;
}

static void read_extended(struct reader *reader, uint64_t header)
{
    static const struct {
        uint64_t header_bit;
        uint32_t xstate_bit, words, group;
    } parts[PART_COUNT] = {
        {CFG_C_XMM, 1, 32, GROUP_XMM}, {CFG_C_YMM, 2, 32, GROUP_YMM}, {CFG_C_APX, 19, 16, 0},
        {CFG_C_OPMASK, 5, 8, 0},       {CFG_C_ZMM, 6, 64, 0},         {CFG_C_HIGH_ZMM, 7, 128, 0},
    };
    struct pebs_sample *sample = reader->sample;
    sample->xstate = take(reader);
    take(reader);
    for (uint32_t i = 0; i < PART_COUNT; i++) {
        if (!(header & parts[i].header_bit))
            continue;
        sample->groups |= parts[i].group;
        sample->parts[i] = take_span(reader, parts[i].words);
        sample->parts_written |= (uint32_t)(sample->xstate.value >> parts[i].xstate_bit & 1) << i;
    }
}

static void read_fragment(struct reader *reader, uint64_t header)
{
    struct pebs_sample *sample = reader->sample;
    if (header & HEADER_BASIC) {
        read_basic(reader);
        sample->retire_latency = take(reader);
        take_span(reader, 2);
    }
    if (header & CFG_C_AUXILIARY) {
        read_memory(reader, 4);
        sample->tsx = take(reader);
    }
    if (header & CFG_C_GPR) {
        read_registers(reader, false);
        sample->shadow_stack = take(reader);
        take(reader);
    }
    if (header & (CFG_C_XMM | CFG_C_YMM | CFG_C_APX | CFG_C_OPMASK | CFG_C_ZMM | CFG_C_HIGH_ZMM))
        read_extended(reader, header);
    if (header & CFG_C_LBR) {
        uint32_t code = (uint32_t)bits_of(header, 41, 40);
        take(reader);
        sample->lbr_control = take(reader);
        sample->lbr_depth = take(reader);
        take_span(reader, 3);
        read_lbr(reader, code == LBR_WHOLE_STACK ? (uint32_t)MIN(sample->lbr_depth.value, LBR_DEPTH_LIMIT) : 8 * code);
    }
    if (header & HEADER_COUNTERS)
        read_counters(reader);
}

static enum pebs_problem read_architectural(struct reader *reader, size_t available)
{
    struct pebs_sample *sample = reader->sample;
    for (bool open = true; open;) {
        uint32_t start = reader->at = sample->size;
        struct pebs_word header = take(reader);
        bool null = !(header.value >> 16);
        if (!header.present)
            return PEBS_CUT;
        if (!start)
            sample->header = header;
        if (!start && !null && !(header.value & HEADER_BASIC))
            return PEBS_HEADLESS;
        reader->at = start + HEADER_SIZE;
        sample->size += (uint16_t)header.value;
        sample->fragments += !null;
        read_fragment(reader, header.value);
        enum pebs_problem problem = fit(reader, sample->size, available);
        if (problem)
            return problem;
        open = null ? start > 0 : header.value & HEADER_CONTINUED;
    }
    return PEBS_DECODED;
}

enum pebs_problem pebs_decode(const struct pmu *pmu, const uint8_t *bytes, size_t available, struct pebs_sample *sample)
{
    struct reader reader = {.sample = sample, .limit = (uint32_t)MIN(available, RECORD_LIMIT)};
    *sample = (struct pebs_sample){.bytes = bytes};
    if (pmu->pebs == PEBS_ARCH)
        return read_architectural(&reader, reader.limit);
    return pmu->pebs_format >= 4 ? read_adaptive(&reader, reader.limit) : read_fixed(&reader, pmu->pebs_format);
}

const char *pebs_problem_text(enum pebs_problem problem)
{
    static const char *const texts[] = {
        [PEBS_DECODED] = "the record is whole",
        [PEBS_CUT] = "the record goes on past the end of the data",
        [PEBS_TOO_SMALL] = "the size field is too small for the groups that the record names",
        [PEBS_HEADLESS] = "the record does not start with a basic group",
    };
    return texts[problem];
}

uint32_t pebs_count_records(const struct pmu *pmu, const uint8_t *buffer, size_t size)
{
    struct pebs_sample sample;
    uint32_t count = 0;
    for (size_t at = 0; at < size; at += sample.size) {
        if (pebs_decode(pmu, buffer + at, size - at, &sample))
            return count + 1;
        count += sample.groups != 0;
    }
    return count;
}
