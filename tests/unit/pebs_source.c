/* Data sources against words worked out from Linux's tables, and against samples of a real Skylake server. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/pebs/source.h"

static struct pebs_source decode(const char *core, uint32_t model, uint16_t code, uint64_t source, uint64_t latency,
                                 uint64_t tsx)
{
    struct pmu pmu = {.core = core_named(core), .family = 6, .model = model};
    pmu.pebs_format = pmu.core->traits & CORE_LATENCY_ENABLE ? 3 : 4;
    return pebs_source_decode(&pmu, memory_event_of(pmu.core, code), source, latency, tsx);
}

static void each_encoding_gives_the_word_of_linux(void **state)
{
    (void)state;
    static const struct {
        const char *core;
        uint32_t model;
        uint16_t code;
        uint64_t source;
        const char *name;
        uint64_t data_src;
    } examples[] = {
        {"nehalem", 0x1e, 0x100b, 0x36, "L3-hitm", 0x605800842},
        {"sandy-bridge", 0x2a, 0x01cd, 0x3c, "RAM", 0x11a52501042},
        {"sandy-bridge", 0x2a, 0x02cd, 0x21, "L1", 0x4a080144},
        {"haswell", 0x3c, 0x82d0, 0x00, "past-L1", 0x1e05080184},
        {"haswell", 0x3c, 0x81d0, 0x01, "unknown", 0x1e05080022},
        {"skylake", 0x55, 0x01cd, 0x08, "far-memory", 0x11c68200042},
        {"skylake", 0x5e, 0x01cd, 0x08, "far-memory", 0x10868200042},
        {"ice-lake", 0x6a, 0x01cd, 0xcc, "remote-forward", 0x17668000042},
        {"ice-lake", 0x6a, 0x00c4, 0x01, "unknown", 0x1e05080021},
        {"golden-cove", 0x8f, 0x01cd, 0xc1, "L1", 0x60268100142},
        {"golden-cove", 0x8f, 0x02cd, 0xe3, "L2", 0x1046a100444},
        {"gracemont", 0xbe, 0x05d0, 0x58, "L3-forward", 0x2466a000842},
        {"skymont", 0xbd, 0x06d0, 0x4a, "RAM", 0x11a50101044},
        {"lion-cove", 0xbd, 0x01cd, 0x2c11, "RAM", 0x41a52101042},
        {"lion-cove", 0xbd, 0x01cd, 0x06, "L2-miss-buffer", 0x10a68100042},
        {"lion-cove", 0xbd, 0x02cd, 0x21, "reserved", 0x11e68080004},
        {"panther-cove", 0x01, 0x01cd, 0x1001, "L0", 0x10e6a100042},
        {"panther-cove", 0x01, 0x01cd, 0x119, "remote-RAM", 0x2413a68102042},
        {"panther-cove", 0x01, 0x01cd, 0x182, "L3", 0x810668200842},
        {"arctic-wolf", 0x01, 0x05d0, 0x165, "L3-hitm", 0x1414668800842},
        {"arctic-wolf", 0x01, 0x05d0, 0x06, "uncached", 0x11e68140042},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct pebs_source decoded =
            decode(examples[i].core, examples[i].model, examples[i].code, examples[i].source, 0, 0);
        assert_int_equal(decoded.data_src, examples[i].data_src);
        assert_string_equal(decoded.name, examples[i].name);
        assert_int_equal(decoded.reserved, strcmp(decoded.name, "reserved") == 0);
    }
}

static void latencies_and_tsx_become_weights(void **state)
{
    (void)state;
    const uint64_t tsx = 0xa200000123;
    struct pebs_source split = decode("golden-cove", 0x8f, 0x01cd, 1, 0x770040ffff0051, tsx);
    assert_true(split.weight == 0x40 && split.instruction_weight == 0x51 && split.compared_latency == 0x51);
    assert_true(split.tsx_cycles == 0x123 && split.tsx_flags == 0xa2);
    struct pebs_source whole = decode("ice-lake", 0x6a, 0x01cd, 1, 0x500000047, tsx);
    assert_true(whole.weight == 0x47 && whole.instruction_weight == 0 && whole.compared_latency == 0x47);
    assert_int_equal(decode("ice-lake", 0x6a, 0x82d0, 1, 0, tsx).weight, 0x123);
    assert_int_equal(decode("skylake", 0x55, 0x00c4, 1, 0x47, tsx).weight, 0x123);
    assert_int_equal(decode("skylake", 0x55, 0x01cd, 1, 0, tsx).weight, 0);
    assert_int_equal(pebs_transaction(tsx, 0x7f000001), 0x7f000000a2);
    assert_int_equal(pebs_transaction(tsx, 0x7f000000), 0xa2);
    assert_int_equal(pebs_transaction(0x100000000, 0x7f000001), 0x1);
}

static void any_word_decodes_on_any_core(void **state)
{
    (void)state;
    uint64_t seed = 5;
    for (uint32_t index = 0; core_at(index); index++) {
        struct pmu pmu = {.core = core_at(index)};
        for (uint32_t round = 0; round < 5000; round++) {
            enum memory_event event = round % (MEMORY_STORE_LATENCY + 1);
            struct pebs_source decoded = pebs_source_decode(&pmu, event, random_next(&seed), random_next(&seed), 0);
            assert_non_null(decoded.name);
            assert_int_equal(count_bits(bits_of(decoded.data_src, 4, 0)), 1);
            assert_int_equal(decoded.data_src >> 51, 0);
        }
    }
}

/* The samples are Linux's output and not raw records, so each word must be one that some record gives. */
static void real_words_can_all_be_made(void **state)
{
    (void)state;
    const char *corpus = getenv("CORPUS");
    char line[1024];
    struct text path = TEXT_IN(line);
    text_add(&path, "%s/pebs-samples.tsv", corpus ? corpus : "");
    FILE *file = corpus && *corpus ? fopen(line, "r") : NULL;
    if (!file) {
        skip();
        return;
    }
    uint32_t samples = 0;
    while (fgets(line, sizeof(line), file)) {
        char *rest = line, *fields[10];
        for (size_t i = 0; i < COUNT_OF(fields); i++)
            fields[i] = strsep(&rest, "\t");
        if (!fields[9] || strncmp(line, "pebs-", 5) != 0)
            continue;
        uint64_t latency = strtoull(fields[8], NULL, 10), word = strtoull(fields[9], NULL, 16), source = 0;
        while (source < 0x40 && decode("skylake", 0x55, 0x01cd, source, latency, 0).data_src != word)
            source++;
        assert_in_range(source, 1, 0x3f);
        assert_int_equal(decode("skylake", 0x55, 0x01cd, source, latency, 0).weight, latency);
        samples++;
    }
    assert_int_equal(fclose(file), 0);
    assert_true(samples > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_encoding_gives_the_word_of_linux),
        cmocka_unit_test(latencies_and_tsx_become_weights),
        cmocka_unit_test(any_word_decodes_on_any_core),
        cmocka_unit_test(real_words_can_all_be_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
