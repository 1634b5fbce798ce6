/* Record layouts, against offsets written out from the manual. Each word of a record holds its own offset. */
#include "lib/msr.h"
#include "lib/pebs/record.h"

#include <setjmp.h>

#include <cmocka.h>

#define BASIC     BIT(63)
#define CONTINUED BIT(31)

static uint64_t words[512];
static struct pmu pmu;
static struct pebs_sample sample;

static void begin(enum pebs_kind kind, uint32_t format)
{
    pmu = (struct pmu){.pebs = kind, .pebs_format = format};
    for (uint32_t i = 0; i < COUNT_OF(words); i++)
        words[i] = 8 * i;
}

static enum pebs_problem decode(size_t available)
{
    return pebs_decode(&pmu, (const uint8_t *)words, available, &sample);
}

struct search {
    const char *name;
    int64_t offset;
};

static void look(void *context, const char *name, uint32_t offset, uint64_t value)
{
    struct search *search = context;
    (void)value;
    if (!strcmp(name, search->name))
        search->offset = offset;
}

/* -1 if the sample has no such field */
static int64_t offset_of(const char *name)
{
    struct search search = {name, -1};
    pebs_list_fields(&pmu, &sample, look, &search);
    return search.offset;
}

static void fixed_formats_keep_their_own_register_order(void **state)
{
    static const uint32_t sizes[] = {144, 176, 192, 200};
    (void)state;
    for (uint32_t format = 0; format < 4; format++) {
        begin(PEBS_DS, format);
        assert_int_equal(decode(sizes[format] - 1), PEBS_CUT);
        assert_int_equal(decode(sizes[format]), PEBS_DECODED);
        assert_int_equal(sample.size, sizes[format]);
        assert_int_equal(sample.gpr[RBX].value, 0x18);
        assert_int_equal(sample.gpr[RSP].value, 0x48);
        assert_int_equal(offset_of("status"), format == 1 || format == 2 ? 0x90 : -1);
        assert_int_equal(offset_of("applicable"), format == 3 ? 0x90 : -1);
        assert_int_equal(offset_of("data_address"), format >= 1 ? 0x98 : -1);
        assert_int_equal(offset_of("eventing_ip"), format >= 2 ? 0xb0 : -1);
        assert_int_equal(offset_of("tsc"), format == 3 ? 0xc0 : -1);
    }
}

static void adaptive_groups_are_packed_in_order(void **state)
{
    (void)state;
    begin(PEBS_DS, 6);
    words[0] = 0x508ULL << 48 | 0x1f00003f;
    words[0x4d0 / 8] = 0x800000005;
    words[0x4d8 / 8] = 3;
    assert_int_equal(decode(0x508), PEBS_DECODED);
    assert_int_equal(sample.address.value, 0x20);
    assert_int_equal(sample.gpr[RBX].value, 0x68);
    assert_int_equal(offset_of("xmm0.0"), 0xd0);
    assert_int_equal(offset_of("lbr31.info"), 0x4c8);
    assert_int_equal(offset_of("gp2"), 0x4e8);
    assert_int_equal(offset_of("fixed3"), 0x4f0);
    assert_int_equal(sample.metrics.value, 0x500);
}

static void a_corrupt_size_is_a_problem_and_no_more(void **state)
{
    (void)state;
    begin(PEBS_DS, 4);
    words[0] = 0x2;
    assert_int_equal(decode(176), PEBS_TOO_SMALL);
    words[0] = 0xffffULL << 48 | 0x2;
    assert_int_equal(decode(176), PEBS_CUT);
    begin(PEBS_ARCH, 15);
    words[0] = 0;
    assert_int_equal(decode(64), PEBS_TOO_SMALL);
    words[0] = BASIC | 0xffff;
    assert_int_equal(decode(64), PEBS_CUT);
    words[0] = CFG_C_GPR | 176;
    assert_int_equal(decode(176), PEBS_HEADLESS);
}

static void a_clipped_lbr_group_goes_by_the_size(void **state)
{
    (void)state;
    begin(PEBS_DS, 4);
    for (uint64_t count = 7; count <= 8; count++) {
        words[0] = 224ULL << 48 | count << 24 | 0x8;
        assert_int_equal(decode(224), PEBS_DECODED);
        assert_int_equal(sample.lbr.words, 3 * 8);
    }
}

static void every_extended_part_takes_its_space_written_or_not(void **state)
{
    (void)state;
    begin(PEBS_ARCH, 15);
    words[0] = BASIC | CFG_C_XMM | CFG_C_YMM | CFG_C_APX | CFG_C_OPMASK | CFG_C_ZMM | CFG_C_HIGH_ZMM | 2320;
    words[64 / 8] = BIT(1) | BIT(5) | BIT(6) | BIT(7) | BIT(19);
    assert_int_equal(decode(2320), PEBS_DECODED);
    assert_int_equal(offset_of("xmm15.1"), 80 + 248);
    assert_int_equal(offset_of("ymm0.2"), -1);
    assert_int_equal(offset_of("r16"), 80 + 512);
    assert_int_equal(offset_of("k7"), 80 + 640 + 56);
    assert_int_equal(offset_of("zmm1.4"), 80 + 704 + 32);
    assert_int_equal(offset_of("zmm31.7"), 2312);
}

static void fragments_and_null_records_make_one_sample(void **state)
{
    (void)state;
    begin(PEBS_ARCH, 15);
    words[0] = BASIC | CFG_C_AUXILIARY | CONTINUED | 144; /* 16 bytes of padding */
    words[144 / 8] = 32;
    words[176 / 8] = CFG_C_GPR | BIT(40) | (16 + 160 + 48 + 192);
    assert_int_equal(decode(591), PEBS_CUT);
    assert_int_equal(decode(4096), PEBS_DECODED);
    assert_int_equal(sample.size, 592);
    assert_int_equal(sample.groups, GROUP_BASIC | GROUP_MEMORY | GROUP_GPR | GROUP_LBR);
    assert_int_equal(sample.eventing_ip.value, 16);
    assert_int_equal(sample.source.value, 64 + 0x28);
    assert_int_equal(sample.rip.value, 192 + 8);
    assert_int_equal(offset_of("lbr7.info"), 584);

    words[0] = 48;
    assert_int_equal(decode(4096), PEBS_DECODED);
    assert_int_equal(sample.groups, 0);
    assert_int_equal(sample.size, 48);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fixed_formats_keep_their_own_register_order),
        cmocka_unit_test(adaptive_groups_are_packed_in_order),
        cmocka_unit_test(a_corrupt_size_is_a_problem_and_no_more),
        cmocka_unit_test(a_clipped_lbr_group_goes_by_the_size),
        cmocka_unit_test(every_extended_part_takes_its_space_written_or_not),
        cmocka_unit_test(fragments_and_null_records_make_one_sample),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
