/* IBS fields and perf's data source, on constructed registers. */
#include "lib/ibs/sample.h"

#include <setjmp.h>

#include <cmocka.h>

#define ZEN2 {0x17, 0x31, 0x3ff}
#define ZEN3 {0x19, 0x01, 0x3ff}
#define ZEN4 {0x19, 0x11, 0xbff}
#define ZEN5 {0x1a, 0x44, 0x81bff}

static struct ibs_sample op_sample(struct ibs_part part, uint64_t data2, uint64_t data3)
{
    return (struct ibs_sample){part, {[IBS_OP_DATA2] = data2, [IBS_OP_DATA3] = data3}};
}

static void data_source_words(void **state)
{
    (void)state;
    static const struct {
        struct ibs_part part;
        uint64_t data2, data3, word;
    } vectors[] = {
        {ZEN4, 0x0, 0x60001, 0x229080142},
        {ZEN4, 0x2, 0x68002, 0x22a080144},
        {ZEN2, 0x0, 0x6008d, 0x451080442},
        {ZEN2, 0x2, 0x160081, 0x81629808842},
        {ZEN3, 0x2, 0x160081, 0x81629088842},
        {ZEN3, 0x3, 0x170081, 0x1829080242},
        {ZEN5, 0x0, 0x20001, 0x205080142},
        {ZEN4, 0x2, 0x160081, 0x83629808042},
        {ZEN4, 0x3, 0x160081, 0x1a29081042},
        {ZEN4, 0x13, 0x160081, 0x103a29082042},
        {ZEN4, 0x13, 0x160082, 0x1e29080024},
        {ZEN4, 0x3, 0x64081, 0x10290c0042},
        {ZEN4, 0x7, 0x164081, 0x14290a0042},
        {ZEN2, 0x3, 0x0, 0x1e05080021},
        {ZEN2, 0x4, 0x160081, 0x103629090042},
        {ZEN4, 0x1, 0x160081, 0x629800842},
        {ZEN4, 0x25, 0x160081, 0x103629090042},
        {ZEN4, 0x16, 0x160081, 0x103c29080002},
        {ZEN4, 0x40, 0x160081, 0x1229080002},
        {ZEN4, 0x44, 0x160081, 0x1e29080022},
        {{0x19, 0x21, 0x3ff}, 0x3, 0x170081, 0x1a29081042},
    };
    for (size_t i = 0; i < COUNT_OF(vectors); i++) {
        struct ibs_sample sample = op_sample(vectors[i].part, vectors[i].data2, vectors[i].data3);
        struct ibs_perf perf = ibs_to_perf(&sample);
        assert_int_equal(perf_mem_word(&perf.source), vectors[i].word);
    }
}

static void weights_are_for_loads_that_missed(void **state)
{
    (void)state;
    static const uint64_t flags[] = {0x81, 0x82, 0x01};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct ibs_sample sample = op_sample((struct ibs_part)ZEN4, 0, 476ULL << 32 | flags[i]);
        sample.registers[IBS_OP_DATA] = 1271 << 16 | 512;
        assert_int_equal(ibs_to_perf(&sample).weight, i == 0 ? 476 : 0);
        assert_int_equal(ibs_to_perf(&sample).second_weight, i == 0 ? 1271 : 0);
    }
}

static void each_address_needs_its_valid_bit(void **state)
{
    (void)state;
    for (uint64_t valid = 0; valid < 4; valid++) {
        struct ibs_sample sample = op_sample((struct ibs_part)ZEN2, 0, valid << 17 | 1);
        sample.registers[IBS_DC_LINEAR] = 0xffff800000001000;
        sample.registers[IBS_DC_PHYSICAL] = 0x2000;
        assert_int_equal(ibs_to_perf(&sample).address, valid & 1 ? 0xffff800000001000 : 0);
        assert_int_equal(ibs_to_perf(&sample).physical_address, valid & 2 ? 0x2000 : 0);
    }
}

static void periods_are_encoded(void **state)
{
    (void)state;
    assert_int_equal(ibs_encode(IBS_OP_MAX_COUNT, 0x7fffff0), 0x7f0ffff);
    assert_int_equal(ibs_encode(IBS_OP_MAX_COUNT, 0x1234560), 0x1203456);
    assert_int_equal(ibs_encode(IBS_FETCH_COUNT, 0xffff0), 0xffff0000);
    struct ibs_sample sample = {ZEN2, {[IBS_OP_CTL] = 0x1203456}};
    assert_int_equal(ibs_get(&sample, IBS_OP_MAX_COUNT), 0x1234560);
    sample.part.caps = 0x1f;
    assert_int_equal(ibs_get(&sample, IBS_OP_MAX_COUNT), 0x34560);
}

static void description_has_the_fields_of_the_part(void **state)
{
    (void)state;
    char buffer[IBS_TEXT_LIMIT];
    struct text text = TEXT_IN(buffer);
    struct ibs_sample sample = op_sample((struct ibs_part)ZEN4, 0x2, 0x160081);
    ibs_describe(&sample, BIT(IBS_OP_DATA2), &text);
    assert_string_equal(buffer, " DataSrc=2 RmtNode=0 CacheHitSt=0");

    text = TEXT_IN(buffer);
    sample.part.caps = (uint32_t)~IBS_CAP_PAGE_SIZE;
    memset(sample.registers, 0xff, sizeof(sample.registers));
    ibs_describe(&sample, ~0U, &text);
    assert_non_null(strstr(buffer, " weight2=65535"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_source_words),
        cmocka_unit_test(weights_are_for_loads_that_missed),
        cmocka_unit_test(each_address_needs_its_valid_bit),
        cmocka_unit_test(periods_are_encoded),
        cmocka_unit_test(description_has_the_fields_of_the_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
