/* Events and the counters that can take them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/pebs/constraints.h"

static struct pmu pmu_of(const struct core *core, uint64_t general)
{
    uint64_t counters = general | BITS(FIXED(3), FIXED(0));
    return (struct pmu){.core = core, .counters = counters, .pebs_counters = counters};
}

static void ice_lake_keeps_its_ranges_off_the_upper_counters(void **state)
{
    (void)state;
    static const uint16_t low[] = {0x0203, 0x010a, 0x011f, 0x0728, 0x0132, 0x0148, 0x0156, 0x0160, 0x018b, 0x01a3,
                                   0x08a3, 0x01a8, 0x01b0, 0x01b7, 0x01bd, 0x81d0, 0x01e6, 0x01ef, 0x01f4};
    static const uint16_t any[] = {0x0102, 0x010b, 0x010e, 0x0129, 0x003c, 0x0157, 0x018c, 0x04a3,
                                   0x10a3, 0x14a3, 0x01b1, 0x00c0, 0x01c6, 0x01cd, 0x01e7, 0x01f5};
    struct pmu pmu = pmu_of(core_named("ice-lake"), 0xff);
    for (size_t i = 0; i < COUNT_OF(low); i++)
        assert_int_equal(allowed_counters(&pmu, low[i]), 0xf);
    for (size_t i = 0; i < COUNT_OF(any); i++)
        assert_int_equal(allowed_pebs_counters(&pmu, any[i]), 0xff);
    assert_int_equal(allowed_pebs_counters(&pmu, 0x0400), BIT(FIXED(3)));
    assert_int_equal(allowed_pebs_counters(&pmu, 0x01c0), BIT(FIXED(0)));
    assert_int_equal(allowed_counters(&pmu, 0x0500) | allowed_counters(&pmu, 0x8000) | allowed_counters(&pmu, 0), 0);
    struct extra_register offcore = extra_register_at(&pmu, 1), frontend = extra_register_at(&pmu, 2);
    assert_true(offcore.msr == 0x1a7 && offcore.event == 0x01bb && offcore.valid == 0x3fffffbfff);
    assert_true(frontend.msr == 0x3f7 && frontend.event == 0x01c6 && frontend.valid == 0x7fff17);
}

static void sampling_can_be_narrower_than_counting(void **state)
{
    (void)state;
    struct pmu pmu = pmu_of(core_named("golden-cove"), 0xff);
    assert_int_equal(allowed_counters(&pmu, 0x00c0), 0xff);
    assert_int_equal(allowed_pebs_counters(&pmu, 0x00c0), 0xfe);
    pmu = pmu_of(core_find("GenuineIntel", 0x20, 1, 0), 0xff);
    assert_int_equal(allowed_counters(&pmu, 0x00c4), 0xff);
    assert_int_equal(allowed_counters(&pmu, 0x81d0), 0xf);
}

/* The suites take events and counters from the core table, so this keeps every case where it can count. */
static void the_core_table_keeps_within_the_limits(void **state)
{
    (void)state;
    for (uint32_t index = 0; core_at(index); index++) {
        const struct core *core = core_at(index);
        struct pmu pmu = pmu_of(core, 0x3ff);
        struct precise_event events[EVENT_KINDS + 2] = {[EVENT_KINDS] = core->load_latency, core->store_latency};
        memcpy(events, core->events, sizeof(core->events));
        for (size_t i = 0; i < COUNT_OF(events); i++) {
            uint64_t chosen = events[i].code ? events[i].counters & pmu.counters : 0;
            assert_int_equal(chosen & ~allowed_pebs_counters(&pmu, events[i].code), 0);
            assert_int_equal(event_kind_of(core, events[i].code), events[i].code ? MIN(i, EVENT_KINDS) : EVENT_KINDS);
        }
        for (uint32_t i = 0; i < EXTRA_REGISTERS; i++) {
            struct extra_register extra = extra_register_at(&pmu, i);
            assert_true(!extra.event || !(extra.usual & ~extra.valid));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ice_lake_keeps_its_ranges_off_the_upper_counters),
        cmocka_unit_test(sampling_can_be_narrower_than_counting),
        cmocka_unit_test(the_core_table_keeps_within_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
