/* The PEBS checker passes correct records of every layout, and names the rule and the field of each wrong bit. */
#include "lib/pebs/memory.h"
#include "tests/unit/pebs_encoder.h"

constexpr uint32_t ADAPTIVE_GROUPS = GROUP_MEMORY | GROUP_GPR | GROUP_XMM | GROUP_LBR;

/* The bits that no rule covers. The test asserts that each gives no finding, so a new check must remove its row. */
enum exemption {
    NOT_EXEMPT,
    EXEMPT_RESERVED,
    EXEMPT_UNPREDICTABLE,
    EXEMPT_MEMORY_INFO,
    EXEMPT_ADDRESS,
    EXEMPT_FLAGS,
    EXEMPT_STATUS,
    EXEMPT_OTHER_CODE,
    EXEMPT_IN_RANGE,
    EXEMPT_COUNTER_WIDTH,
    EXEMPT_LBR_INFO,
    EXEMPT_XSTATE,
    EXEMPT_METRICS,
    EXEMPTION_COUNT,
};

static const char *const exemption_reasons[EXEMPTION_COUNT] = {
    [EXEMPT_RESERVED] = "reserved bits, and the mode bit of an architectural header: no source fixes their value",
    [EXEMPT_UNPREDICTABLE] = "retire latency, SSP, LBR_CTL, LER, fixed3 beside metrics: no expected value",
    [EXEMPT_MEMORY_INFO] = "data source, latency, TSX: pebs_judge_memory() checks them, for memory events",
    [EXEMPT_ADDRESS] = "data address before Haswell: only latency and store events fill it",
    [EXEMPT_FLAGS] = "RFLAGS.IF and RF: the workload changes IF, and the CPU sets RF",
    [EXEMPT_STATUS] = "other bits of the status in formats 1 and 2: it is a copy of GLOBAL_STATUS",
    [EXEMPT_OTHER_CODE] = "a record's only IP, moved to kernel code outside the loop: that is skid",
    [EXEMPT_IN_RANGE] = "TSC and running counters, still in range and in order: no exact value is known",
    [EXEMPT_COUNTER_WIDTH] = "snapshot bits above the counter width: they are masked",
    [EXEMPT_LBR_INFO] = "LBR info other than the branch type, while recording: cycles and prediction vary",
    [EXEMPT_XSTATE] = "XSTATE_BV bits of components that the record does not hold",
    [EXEMPT_METRICS] = "metrics before the first restart, of level 2, or within the rounding of the sum",
};

struct expectation {
    enum outcome outcome;
    enum rule_id rule;
    const char *field; /* nullptr accepts any finding with the outcome */
    enum exemption exemption;
};

static const struct config configs[] = {
    {.core = "core2", .format = 0},
    {.core = "nehalem", .format = 1},
    {.core = "haswell", .format = 2},
    {.core = "skylake", .format = 3},
    {.core = "ice-lake", .format = 4},
    {.core = "ice-lake", .format = 4, .groups = GROUP_MEMORY},
    {.core = "ice-lake", .format = 4, .groups = GROUP_GPR},
    {.core = "ice-lake", .format = 4, .groups = GROUP_XMM},
    {.core = "ice-lake", .format = 4, .groups = GROUP_LBR, .lbr_depth = 8},
    {.core = "ice-lake", .format = 4, .groups = GROUP_LBR, .lbr_depth = 8, .lbr_recording = true},
    {"redwood-cove", 5, ADAPTIVE_GROUPS, 8, .lbr_recording = true, .timed = true},
    {.core = "lion-cove", .format = 6, .groups = GROUP_COUNTERS},
    {.core = "lion-cove", .format = 6, .groups = GROUP_COUNTERS | GROUP_METRICS, .timed = true},
    {.core = "panther-cove", .format = ARCH_FORMAT},
    {.core = "panther-cove", .format = ARCH_FORMAT, .groups = GROUP_MEMORY | GROUP_GPR | GROUP_XMM | GROUP_YMM},
    {.core = "panther-cove", .format = ARCH_FORMAT, .groups = GROUP_LBR, .lbr_depth = 24, .lbr_recording = true},
};

static const struct config gpr_config = {.core = "ice-lake", .format = 4, .groups = GROUP_GPR};

static struct expectation expect_failure(enum rule_id rule, const char *field)
{
    return (struct expectation){.outcome = OUTCOME_FAIL, .rule = rule, .field = field};
}

static struct expectation expect_note(enum rule_id rule, const char *field)
{
    return (struct expectation){.outcome = OUTCOME_NOTE, .rule = rule, .field = field};
}

static struct expectation expect_pass(enum exemption exemption)
{
    return (struct expectation){.outcome = OUTCOME_PASS, .exemption = exemption};
}

static struct fixture *generate_records(struct config config, uint64_t seed)
{
    struct fixture *fixture = create_fixture(config, seed);
    run_workload(fixture, 1);
    return fixture;
}

static void reset_verdict(struct fixture *fixture)
{
    memset(&fixture->verdict, 0, sizeof(fixture->verdict));
    fixture->verdict.pmu = &fixture->pmu;
    fixture->verdict.counter = NO_COUNTER;
}

static void run_checker(struct fixture *fixture)
{
    reset_verdict(fixture);
    pebs_judge(&fixture->verdict, &fixture->plan, &fixture->result, &fixture->summary);
}

/* Prints the findings on a mismatch. An `offset` of NO_OFFSET matches any. */
static bool matches_verdict(const struct verdict *verdict, struct expectation expected, uint32_t offset)
{
    bool found = !expected.field;
    for (const struct finding *finding = verdict->findings; finding < verdict->findings + verdict->count; finding++)
        found |= expected.field && finding->rule == expected.rule && finding->outcome == expected.outcome &&
                 strcmp(finding->field, expected.field) == 0 && (offset == NO_OFFSET || finding->offset == offset);
    if (found && verdict_get_outcome(verdict) == expected.outcome)
        return true;
    print_error("expected outcome %d, rule %s, field %s\n", expected.outcome,
                expected.field ? rules[expected.rule].name : "any", expected.field ? expected.field : "any");
    for (const struct finding *finding = verdict->findings; finding < verdict->findings + verdict->count; finding++)
        print_error("actual outcome %d, rule %s, field %s, offset %u\n", finding->outcome, rules[finding->rule].name,
                    finding->field, finding->offset);
    return false;
}

#define assert_verdict(fixture, expected) assert_true(matches_verdict(&(fixture)->verdict, expected, NO_OFFSET))

#define assert_checker_fails(fixture, rule, field)                                                                     \
    (run_checker(fixture), assert_verdict(fixture, expect_failure(rule, field)))

#define assert_checker_passes(fixture) (run_checker(fixture), assert_verdict(fixture, expect_pass(NOT_EXEMPT)))

static void assert_records_are_checked(struct fixture *fixture)
{
    const struct pebs_counter_summary *counter = &fixture->summary.counters[SAMPLING_COUNTER];
    const uint32_t *checks = fixture->verdict.rates.checks;
    uint32_t groups = fixture->config.format < 4 ? GROUP_GPR : fixture->config.groups;
    if (fixture->config.format == 2 || fixture->config.format == 3)
        groups |= GROUP_MEMORY;
    assert_checker_passes(fixture);
    assert_int_equal(fixture->verdict.count, 0);
    assert_int_equal(fixture->record_count, 2);
    assert_int_equal(fixture->summary.records, fixture->record_count);
    assert_int_equal(counter->placed, fixture->record_count);
    assert_int_equal(counter->checked, groups | GROUP_BASIC);
    assert_int_equal(fixture->summary.missing, 0);
    assert_false(fixture->summary.broken);

    uint32_t exact_counts[RULE_TOTAL] = {};
    for (uint32_t i = 0; i < fixture->word_count; i++)
        if (fixture->words[i].kind == WORD_EXACT)
            exact_counts[fixture->words[i].rule] += fixture->record_count;
    for (uint32_t rule = 0; rule < RULE_TOTAL; rule++)
        assert_in_range(checks[rule], exact_counts[rule], fixture->verdict.checks);
    assert_int_equal(checks[PEBS_LIVE], 1);
    assert_int_equal(checks[PEBS_COUNT_MAX], 1);
    assert_int_equal(checks[PEBS_RELOAD], 1);
    assert_int_equal(checks[PEBS_SKID_MIN], groups & GROUP_GPR ? fixture->record_count : 0);
}

static void test_correct_records_pass(void **)
{
    for (uint64_t seed = 0; seed < 4; seed++)
        for (size_t i = 0; i < COUNT_OF(configs); i++)
            assert_records_are_checked(generate_records(configs[i], seed));
}

static void test_every_set_of_groups_passes(void **)
{
    static const uint32_t formats[] = {4, 5, 6, ARCH_FORMAT};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (uint32_t groups = 0; groups <= ADAPTIVE_GROUPS; groups++)
            assert_records_are_checked(
                generate_records((struct config){"lion-cove", formats[i], groups, 16, .lbr_recording = i % 2}, groups));
}

/* One inverted bit of a record */
struct flip {
    uint32_t record, index, bit;
    uint64_t value; /* of the word, after the flip */
};

static uint64_t get_word(struct fixture *fixture, uint32_t record, uint32_t index)
{
    return get_record(fixture, record)[index];
}

static bool is_instruction_start(uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(instructions); i++)
        if (address == LOOP_START + instructions[i].offset)
            return true;
    return false;
}

/* `is_only_ip`: the record has no second address to compare with. */
static struct expectation predict_ip(const struct word *word, uint64_t address, bool is_only_ip)
{
    if (is_instruction_start(address))
        return expect_failure(word->rule, word->field);
    if (address - LOOP_START < LOOP_SIZE || address < TEXT_START || address >= TEXT_END)
        return expect_failure(PEBS_PLACE, word->field);
    return is_only_ip ? expect_pass(EXEMPT_OTHER_CODE) : expect_failure(word->rule, word->field);
}

static struct expectation predict_header(const struct config *config, uint32_t bit)
{
    if (bit >= 48)
        return expect_failure(config->groups ? PEBS_SIZE : PEBS_BASIC, "size");
    if (bit < 32)
        return expect_failure(config->groups ? PEBS_FORMAT : PEBS_BASIC, "format");
    if (config->timed)
        return expect_pass(EXEMPT_UNPREDICTABLE);
    return config->format < 6 ? expect_note(PEBS_RSVD, "format_high") : expect_pass(EXEMPT_RESERVED);
}

static struct expectation predict_architectural_header(const struct fixture *fixture, struct flip flip)
{
    constexpr uint64_t group_bits = BITS(41, 35) | BITS(51, 49) | BITS(55, 53) | BITS(62, 61);
    bool is_set = flip.value & BIT(flip.bit), is_last = flip.record + 1 == fixture->record_count;
    if (flip.bit < 16 && !is_set)
        return expect_failure(APEBS_SIZE, "header");
    if (flip.bit == 63 || ((flip.bit < 16 || flip.bit == 31) && is_last))
        return expect_failure(APEBS_WALK, "header");
    if (BIT(flip.bit) & group_bits && is_set && !(fixture->config.groups & GROUP_LBR))
        return expect_failure(APEBS_SIZE, "header");
    /* The decoder then reads a later header or the LBR depth at a wrong offset, so the rule depends on the data. */
    if (flip.bit < 16 || BIT(flip.bit) & group_bits)
        return expect_failure(RULE_TOTAL, nullptr);
    return expect_pass(EXEMPT_RESERVED);
}

static struct expectation predict_flags(uint32_t bit)
{
    constexpr uint64_t system_flags = BITS(21, 16) | BITS(14, 12) | BITS(10, 8);
    if (BIT(bit) & ARITHMETIC_FLAGS)
        return expect_failure(PEBS_REGS, "rflags");
    if (bit == 9 || bit == 16)
        return expect_pass(EXEMPT_FLAGS);
    return BIT(bit) & system_flags ? expect_note(PEBS_RFLAGS, "rflags") : expect_failure(PEBS_RFLAGS, "rflags");
}

/* Whether the word lies between its neighbours in the other records, of which the outermost are `first` and `last`. */
static bool is_in_order(struct fixture *fixture, struct flip flip, uint64_t first, uint64_t last)
{
    uint64_t low = flip.record ? get_word(fixture, flip.record - 1, flip.index) : first;
    uint64_t high = flip.record + 1 < fixture->record_count ? get_word(fixture, flip.record + 1, flip.index) : last;
    return flip.value >= low && flip.value <= high;
}

static struct expectation predict_tsc(struct fixture *fixture, struct flip flip)
{
    if (flip.value < TSC_START || flip.value > fixture->result.tsc_stop)
        return expect_failure(PEBS_TSC, "tsc");
    return is_in_order(fixture, flip, 0, UINT64_MAX) ? expect_pass(EXEMPT_IN_RANGE)
                                                     : expect_failure(PEBS_TSC, "tsc_order");
}

static struct expectation predict_snapshot(struct fixture *fixture, struct flip flip)
{
    const struct word *word = &fixture->words[flip.index];
    const struct pebs_counter *counters = fixture->plan.counters;
    bool in_range = false;
    if (flip.bit >= 48)
        return expect_pass(EXEMPT_COUNTER_WIDTH);
    if (word->rule == SNAP_SELF)
        in_range = flip.value <= 2 * ITERATION_COUNT;
    if (word->rule == SNAP_ORDER)
        in_range = is_in_order(fixture, flip, counters[RUNNING_COUNTER].start, fixture->result.finals[RUNNING_COUNTER]);
    if (word->rule == SNAP_METRICS)
        in_range = flip.value - (flip.record ? 0 : counters[SLOTS_COUNTER].start) <= BIT(29);
    return in_range ? expect_pass(EXEMPT_IN_RANGE) : expect_failure(word->rule, word->field);
}

static struct expectation predict_finding(struct fixture *fixture, struct flip flip)
{
    const struct config *config = &fixture->config;
    const struct word *word = &fixture->words[flip.index];
    struct expectation failure = expect_failure(word->rule, word->field), note = expect_note(word->rule, word->field);
    switch (word->kind) {
    case WORD_EXACT:
        break;
    case WORD_RESERVED:
        return expect_pass(EXEMPT_RESERVED);
    case WORD_UNPREDICTABLE:
        return expect_pass(EXEMPT_UNPREDICTABLE);
    case WORD_MEMORY_INFO:
        return expect_pass(EXEMPT_MEMORY_INFO);
    case WORD_HEADER:
        return predict_header(config, flip.bit);
    case WORD_ARCH_HEADER:
        return predict_architectural_header(fixture, flip);
    case WORD_EVENTING_IP:
        return config->format < 4 || config->groups & GROUP_GPR ? failure : predict_ip(word, flip.value, true);
    case WORD_RIP:
        return predict_ip(word, flip.value, config->format < 2);
    case WORD_APPLICABLE:
        if (flip.bit == SAMPLING_COUNTER)
            break;
        return (config->format == 3 ? expect_note : expect_failure)(PEBS_APPL_ONLY, word->field);
    case WORD_STATUS:
        return flip.bit == SAMPLING_COUNTER ? note : expect_pass(EXEMPT_STATUS);
    case WORD_TSC:
        return predict_tsc(fixture, flip);
    case WORD_ADDRESS:
        return config->format >= 2 ? failure : expect_pass(EXEMPT_ADDRESS);
    case WORD_FLAGS:
        return predict_flags(flip.bit);
    case WORD_XSTATE:
        return flip.value & BIT(flip.bit) ? expect_pass(EXEMPT_XSTATE) : failure;
    case WORD_LBR_DEPTH:
        return flip.value < config->lbr_depth ? failure : expect_failure(APEBS_SIZE, "header");
    case WORD_LBR_INFO:
        return fixture->pmu.lbr_types && BIT(flip.bit) & BITS(59, 56) ? failure : expect_pass(EXEMPT_LBR_INFO);
    case WORD_METRICS_VECTOR:
        return flip.bit < 32 ? failure : expect_pass(EXEMPT_RESERVED);
    case WORD_SNAPSHOT:
        return predict_snapshot(fixture, flip);
    case WORD_METRICS:
        return flip.record && flip.bit < 32 && flip.bit % 8 > 2 ? note : expect_pass(EXEMPT_METRICS);
    }
    return failure;
}

static struct expectation check_flip(struct fixture *fixture, uint32_t record, uint32_t index, uint32_t bit)
{
    uint64_t *word = get_record(fixture, record) + index;
    struct expectation expected = predict_finding(fixture, (struct flip){record, index, bit, *word ^ BIT(bit)});
    bool blames_header = expected.outcome == OUTCOME_FAIL && expected.rule == APEBS_SIZE;
    *word ^= BIT(bit);
    run_checker(fixture);
    *word ^= BIT(bit);
    if (!matches_verdict(&fixture->verdict, expected, blames_header ? 0 : 8 * index))
        fail_msg("format %u, groups %#x, record %u, word %u (%s), bit %u", fixture->config.format,
                 fixture->config.groups, record, index, fixture->words[index].field, bit);
    return expected;
}

static void test_each_flipped_bit_is_reported(void **)
{
    uint32_t outcome_counts[OUTCOME_ERROR + 1] = {}, exemption_counts[EXEMPTION_COUNT] = {};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        struct fixture *fixture = generate_records(configs[i], i);
        for (uint32_t record = 0; record < fixture->record_count; record++)
            for (uint32_t bit = 0; bit < 64 * fixture->word_count; bit++) {
                /* Not asserted: the continuation bit makes the next record a fragment with a second basic group. */
                if (is_architectural(fixture) && bit == 31 && record + 1 < fixture->record_count)
                    continue;
                struct expectation expected = check_flip(fixture, record, bit / 64, bit % 64);
                outcome_counts[expected.outcome]++;
                exemption_counts[expected.exemption]++;
            }
    }
    print_message("flipped bits: %u fail, %u give a note, %u are exempt\n", outcome_counts[OUTCOME_FAIL],
                  outcome_counts[OUTCOME_NOTE], outcome_counts[OUTCOME_PASS]);
    for (uint32_t i = NOT_EXEMPT + 1; i < EXEMPTION_COUNT; i++) {
        print_message("%6u %s\n", exemption_counts[i], exemption_reasons[i]);
        assert_int_not_equal(exemption_counts[i], 0);
    }
}

static void test_record_on_wrong_event_fails(void **)
{
    enum counter_kind {
        ARMED,
        PDIST,
        REDUCED
    };
    static const struct {
        enum counter_kind kind;
        int64_t skid;
        enum rule_id rule; /* RULE_TOTAL for a pass */
    } cases[] = {
        {ARMED, -1, PEBS_EARLY},  {ARMED, 0, PEBS_SKID_MIN},   {ARMED, 1, RULE_TOTAL}, {ARMED, 9, RULE_TOTAL},
        {PDIST, -1, PEBS_PDIST},  {PDIST, 0, RULE_TOTAL},      {PDIST, 1, PEBS_PDIST}, {REDUCED, 0, PEBS_SKID_ONE},
        {REDUCED, 1, RULE_TOTAL}, {REDUCED, 2, PEBS_SKID_ONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fixture *fixture = create_fixture(gpr_config, i);
        struct core core = *fixture->pmu.core;
        core.pdist = cases[i].kind == PDIST ? BIT(SAMPLING_COUNTER) : 0;
        core.reduced_skid = cases[i].kind == REDUCED ? BIT(SAMPLING_COUNTER) : 0;
        fixture->pmu.core = &core;
        run_workload(fixture, cases[i].skid);
        if (cases[i].rule == RULE_TOTAL)
            assert_checker_passes(fixture);
        else
            assert_checker_fails(fixture, cases[i].rule, "event");
        fixture->pmu.core = nullptr;
    }
}

static void test_skid_is_counted_between_records(void **)
{
    static const int64_t skids[SKID_BUCKETS] = {0, 1, 2, 4, 16, 17};
    for (uint32_t bucket = 1; bucket < SKID_BUCKETS; bucket++) {
        struct fixture *fixture = create_fixture(gpr_config, bucket);
        run_workload(fixture, skids[bucket]);
        assert_checker_passes(fixture);
        for (uint32_t i = 0; i < SKID_BUCKETS; i++)
            assert_int_equal(fixture->summary.counters[SAMPLING_COUNTER].skids[i], i == bucket);
    }
}

static void test_record_of_each_instruction_passes(void **)
{
    uint32_t sampled = 0;
    for (uint64_t i = 0; i < COUNT_OF(instructions); i++) {
        struct fixture *fixture =
            create_fixture((struct config){"lion-cove", 6, ADAPTIVE_GROUPS, 32, .lbr_recording = true}, i);
        fixture->plan.counters[SAMPLING_COUNTER] = (struct pebs_counter){
            .event.precision = PRECISE, .control = EVTSEL_OS, .start = BIT(48) - PERIOD - i, .reset = BIT(40)};
        run_workload(fixture, 1);
        assert_checker_passes(fixture);
        assert_int_equal(fixture->summary.counters[SAMPLING_COUNTER].event, PERIOD + i + 1);
        sampled |= fixture->summary.kinds;
    }
    assert_int_equal(sampled, low_bits(COUNT_OF(instructions)));
}

/* A run whose reload value is too far from the overflow for a second record */
static struct fixture *generate_one_record(void)
{
    struct fixture *fixture = create_fixture(gpr_config, 1);
    fixture->plan.counters[SAMPLING_COUNTER].reset = 0x123400005678;
    run_workload(fixture, 1);
    assert_int_equal(fixture->record_count, 1);
    assert_checker_passes(fixture);
    return fixture;
}

static void test_duplicate_record_fails(void **)
{
    struct fixture *fixture = generate_one_record();
    memcpy(get_record(fixture, 1), get_record(fixture, 0), fixture->result.used);
    fixture->result.used *= 2;
    assert_checker_fails(fixture, PEBS_COUNT_MAX, "records");
}

static void test_duplicate_among_periodic_records_fails(void **)
{
    struct fixture *fixture = generate_records(gpr_config, 1);
    memcpy(get_record(fixture, 1), get_record(fixture, 0), fixture->result.used / fixture->record_count);
    assert_checker_fails(fixture, PEBS_EARLY, "event");
}

static void test_missing_record_fails(void **)
{
    struct fixture *fixture = generate_one_record();
    fixture->result.used = 0;
    assert_checker_passes(fixture);
    assert_int_equal(fixture->summary.missing, BIT(SAMPLING_COUNTER));
    pebs_judge_missing(&fixture->verdict, &fixture->plan, &fixture->summary, SAMPLING_COUNTER);
    assert_verdict(fixture, expect_failure(PEBS_LIVE, "records"));

    fixture->plan.counters[SAMPLING_COUNTER].start = COUNTER_MASK;
    run_checker(fixture);
    pebs_judge_missing(&fixture->verdict, &fixture->plan, &fixture->summary, SAMPLING_COUNTER);
    assert_verdict(fixture, expect_note(PEBS_SHORT, "records"));
}

static void test_record_outside_loop_is_missing(void **)
{
    struct fixture *fixture = create_fixture(gpr_config, 1);
    fixture->eventing_ip = TEXT_START;
    fixture->next_ip = TEXT_START + 2;
    fixture->result.tsc_stop = TSC_START;
    fixture->result.finals[SAMPLING_COUNTER] = fixture->plan.counters[SAMPLING_COUNTER].reset;
    append_record(fixture);
    assert_checker_passes(fixture);
    assert_int_equal(fixture->summary.missing, BIT(SAMPLING_COUNTER));
    pebs_judge_missing(&fixture->verdict, &fixture->plan, &fixture->summary, SAMPLING_COUNTER);
    assert_verdict(fixture, expect_failure(PEBS_PLACE, "ip"));
}

static void test_wrong_reload_fails(void **)
{
    struct fixture *fixture = generate_one_record();
    uint64_t *final = &fixture->result.finals[SAMPLING_COUNTER], correct = *final;
    uint64_t reset = fixture->plan.counters[SAMPLING_COUNTER].reset;
    const uint64_t wrong_values[] = {reset - 1, correct - reset, (uint32_t)correct, reset + 4 * ITERATION_COUNT};
    for (size_t i = 0; i < COUNT_OF(wrong_values); i++) {
        *final = wrong_values[i];
        assert_checker_fails(fixture, PEBS_RELOAD, "value");
    }
    *final = correct;
    fixture->result.status = BIT(SAMPLING_COUNTER);
    assert_checker_fails(fixture, PEBS_OVF_CLEAR, "status");
}

static void test_counter_without_overflow(void **)
{
    constexpr uint64_t start = 0x7ffffffe;
    struct fixture *fixture = create_fixture(gpr_config, 1);
    uint64_t *final = &fixture->result.finals[SAMPLING_COUNTER];
    fixture->plan.expected = 0;
    fixture->plan.counters[SAMPLING_COUNTER].start = start;
    run_workload(fixture, 1);
    assert_checker_passes(fixture);

    fixture->result.status = BIT(SAMPLING_COUNTER);
    assert_checker_fails(fixture, PEBS_UNCAUSED, "status");
    fixture->result.status = 0;
    *final = start + 4 * ITERATION_COUNT;
    assert_checker_fails(fixture, PEBS_COUNTS, "value");
    *final = start;
    assert_checker_fails(fixture, PEBS_COUNTS, "value");

    fixture->plan.counters[SAMPLING_COUNTER].control = EVTSEL_USR;
    assert_checker_passes(fixture);
    *final = start + 2 * ITERATION_COUNT;
    assert_checker_fails(fixture, PEBS_CPL, "value");

    fixture = generate_records((struct config){.core = "ice-lake", .format = 4}, 1);
    fixture->plan.counters[SAMPLING_COUNTER].start = start;
    assert_checker_fails(fixture, PEBS_UNCAUSED, "records");
}

static void test_stopped_counter_off_by_one_fails(void **)
{
    for (int64_t error = -1; error <= 1; error += 2) {
        struct fixture *fixture =
            generate_records((struct config){.core = "lion-cove", .format = 6, .groups = GROUP_COUNTERS}, 1);
        fixture->plan.counters[STOPPED_COUNTER].start += (uint64_t)error;
        assert_checker_fails(fixture, SNAP_STOPPED, "snapshot");
    }
}

static void test_wrong_index_fails(void **)
{
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        struct fixture *fixture = generate_records(configs[i], i);
        fixture->result.spoiled = 1;
        assert_checker_fails(fixture, PEBS_BOUND, "fence_words");
        fixture->result.spoiled = 0;

        uint64_t used = fixture->result.used;
        const uint64_t wrong_indices[] = {used - 8, used - 1, used + 1};
        for (size_t j = 0; j < COUNT_OF(wrong_indices); j++) {
            fixture->result.used = wrong_indices[j];
            if (is_architectural(fixture))
                assert_checker_fails(fixture, APEBS_WALK, "header");
            else
                assert_checker_fails(fixture, PEBS_INDEX, "index");
            assert_true(fixture->summary.broken);
        }
        fixture->result.used = fixture->plan.capacity + 1;
        assert_checker_fails(fixture, PEBS_BOUND, "index");
        fixture->result.used = -used;
        assert_checker_fails(fixture, PEBS_BOUND, "index");
    }
}

static void test_threshold_needs_status_and_pmi(void **)
{
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        struct fixture *fixture = generate_records(configs[i], i);
        struct pebs_result *result = &fixture->result;
        bool architectural = is_architectural(fixture);
        enum rule_id rule = architectural ? APEBS_THRESH : PEBS_THRESH;
        fixture->plan.threshold = (uint32_t)result->used;
        result->nmis = 1;
        assert_checker_fails(fixture, rule, "status");
        result->status = architectural ? BIT(54) : BIT(62);
        assert_checker_passes(fixture);
        result->nmis = 0;
        assert_checker_fails(fixture, rule, "pmis");

        fixture->plan.threshold++;
        run_checker(fixture);
        assert_verdict(fixture, (architectural ? expect_note : expect_failure)(PEBS_NO_THRESH, "status"));
    }
}

/* Checks the first record as one of load latency, with `mask` inverted in the word named `field`. */
static void run_memory_checker(struct fixture *fixture, const char *field, uint64_t mask)
{
    struct pebs_sample sample;
    struct pebs_source source;
    uint32_t index = 0;
    while (strcmp(fixture->words[index].field, field) != 0)
        index++;
    fixture->buffer[index] ^= mask;
    reset_verdict(fixture);
    assert_int_equal(pebs_decode(&fixture->pmu, fixture->result.buffer, fixture->result.used, &sample), PEBS_DECODED);
    assert_true(pebs_judge_memory(&fixture->verdict, &sample, &fixture->scene,
                                  (struct memory_expectation){MEMORY_LOAD_LATENCY, 4, true}, &source));
    fixture->buffer[index] ^= mask;
}

static void test_memory_fields(void **)
{
    static const struct config memory_configs[] = {
        {.core = "haswell", .format = 2},
        {.core = "skylake", .format = 3},
        {.core = "golden-cove", .format = 4, .groups = GROUP_MEMORY | GROUP_GPR},
    };
    for (size_t i = 0; i < COUNT_OF(memory_configs); i++) {
        struct fixture *fixture = generate_records(memory_configs[i], i);
        run_memory_checker(fixture, "latency", 0);
        assert_verdict(fixture, expect_pass(NOT_EXEMPT));
        assert_int_equal(fixture->verdict.rates.checks[PEBS_LAT], 1);
        run_memory_checker(fixture, "latency", 1); /* 4 cycles, which is the threshold */
        assert_verdict(fixture, expect_failure(PEBS_LAT, "latency"));
        run_memory_checker(fixture, "source", 1 ^ 4); /* an L3 hit */
        assert_verdict(fixture, expect_note(PEBS_SRC, "source"));
        run_memory_checker(fixture, "source", BIT(5));
        assert_verdict(fixture, expect_note(PEBS_SRC, "locked"));
        for (uint32_t bit = 0; bit < 64; bit++) {
            run_memory_checker(fixture, "data_address", BIT(bit));
            assert_verdict(fixture, expect_failure(PEBS_LAT_ADDRESS, "data_address"));
            run_memory_checker(fixture, "tsx_abort", BIT(bit));
            assert_verdict(fixture,
                           bit == 32 || bit == 33 ? expect_note(PEBS_SRC, "tsx_abort") : expect_pass(NOT_EXEMPT));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_correct_records_pass),
        cmocka_unit_test(test_every_set_of_groups_passes),
        cmocka_unit_test(test_each_flipped_bit_is_reported),
        cmocka_unit_test(test_record_on_wrong_event_fails),
        cmocka_unit_test(test_skid_is_counted_between_records),
        cmocka_unit_test(test_record_of_each_instruction_passes),
        cmocka_unit_test(test_duplicate_record_fails),
        cmocka_unit_test(test_duplicate_among_periodic_records_fails),
        cmocka_unit_test(test_missing_record_fails),
        cmocka_unit_test(test_record_outside_loop_is_missing),
        cmocka_unit_test(test_wrong_reload_fails),
        cmocka_unit_test(test_counter_without_overflow),
        cmocka_unit_test(test_stopped_counter_off_by_one_fails),
        cmocka_unit_test(test_wrong_index_fails),
        cmocka_unit_test(test_threshold_needs_status_and_pmi),
        cmocka_unit_test(test_memory_fields),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
