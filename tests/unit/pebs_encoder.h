/*
 * A fault-free PEBS run on the host: an interpreter for one loop, a sampling counter, and an encoder of records.
 * Neither lib's decoder nor its closed forms of the register state are used. The layouts are those of SDM vol 3B
 * 21.3 and 21.9.2, and for architectural PEBS those of Linux's arch/x86/include/asm/perf_event.h.
 */
#pragma once

#include "lib/msr.h"
#include "lib/pebs/judge.h"

#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

constexpr uint64_t TEXT_START = 0xffff800000401000;
constexpr uint64_t TEXT_END = TEXT_START + 0x1000;
constexpr uint64_t LOOP_START = TEXT_START + 0x200;
constexpr uint64_t DATA_START = 0x7f0012345000;
constexpr uint64_t STACK_TOP = 0xffff800000803000;
constexpr uint64_t TSC_START = 0x123456789a;
constexpr uint64_t SLOTS_PER_INSTRUCTION = 4;
constexpr uint64_t COUNTER_MASK = BITS(47, 0);
constexpr uint64_t ITERATION_COUNT = 320;
constexpr uint64_t PERIOD = 300;
constexpr uint32_t SAMPLING_COUNTER = 2;
constexpr uint32_t STOPPED_COUNTER = 0;
constexpr uint32_t RUNNING_COUNTER = FIXED(0);
constexpr uint32_t ARCH_FORMAT = 0xf;
constexpr uint32_t MAX_RECORDS = 4;
constexpr uint32_t MAX_WORDS = 256;

/*
 * The addresses of the two loads, and those of their successors, are more than one bit flip apart. At either load, R15
 * is the only general register that depends on the iteration.
 */
static const struct instruction instructions[] = {
    {0, 0, 0x1234, 5, 0, EFFECT_CONSTANT, RBX},
    {5, IS_LOAD, 8, 4, 8, EFFECT_LOAD, RAX},
    {9, IS_STORE, 256, 7, 8, EFFECT_NONE, 0},
    {16, 0, 0, 3, 0, EFFECT_STEP, 0},
    {19, IS_LOAD, 16, 5, 8, EFFECT_LOAD_VECTOR, 3},
    {24, IS_BRANCH | IS_TAKEN | IS_CALL, 0, 5, 0, EFFECT_NONE, 0},
    {31, IS_BRANCH | IS_TAKEN | IS_RETURN, 0, 1, 0, EFFECT_NONE, 0},
    {29, IS_BRANCH | IS_TAKEN, 0, 2, 0, EFFECT_NONE, 0},
    {32, IS_BRANCH | IS_TAKEN | IS_CONDITIONAL, 0, 2, 0, EFFECT_NONE, 0},
};
constexpr uint64_t LOOP_SIZE = 34;
static const struct workload workload = {.instructions = instructions, .count = COUNT_OF(instructions)};

struct config {
    const char *core;
    uint32_t format, groups;
    uint32_t lbr_depth;
    bool lbr_recording, timed;
};

enum word_kind {
    WORD_EXACT, /* each bit is compared under the word's rule */
    WORD_RESERVED,
    WORD_UNPREDICTABLE,
    WORD_MEMORY_INFO,
    WORD_HEADER,
    WORD_ARCH_HEADER,
    WORD_EVENTING_IP,
    WORD_APPLICABLE,
    WORD_STATUS,
    WORD_TSC,
    WORD_ADDRESS,
    WORD_FLAGS,
    WORD_RIP,
    WORD_XSTATE,
    WORD_LBR_DEPTH,
    WORD_LBR_INFO,
    WORD_METRICS_VECTOR,
    WORD_SNAPSHOT,
    WORD_METRICS,
};

struct word {
    enum word_kind kind;
    enum rule_id rule;
    char field[24];
};

struct fixture {
    struct config config;
    struct pmu pmu;
    struct pebs_plan plan;
    struct scene scene;
    uint64_t data[DATA_SLOTS];
    uint64_t random;

    /* The interpreter's state */
    struct registers registers;
    uint64_t retired, eventing_ip, next_ip, data_address, counter_value, slots;

    struct pebs_result result;
    uint64_t buffer[MAX_RECORDS * MAX_WORDS];
    struct word words[MAX_WORDS]; /* of each record, since all have one layout */
    uint32_t word_count, record_count;

    struct verdict verdict;
    struct pebs_summary summary;
};

static inline bool is_architectural(const struct fixture *fixture)
{
    return fixture->config.format == ARCH_FORMAT;
}

static inline uint64_t *get_record(struct fixture *fixture, uint32_t index)
{
    return fixture->buffer + (size_t)index * fixture->word_count;
}

static inline void emit_word(struct fixture *fixture, enum word_kind kind, enum rule_id rule, const char *field,
                             uint64_t value)
{
    assert_in_range(fixture->word_count, 0, MAX_WORDS - 1);
    struct word *word = &fixture->words[fixture->word_count];
    *word = (struct word){.kind = kind, .rule = rule};
    snprintf(word->field, sizeof(word->field), "%s", field);
    fixture->buffer[fixture->result.used / 8 + fixture->word_count++] = value;
}

static inline void emit_zeros(struct fixture *fixture, enum word_kind kind, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        emit_word(fixture, kind, RULE_TOTAL, "", 0);
}

static inline void emit_registers(struct fixture *fixture)
{
    static const char *const names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                        "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    static const enum gpr legacy_order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP};
    emit_word(fixture, WORD_FLAGS, PEBS_REGS, "rflags", fixture->registers.flags);
    emit_word(fixture, WORD_RIP, PEBS_RIP, "rip", fixture->next_ip);
    for (uint32_t i = 0; i < GPR_COUNT; i++) {
        uint32_t gpr = fixture->config.format < 4 && i < COUNT_OF(legacy_order) ? legacy_order[i] : i;
        emit_word(fixture, WORD_EXACT, PEBS_REGS, names[gpr], fixture->registers.gpr[gpr]);
    }
}

/* The data source is an L1 hit. */
static inline void emit_memory(struct fixture *fixture, uint32_t reserved_count)
{
    emit_word(fixture, WORD_ADDRESS, PEBS_DLA, "data_address", fixture->data_address);
    emit_zeros(fixture, WORD_RESERVED, reserved_count);
    emit_word(fixture, WORD_MEMORY_INFO, PEBS_SRC, "source", 1);
    emit_word(fixture, WORD_MEMORY_INFO, PEBS_LAT, "latency", 5);
}

static inline void emit_tsx(struct fixture *fixture)
{
    emit_word(fixture, WORD_MEMORY_INFO, PEBS_SRC, "tsx_abort", 0);
}

static inline void emit_eventing_ip(struct fixture *fixture)
{
    emit_word(fixture, WORD_EVENTING_IP, PEBS_IP, "eventing_ip", fixture->eventing_ip);
}

static inline void emit_applicable(struct fixture *fixture)
{
    emit_word(fixture, WORD_APPLICABLE, PEBS_APPL, "applicable", BIT(SAMPLING_COUNTER));
}

static inline void emit_tsc(struct fixture *fixture)
{
    emit_word(fixture, WORD_TSC, PEBS_TSC, "tsc", TSC_START + fixture->retired);
}

/* `first_word` is 0 for the XMM registers, and 2 for the upper halves of YMM. */
static inline void emit_vectors(struct fixture *fixture, uint32_t first_word)
{
    for (uint32_t vector = 0; vector < VECTOR_COUNT; vector++)
        for (uint32_t word = first_word; word < first_word + 2; word++) {
            char field[24];
            snprintf(field, sizeof(field), "%s%u.%u", first_word ? "ymm" : "xmm", vector, word);
            emit_word(fixture, WORD_EXACT, is_architectural(fixture) ? APEBS_XER : PEBS_REGS, field,
                      fixture->registers.vectors[vector][word]);
        }
}

static inline void emit_lbr(struct fixture *fixture)
{
    static const char *const names[] = {"from", "to", "info"};
    bool recording = fixture->config.lbr_recording;
    for (uint32_t i = 0; i < fixture->config.lbr_depth; i++) {
        const struct lbr_entry *entry = &fixture->result.lbr[i];
        const uint64_t values[] = {entry->from, entry->to, entry->info};
        for (uint32_t word = 0; word < COUNT_OF(values); word++) {
            char field[24];
            snprintf(field, sizeof(field), "lbr%u.%s", i, names[word]);
            emit_word(fixture, recording && word == 2 ? WORD_LBR_INFO : WORD_EXACT,
                      recording ? PEBS_LBR : PEBS_LBR_IDLE, field, values[word]);
        }
    }
}

static inline void emit_counters(struct fixture *fixture)
{
    const struct pebs_counter *counters = fixture->plan.counters;
    bool metrics = fixture->config.groups & GROUP_METRICS;
    emit_word(fixture, WORD_EXACT, SNAP_HEADER, "counter_vectors", fixture->plan.included);
    emit_word(fixture, WORD_METRICS_VECTOR, SNAP_HEADER, "metrics_vector", metrics ? 3 : 0);
    emit_word(fixture, WORD_SNAPSHOT, SNAP_STOPPED, "snapshot", counters[STOPPED_COUNTER].start);
    emit_word(fixture, WORD_SNAPSHOT, SNAP_SELF, "snapshot", fixture->counter_value);
    emit_word(fixture, WORD_SNAPSHOT, SNAP_ORDER, "snapshot", counters[RUNNING_COUNTER].start + fixture->retired);
    if (!metrics)
        return;
    emit_word(fixture, WORD_UNPREDICTABLE, RULE_TOTAL, "fixed3", fixture->slots);
    emit_word(fixture, WORD_SNAPSHOT, SNAP_METRICS, "metrics_base", fixture->slots);
    emit_word(fixture, WORD_METRICS, SNAP_FRACTIONS, "metrics", 0x50201f70); /* the four bytes add up to 255 */
    fixture->slots = 0;
}

static inline void encode_fixed_record(struct fixture *fixture)
{
    uint32_t format = fixture->config.format;
    emit_registers(fixture);
    if (format == 3)
        emit_applicable(fixture);
    else if (format >= 1)
        emit_word(fixture, WORD_STATUS, PEBS_STATUS_FIELD, "status", BIT(SAMPLING_COUNTER));
    if (format >= 1)
        emit_memory(fixture, 0);
    if (format >= 2) {
        emit_eventing_ip(fixture);
        emit_tsx(fixture);
    }
    if (format == 3)
        emit_tsc(fixture);
}

static inline void encode_adaptive_record(struct fixture *fixture)
{
    const struct config *config = &fixture->config;
    uint64_t lbr_field = config->groups & GROUP_LBR ? config->lbr_depth - 1 : 0, latency = config->timed ? 7 : 0;
    emit_word(fixture, WORD_HEADER, RULE_TOTAL, "header", config->groups | lbr_field << 24 | latency << 32);
    emit_eventing_ip(fixture);
    emit_applicable(fixture);
    emit_tsc(fixture);
    if (config->groups & GROUP_MEMORY) {
        emit_memory(fixture, 0);
        emit_tsx(fixture);
    }
    if (config->groups & GROUP_GPR)
        emit_registers(fixture);
    if (config->groups & GROUP_XMM)
        emit_vectors(fixture, 0);
    if (config->groups & GROUP_LBR)
        emit_lbr(fixture);
    if (config->groups & GROUP_COUNTERS)
        emit_counters(fixture);
    fixture->buffer[fixture->result.used / 8] |= 8ULL * fixture->word_count << 48;
}

static inline void encode_architectural_record(struct fixture *fixture)
{
    uint32_t groups = fixture->config.groups;
    uint64_t header = BIT(63) | BIT(30); /* the basic group, and 64-bit mode */
    emit_word(fixture, WORD_ARCH_HEADER, RULE_TOTAL, "header", 0);
    emit_zeros(fixture, WORD_RESERVED, 1);
    emit_eventing_ip(fixture);
    emit_applicable(fixture);
    emit_tsc(fixture);
    emit_zeros(fixture, WORD_UNPREDICTABLE, 1); /* retire latency */
    emit_zeros(fixture, WORD_RESERVED, 2);
    if (groups & GROUP_MEMORY) {
        header |= BIT(62);
        emit_memory(fixture, 4);
        emit_tsx(fixture);
    }
    if (groups & GROUP_GPR) {
        header |= BIT(61);
        emit_registers(fixture);
        emit_zeros(fixture, WORD_UNPREDICTABLE, 1); /* SSP */
        emit_zeros(fixture, WORD_RESERVED, 1);
    }
    if (groups & GROUP_XMM) {
        header |= groups & GROUP_YMM ? BITS(50, 49) : BIT(49);
        emit_word(fixture, WORD_XSTATE, APEBS_XER, "xstate_bv", groups & GROUP_YMM ? BITS(2, 1) : BIT(1));
        emit_zeros(fixture, WORD_RESERVED, 1);
        emit_vectors(fixture, 0);
        if (groups & GROUP_YMM)
            emit_vectors(fixture, 2);
    }
    if (groups & GROUP_LBR) {
        header |= BITS(41, 40);
        emit_zeros(fixture, WORD_RESERVED, 1);
        emit_zeros(fixture, WORD_UNPREDICTABLE, 1); /* LBR_CTL */
        emit_word(fixture, WORD_LBR_DEPTH, APEBS_GROUPS, "lbr_entries", fixture->config.lbr_depth);
        emit_zeros(fixture, WORD_UNPREDICTABLE, 3); /* the last event record */
        emit_lbr(fixture);
    }
    fixture->buffer[fixture->result.used / 8] = header | 8ULL * fixture->word_count;
}

static inline void append_record(struct fixture *fixture)
{
    assert_in_range(fixture->record_count++, 0, MAX_RECORDS - 1);
    fixture->word_count = 0;
    if (is_architectural(fixture))
        encode_architectural_record(fixture);
    else if (fixture->config.format >= 4)
        encode_adaptive_record(fixture);
    else
        encode_fixed_record(fixture);
    fixture->result.used += 8ULL * fixture->word_count;
}

/* The host's ADD gives the arithmetic flags. The LEAs step over the red zone. */
static inline void execute_add(struct registers *registers)
{
    uint64_t flags;
    __asm__("add %2, %0; lea -128(%%rsp), %%rsp; pushfq; pop %1; lea 128(%%rsp), %%rsp"
            : "+r"(registers->gpr[R15]), "=r"(flags)
            : "r"(registers->gpr[R14])
            : "cc");
    registers->flags = (registers->flags & ~(uint64_t)ARITHMETIC_FLAGS) | (flags & ARITHMETIC_FLAGS);
}

/* The branch types are those of IA32_LBR_x_INFO[59:56]. */
static inline void record_branch(struct fixture *fixture, uint32_t flags)
{
    struct lbr_entry *stack = fixture->result.lbr;
    uint64_t type = flags & IS_CONDITIONAL ? 0 : flags & IS_CALL ? 4 : flags & IS_RETURN ? 5 : 2;
    memmove(stack + 1, stack, (LBR_LIMIT - 1) * sizeof(*stack));
    stack[0] = (struct lbr_entry){fixture->eventing_ip, fixture->next_ip, fixture->pmu.lbr_types ? type << 56 : 0};
}

static inline void execute_instruction(struct fixture *fixture, uint32_t index)
{
    const struct instruction *instruction = &instructions[index];
    struct registers *registers = &fixture->registers;
    fixture->eventing_ip = LOOP_START + instruction->offset;
    fixture->next_ip = LOOP_START + instructions[(index + 1) % COUNT_OF(instructions)].offset;
    fixture->data_address = DATA_START + instruction->operand;
    if (instruction->effect == EFFECT_CONSTANT)
        registers->gpr[instruction->reg] = instruction->operand;
    if (instruction->effect == EFFECT_LOAD)
        registers->gpr[instruction->reg] = fixture->data[instruction->operand / 8];
    if (instruction->effect == EFFECT_LOAD_VECTOR) {
        registers->vectors[instruction->reg][0] = fixture->data[instruction->operand / 8];
        registers->vectors[instruction->reg][1] = 0;
    }
    if (instruction->effect == EFFECT_STEP)
        execute_add(registers);
    if (instruction->flags & IS_CALL)
        registers->gpr[RSP] -= 8;
    if (instruction->flags & IS_RETURN)
        registers->gpr[RSP] += 8;
    if (instruction->flags & IS_TAKEN && fixture->config.lbr_recording)
        record_branch(fixture, instruction->flags);
    fixture->retired++;
    fixture->slots += SLOTS_PER_INSTRUCTION;
}

/* Runs the loop. The counter writes a record `skid` events after the one that overflows it, and is then reloaded. */
static inline void run_workload(struct fixture *fixture, int64_t skid)
{
    const struct pebs_counter *counters = fixture->plan.counters, *counter = &counters[SAMPLING_COUNTER];
    struct pebs_result *result = &fixture->result;
    fixture->registers = fixture->scene.initial;
    fixture->counter_value = counter->start;
    fixture->slots = counters[SLOTS_COUNTER].start;
    for (uint64_t i = 0; i < ITERATION_COUNT * COUNT_OF(instructions); i++) {
        uint32_t index = i % COUNT_OF(instructions);
        execute_instruction(fixture, index);
        if ((instructions[index].flags & counter->event.causes) != counter->event.causes)
            continue;
        fixture->counter_value = (fixture->counter_value + 1) & COUNTER_MASK;
        if (fixture->counter_value == ((uint64_t)skid & COUNTER_MASK)) {
            append_record(fixture);
            fixture->counter_value = counter->reset;
        }
    }
    result->tsc_stop = TSC_START + fixture->retired;
    result->finals[SAMPLING_COUNTER] = fixture->counter_value;
    result->finals[RUNNING_COUNTER] = counters[RUNNING_COUNTER].start + fixture->retired;
    result->finals[SLOTS_COUNTER] = fixture->slots;
}

/* Plans to sample loads with PERIOD. The fixture is static, so each call replaces the previous one. */
static inline struct fixture *create_fixture(struct config config, uint64_t seed)
{
    static struct fixture storage;
    struct fixture *fixture = memset(&storage, 0, sizeof(storage));
    struct pmu *pmu = &fixture->pmu;
    struct pebs_plan *plan = &fixture->plan;
    fixture->config = config;
    fixture->random = seed;

    /* Without a vendor and a model, no erratum applies. */
    pmu->core = core_named(config.core);
    assert_non_null(pmu->core);
    pmu->gp_width = pmu->fixed_width = 48;
    pmu->pebs = is_architectural(fixture) ? PEBS_ARCH : PEBS_DS;
    pmu->pebs_format = config.format;
    pmu->pebs_timed = config.timed;
    pmu->capabilities = CAP_PEBS_TRAP | CAP_PEBS_REGISTERS;
    pmu->lbr_types = config.format >= 5;

    scene_draw(&fixture->scene, &workload, ITERATION_COUNT, fixture->data, &fixture->random);
    fixture->scene.code = LOOP_START;
    fixture->scene.initial.gpr[RSI] = DATA_START;
    fixture->scene.initial.gpr[RSP] = STACK_TOP;

    pebs_plan_init(plan, pmu);
    plan->capacity = sizeof(fixture->buffer);
    plan->sampling = plan->expected = BIT(SAMPLING_COUNTER);
    plan->adaptive = config.groups ? plan->sampling : 0;
    plan->groups = config.groups;
    plan->lbr_entries = plan->lbr_depth = config.lbr_depth;
    plan->lbr_recording = config.lbr_recording;
    plan->counters[SAMPLING_COUNTER] = (struct pebs_counter){
        {.precision = PRECISE, .causes = IS_LOAD}, EVTSEL_OS | EVTSEL_USR, BIT(48) - PERIOD, BIT(48) - PERIOD};
    if (config.groups & GROUP_COUNTERS)
        pebs_plan_include(plan, pmu, BIT(STOPPED_COUNTER) | BIT(SAMPLING_COUNTER) | BIT(RUNNING_COUNTER),
                          BIT(RUNNING_COUNTER) | BIT(SLOTS_COUNTER), seed);

    fixture->result = (struct pebs_result){.scene = &fixture->scene,
                                           .avx = true,
                                           .text_start = TEXT_START,
                                           .text_end = TEXT_END,
                                           .tsc_start = TSC_START,
                                           .buffer = (const uint8_t *)fixture->buffer};
    for (struct lbr_entry *entry = fixture->result.lbr; entry < fixture->result.lbr + LBR_LIMIT; entry++) {
        entry->from = random_next(&fixture->random);
        entry->to = random_next(&fixture->random);
        entry->info = random_next(&fixture->random);
    }
    memset(fixture->buffer, (uint8_t)POISON_WORD, sizeof(fixture->buffer));
    return fixture;
}
