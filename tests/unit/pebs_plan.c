/* What follows from a PEBS plan. Sizes and MSR values are literals, so that they do not repeat lib's constants. */
#include "lib/msr.h"
#include "lib/pebs/plan.h"

#include <setjmp.h>

#include <cmocka.h>

constexpr uint32_t ARCH_FORMAT = 0xf;
constexpr uint32_t ADAPTIVE_GROUPS = GROUP_MEMORY | GROUP_GPR | GROUP_XMM | GROUP_LBR;
constexpr uint32_t SNAPSHOT_GROUPS = GROUP_COUNTERS | GROUP_METRICS;
constexpr uint64_t MIN_DISTANCE_TO_OVERFLOW = BIT(30);
constexpr uint64_t SEED_COUNT = 1000;

static const struct pebs_event loads = {0x81d0, PRECISE, IS_LOAD};

/* The two widths differ, so that a mask of the wrong kind of counter shows. */
static struct pmu create_pmu(const char *core, uint32_t format)
{
    struct pmu pmu = {
        .core = core_named(core),
        .version = 5,
        .gp_width = 48,
        .fixed_width = 40,
        .events = BIT(ARCH_INSTRUCTIONS) | BIT(ARCH_BRANCHES),
        .full_width_writes = true,
        .pebs = format == ARCH_FORMAT ? PEBS_ARCH : PEBS_DS,
        .pebs_format = format,
    };
    assert_non_null(pmu.core);
    return pmu;
}

static void test_init_clears_previous_plan(void **)
{
    struct pmu pmu = create_pmu("ice-lake", 4);
    struct pebs_plan plan;
    memset(&plan, 0xff, sizeof(plan));
    pmu.lbr_depths = 0x3;
    pebs_plan_init(&plan, &pmu);
    assert_int_equal(plan.sampling | plan.counting | plan.expected | plan.adaptive | plan.included, 0);
    assert_int_equal(plan.groups | plan.other_groups | plan.extra_enable | plan.cleared, 0);
    assert_false(plan.lbr_recording || plan.write_status);
    assert_int_equal(plan.capacity, 4096);
    assert_true(plan.threshold > PEBS_BUFFER_LIMIT);
    assert_int_equal(plan.lbr_entries, 16);
    assert_int_equal(plan.lbr_depth, 16);
}

static void test_lbr_depth_is_greatest_supported(void **)
{
    static const uint32_t cases[][2] = {{0, 32}, {0x1, 8}, {0x5, 24}, {0xb, 32}, {0x82, 16}, {0xff, 32}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(pebs_lbr_depth(&(struct pmu){.lbr_depths = cases[i][0]}), cases[i][1]);
}

static void test_record_sizes(void **)
{
    static const struct {
        uint32_t format, groups, lbr_entries, size;
    } cases[] = {
        {0, 0, 0, 0x90},
        {1, 0, 0, 0xb0},
        {2, 0, 0, 0xc0},
        {3, ADAPTIVE_GROUPS, 32, 0xc8},
        {4, 0, 32, 32},
        {4, GROUP_MEMORY, 0, 32 + 4 * 8},
        {4, GROUP_GPR, 0, 32 + 18 * 8},
        {4, GROUP_XMM, 0, 32 + 16 * 16},
        {4, GROUP_LBR, 1, 32 + 24},
        {5, GROUP_LBR, 33, 32 + 32 * 24},
        {5, ADAPTIVE_GROUPS, 32, 1232},
        {6, GROUP_COUNTERS, 0, 32 + 16 + 3 * 8},
        {6, GROUP_METRICS, 0, 32 + 16 + 16},
        {6, SNAPSHOT_GROUPS, 0, 32 + 16 + 3 * 8 + 16},
        {ARCH_FORMAT, 0, 0, 16 + 48},
        {ARCH_FORMAT, GROUP_MEMORY, 0, 64 + 8 * 8},
        {ARCH_FORMAT, GROUP_GPR, 0, 64 + 20 * 8},
        {ARCH_FORMAT, GROUP_XMM, 0, 64 + 16 + 256},
        {ARCH_FORMAT, GROUP_YMM, 0, 64 + 16 + 256},
        {ARCH_FORMAT, GROUP_XMM | GROUP_YMM, 0, 64 + 16 + 512},
        {ARCH_FORMAT, GROUP_LBR, 32, 64 + 48 + 32 * 24},
        {ARCH_FORMAT, SNAPSHOT_GROUPS, 0, 64 + 16 + 3 * 8 + 16},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pmu pmu = create_pmu("lion-cove", cases[i].format);
        struct pebs_plan plan = {.adaptive = BIT(1),
                                 .included = BIT(0) | BIT(1) | BIT(FIXED(3)),
                                 .groups = cases[i].groups,
                                 .lbr_entries = cases[i].lbr_entries,
                                 .lbr_depth = 32};
        assert_int_equal(pebs_plan_size(&plan, &pmu, BIT(1)), cases[i].size);
    }
}

static void test_adaptive_bit_selects_groups(void **)
{
    struct pmu adaptive = create_pmu("ice-lake", 4), architectural = create_pmu("panther-cove", ARCH_FORMAT);
    struct pebs_plan plan = {.adaptive = BIT(1), .groups = GROUP_GPR};
    assert_int_equal(pebs_plan_size(&plan, &adaptive, BIT(0)), 32);
    assert_int_equal(pebs_plan_size(&plan, &adaptive, BIT(0) | BIT(1)), 176);
    plan.other_groups = GROUP_MEMORY;
    assert_int_equal(pebs_plan_size(&plan, &architectural, BIT(0)), 128);
}

static void test_data_cfg(void **)
{
    static const struct {
        uint32_t groups, lbr_entries;
        uint64_t included, data_cfg;
    } cases[] = {
        {0, 32, 0, 0},
        {GROUP_MEMORY, 32, 0, 0x1},
        {GROUP_GPR, 32, 0, 0x2},
        {GROUP_XMM, 32, 0, 0x4},
        {GROUP_LBR, 1, 0, 0x8},
        {ADAPTIVE_GROUPS, 32, 0, 0x1f00000f},
        {GROUP_LBR, 256, 0, 0xff000008}, /* not clipped to the depth */
        {GROUP_COUNTERS, 32, BIT(0) | BIT(15), 0x0000800100000010},
        {GROUP_COUNTERS, 32, BIT(FIXED(0)) | BIT(FIXED(7)), 0x0081000000000010},
        {GROUP_COUNTERS, 32, BIT(16) | BIT(FIXED(8)), 0x10},
        {SNAPSHOT_GROUPS, 32, BIT(FIXED(3)), 0x0008000000000030},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pebs_plan plan = {.groups = cases[i].groups,
                                 .lbr_entries = cases[i].lbr_entries,
                                 .lbr_depth = 32,
                                 .included = cases[i].included};
        assert_int_equal(pebs_plan_data_cfg(&plan), cases[i].data_cfg);
    }
}

static void test_cfg_c(void **)
{
    static const uint64_t cases[][2] = {
        {0, 0},
        {GROUP_MEMORY, BIT(62)},
        {GROUP_GPR, BIT(61)},
        {GROUP_XMM, BIT(49)},
        {GROUP_YMM, BIT(50)},
        {GROUP_LBR, BITS(41, 40)},
        {GROUP_COUNTERS, BITS(37, 36)},
        {GROUP_METRICS, BIT(38)},
    };
    struct pmu pmu = create_pmu("panther-cove", ARCH_FORMAT);
    struct pebs_plan plan = {.sampling = BIT(1), .adaptive = BIT(1), .included = BIT(2)};
    plan.counters[1].reset = 0xffff89abcdef;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        plan.groups = (uint32_t)cases[i][0];
        assert_int_equal(pebs_plan_cfg_c(&plan, &pmu, 1), BIT(63) | cases[i][1] | 0x89abcdef);
    }
    assert_int_equal(pebs_plan_cfg_c(&plan, &pmu, 2), 0);
    pmu.arch_pebs_groups = BITS(63, 32);
    assert_int_equal(pebs_plan_cfg_c(&plan, &pmu, 2), BIT(35));
    assert_int_equal(pebs_plan_cfg_c(&plan, &pmu, 3), 0);
}

static void test_periods(void **)
{
    struct pmu pmu = create_pmu("ice-lake", 4);
    assert_int_equal(pebs_period(&pmu, 0, UINT64_MAX), 1);
    assert_int_equal(pebs_period(&pmu, 0, BIT(48) - 257), 257);
    assert_int_equal(pebs_period(&pmu, 0, 0), BIT(48));
    assert_int_equal(pebs_period(&pmu, 0, 0xfffffffe), BIT(48) - BIT(32) + 2);
    assert_int_equal(pebs_period(&pmu, FIXED(0), BIT(40) - 5), 5);
    assert_int_equal(pebs_period(&pmu, FIXED(0), 0), BIT(40));
}

static void test_start_is_sign_extended_without_full_width_writes(void **)
{
    static const struct {
        bool full_width_writes;
        uint32_t version, counter;
        uint64_t start, expected;
    } cases[] = {
        {true, 5, 1, -2ULL, 0xfffffffffffe},
        {true, 5, 1, 0x80000000, 0x80000000},
        {false, 5, 1, 0x7ffffffe, 0x7ffffffe},
        {false, 5, 1, 0x80000000, 0xffff80000000},
        {false, 5, 1, 0x100000000, 0},
        {false, 6, 1, 0x80000000, 0x80000000},
        {false, 5, FIXED(0), -2ULL, 0xfffffffffe},
        {false, 5, FIXED(0), 0x80000000, 0x80000000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pmu pmu = create_pmu("ice-lake", 4);
        struct pebs_plan plan = {.sampling = BIT(FIXED(1))};
        pmu.full_width_writes = cases[i].full_width_writes;
        pmu.version = cases[i].version;
        const struct pebs_counter *added =
            pebs_plan_add(&plan, &pmu, cases[i].counter, loads, cases[i].start, &(uint64_t){i});
        assert_ptr_equal(added, &plan.counters[cases[i].counter]);
        assert_int_equal(added->start, cases[i].expected);
        assert_int_equal(added->control, EVTSEL_OS | EVTSEL_USR);
        assert_int_equal(added->event.code, loads.code);
        assert_int_equal(plan.sampling, BIT(FIXED(1)) | BIT(cases[i].counter));
        assert_int_equal(pebs_plan_get_first_counter(&plan), cases[i].counter);
    }
}

/* `fixed_ones` are set in every reload value. Each other bit but bit 30 must take both values. */
static void assert_reload_values(const struct pmu *pmu, uint32_t counter, uint32_t width, uint64_t fixed_ones)
{
    uint64_t always_set = UINT64_MAX, ever_set = 0;
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        struct pebs_plan plan;
        pebs_plan_init(&plan, pmu);
        uint64_t reload = pebs_plan_add(&plan, pmu, counter, loads, -1ULL, &(uint64_t){seed})->reset;
        assert_in_range(reload, 0, BIT(width) - MIN_DISTANCE_TO_OVERFLOW);
        always_set &= reload;
        ever_set |= reload;
    }
    assert_int_equal(always_set, fixed_ones);
    assert_int_equal(ever_set, low_bits(width) & ~MIN_DISTANCE_TO_OVERFLOW);
}

static void test_reload_values_are_far_from_overflow(void **)
{
    struct pmu adaptive = create_pmu("ice-lake", 4), architectural = create_pmu("panther-cove", ARCH_FORMAT);
    assert_reload_values(&adaptive, 0, 48, 0);
    assert_reload_values(&adaptive, FIXED(0), 40, 0);
    /* CFG_C holds only the low 32 bits. */
    assert_reload_values(&architectural, 0, 48, BITS(47, 32));
}

static void test_reload_values_have_top_bit_under_kvm(void **)
{
    struct pmu pmu = create_pmu("ice-lake", 4);
    pmu.guest = true;
    assert_reload_values(&pmu, 0, 48, 0);
    pmu.kvm = true;
    assert_reload_values(&pmu, 0, 48, BIT(47));
    assert_reload_values(&pmu, FIXED(0), 40, BIT(39));
}

static void test_included_counters(void **)
{
    struct pmu pmu = create_pmu("lion-cove", 6);
    for (uint64_t key = 0; key < SEED_COUNT; key++) {
        struct pebs_plan plan = {.groups = SNAPSHOT_GROUPS}, other = {.groups = GROUP_COUNTERS};
        pebs_plan_add(&plan, &pmu, 1, loads, -5ULL, &(uint64_t){key});
        pebs_plan_include(&plan, &pmu, BITS(2, 0), BITS(3, 1), key);
        assert_int_equal(plan.included, BITS(2, 0) | BIT(FIXED(3)));
        assert_int_equal(plan.counting, BIT(2));
        assert_int_equal(plan.counters[1].start, BIT(48) - 5);
        assert_in_range(plan.counters[0].start, BIT(31), BIT(48) - MIN_DISTANCE_TO_OVERFLOW);
        assert_in_range(plan.counters[FIXED(3)].start, BIT(31), BIT(40) - MIN_DISTANCE_TO_OVERFLOW);
        assert_int_not_equal(plan.counters[0].start, plan.counters[2].start);

        pebs_plan_include(&other, &pmu, BIT(2), 0, key);
        assert_int_equal(other.included, BIT(2));
        assert_int_equal(other.counters[2].start, plan.counters[2].start);
        pebs_plan_include(&other, &pmu, BIT(2), 0, key + 1);
        assert_int_not_equal(other.counters[2].start, plan.counters[2].start);
    }
}

static void test_available_groups(void **)
{
    struct pmu pmu = create_pmu("lion-cove", 6);
    pmu.pebs_counters = BITS(47, 0);
    assert_int_equal(pebs_snapshot_counters(&pmu), 0xff0000ffff);
    assert_int_equal(pebs_groups(&pmu), 0);
    pmu.pebs_baseline = true;
    assert_int_equal(pebs_groups(&pmu), ADAPTIVE_GROUPS);
    pmu.pebs_counters_group = true;
    assert_int_equal(pebs_groups(&pmu), ADAPTIVE_GROUPS | GROUP_COUNTERS);
    pmu.metrics = true;
    assert_int_equal(pebs_groups(&pmu), ADAPTIVE_GROUPS | SNAPSHOT_GROUPS);

    pmu = create_pmu("panther-cove", ARCH_FORMAT);
    pmu.metrics = true;
    pmu.pebs_counters = BITS(47, 0);
    assert_int_equal(pebs_snapshot_counters(&pmu), BITS(47, 0));
    pmu.arch_pebs_groups = BIT(61) | BIT(50) | BIT(40) | BITS(38, 36); /* half of the LBR field, and no bit 35 */
    assert_int_equal(pebs_groups(&pmu), GROUP_GPR | GROUP_YMM);
    pmu.arch_pebs_groups = BITS(63, 32);
    assert_int_equal(pebs_groups(&pmu), ADAPTIVE_GROUPS | SNAPSHOT_GROUPS | GROUP_YMM);
}

static void test_events_of_counters(void **)
{
    struct pmu pmu = create_pmu("golden-cove", 4);
    assert_int_equal(pebs_event_kinds(&pmu, 0), low_bits(EVENT_KINDS) & ~BIT(EVENT_INSTRUCTIONS));
    assert_int_equal(pebs_event_kinds(&pmu, 4), BIT(EVENT_INSTRUCTIONS) | BIT(EVENT_BRANCHES) | BIT(EVENT_TAKEN));
    assert_int_equal(pebs_usual_event(&pmu, 0).code, 0x00c4);
    assert_int_equal(pebs_usual_event(&pmu, 1).code, 0x00c0);
    assert_int_equal(pebs_event_in_company(&pmu, 1).causes, IS_BRANCH);
    assert_int_equal(pebs_event(&pmu, 1, EVENT_TAKEN).causes, IS_BRANCH | IS_TAKEN);

    static const enum precision fixed_precisions[] = {PRECISE,    NON_PRECISE, NON_PRECISE, NON_PRECISE,
                                                      OCCASIONAL, OCCASIONAL,  NON_PRECISE};
    for (uint32_t i = 0; i < COUNT_OF(fixed_precisions); i++)
        assert_int_equal(pebs_event_in_company(&pmu, FIXED(i)).precision, fixed_precisions[i]);

    pmu.events = 0;
    assert_int_equal(pebs_event_kinds(&pmu, 4), BIT(EVENT_TAKEN));
    pmu = create_pmu("tremont", 4);
    assert_int_equal(pebs_event(&pmu, 0, EVENT_TAKEN).causes, IS_BRANCH | IS_TAKEN | IS_CONDITIONAL);

    pmu.core = core_find("GenuineIntel", 0xff, 0, 0);
    assert_int_equal(pebs_event_kinds(&pmu, 0), BIT(EVENT_BRANCHES));
    pmu.pebs_format = 0;
    assert_int_equal(pebs_event_kinds(&pmu, 0), BIT(EVENT_INSTRUCTIONS) | BIT(EVENT_BRANCHES));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_init_clears_previous_plan),
        cmocka_unit_test(test_lbr_depth_is_greatest_supported),
        cmocka_unit_test(test_record_sizes),
        cmocka_unit_test(test_adaptive_bit_selects_groups),
        cmocka_unit_test(test_data_cfg),
        cmocka_unit_test(test_cfg_c),
        cmocka_unit_test(test_periods),
        cmocka_unit_test(test_start_is_sign_extended_without_full_width_writes),
        cmocka_unit_test(test_reload_values_are_far_from_overflow),
        cmocka_unit_test(test_reload_values_have_top_bit_under_kvm),
        cmocka_unit_test(test_included_counters),
        cmocka_unit_test(test_available_groups),
        cmocka_unit_test(test_events_of_counters),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
