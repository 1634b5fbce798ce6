/* The record decoders, on records of random contents whose layout is worked out here from the SDM's tables. */
#include "tests/unit/property.h"
#include "tools/dump.h"
#include "tools/record.h"

#define RECORD_WORDS 256

static uint64_t value_named(const GArray *fields, const char *name)
{
    for (uint32_t i = 0; i < fields->len; i++)
        if (g_str_equal(g_array_index(fields, struct record_field, i).name, name))
            return g_ascii_strtoull(g_array_index(fields, struct record_field, i).value, NULL, 16);
    fail_msg("no field is named %s", name);
    return 0;
}

static void fill(uint64_t *words, uint64_t *random)
{
    for (uint32_t i = 0; i < RECORD_WORDS; i++)
        words[i] = random_next(random);
}

static void adaptive_groups_are_found_in_any_mix(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t random = seed, words[RECORD_WORDS];
        fill(words, &random);
        uint64_t groups = pick(&random, 16), entries = 1 + pick(&random, 32);
        uint64_t registers = groups & GROUP_MEMORY ? 8 : 4, vectors = registers + (groups & GROUP_GPR ? 18 : 0);
        uint64_t branches = vectors + (groups & GROUP_XMM ? 32 : 0),
                 end = branches + (groups & GROUP_LBR ? 3 * entries : 0);
        words[0] = 8 * end << 48 | (entries - 1) << 24 | groups;
        struct pmu pmu = {.pebs = PEBS_DS, .pebs_format = 4 + pick(&random, 3)};
        struct pebs_sample sample;
        assert_int_equal(pebs_decode(&pmu, (uint8_t *)words, pick(&random, 8 * end), &sample), PEBS_CUT);
        assert_int_equal(pebs_decode(&pmu, (uint8_t *)words, sizeof(words), &sample), PEBS_DECODED);
        g_autoptr(GArray) fields = sample_fields(&pmu, &sample);
        assert_int_equal(fields->len, end + 1);
        assert_int_equal(value_named(fields, "eventing_ip"), words[1]);
        if (groups & GROUP_MEMORY)
            assert_int_equal(value_named(fields, "data_address"), words[4]);
        if (groups & GROUP_GPR)
            assert_int_equal(value_named(fields, "rbx"), words[registers + 5]);
        if (groups & GROUP_XMM)
            assert_int_equal(value_named(fields, "xmm15.1"), words[vectors + 31]);
        if (groups & GROUP_LBR)
            assert_int_equal(value_named(fields, "lbr0.to"), words[branches + 1]);
    }
}

static void binary_and_hex_give_the_same_bytes(void **state)
{
    (void)state;
    static const char *const prefixes[] = {"", "# record: ", "[ 1.5] # record: "};
    for (uint64_t seed = 0; seed < 200; seed++) {
        uint64_t random = seed, words[RECORD_WORDS];
        fill(words, &random);
        const uint8_t *bytes = (uint8_t *)words;
        const char *prefix = prefixes[pick(&random, COUNT_OF(prefixes))], *gap = pick(&random, 2) ? " " : "";
        g_autoptr(GString) hex = g_string_new(NULL);
        for (uint32_t i = 0; i < RECORD_WORDS * sizeof(uint64_t); i++)
            g_string_append_printf(hex, "%s%02x%s", i % 64 ? gap : prefix, bytes[i], i % 64 == 63 ? "\n" : "");
        g_autoptr(GString) dump =
            seed % 4 ? as_saved(hex->str, &random) : g_string_new_len((char *)words, sizeof(words));
        char message[128];
        struct text error = TEXT_IN(message);
        g_autoptr(GPtrArray) runs = dump_parse((uint8_t *)dump->str, dump->len, &error);
        assert_string_equal(message, "");
        const GByteArray *run = runs->pdata[0];
        assert_int_equal(run->len, sizeof(words));
        assert_memory_equal(run->data, words, sizeof(words));
    }
}

/* Sparse first words make headers that name few groups and small sizes. */
static void random_bytes_hold_the_fuzzed_properties(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        uint64_t random = seed, words[RECORD_WORDS];
        fill(words, &random);
        words[0] &= words[1] & words[2] & (seed % 2 ? 0x07ff00001f00003f : 0xffff0300000007ff);
        words[0] |= seed % 2 ? 0 : BIT(63);
        size_t size = 1 + pick(&random, sizeof(words));
        g_autofree uint8_t *exact = g_memdup2(words, size);
        LLVMFuzzerTestOneInput(exact, size);
    }
    fuzz_briefly("tests/fuzz/seeds/records/log.txt", 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adaptive_groups_are_found_in_any_mix),
        cmocka_unit_test(binary_and_hex_give_the_same_bytes),
        cmocka_unit_test(random_bytes_hold_the_fuzzed_properties),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
