/* Each row of the table of tolerances admits a violation at its bound, and fails one just past it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/verdict.h"

constexpr uint64_t EXPECTED = BIT(32) + 1000;
constexpr uint64_t MICROCODED = 3;

static struct core core;
static struct pmu pmu;
static struct verdict verdict;

static void set_cpu(const struct cpu_match *match)
{
    memcpy(pmu.vendor, match->vendor, strlen(match->vendor));
    pmu.family = match->family;
    pmu.model = match->models.count ? match->models.values[0] : match->first_model;
    pmu.stepping = match->steppings ? next_bit(match->steppings, 0) : 0;
}

/* Each bit of `variant` sets one property that a row's `when` can ask for. */
static void set_machine(const struct tolerance *row, uint32_t variant)
{
    core = (struct core){.known = !(variant & BIT(0)), .traits = variant & BIT(1) ? CORE_ATOM : 0};
    pmu = (struct pmu){.core = &core,
                       .guest = variant & BIT(2),
                       .kvm = variant & BIT(2),
                       .pebs = variant & BIT(3) ? PEBS_ARCH : PEBS_DS,
                       .pebs_format = variant & BIT(4) ? 3 : 4};
    if (row->cpu_count)
        set_cpu(row->cpus);
    verdict = (struct verdict){
        .pmu = &pmu, .counter = row->counters ? next_bit(row->counters, 0) : 0, .microcoded = MICROCODED};
}

/* Returns the rule of `row` for which it applies to the machine that this leaves. */
static enum rule_id select_machine(const struct tolerance *row)
{
    for (uint32_t variant = 0; variant < BIT(5); variant++) {
        set_machine(row, variant);
        if (!row->when || row->when(&pmu, row->rules.values[0]))
            return row->rules.values[0];
    }
    fail_msg("%s applies to no machine", row->name);
    return RULE_TOTAL;
}

/* A violation of that size, checked against row `id` alone. */
static struct finding violate(enum tolerance_id id, enum rule_id rule, uint64_t size)
{
    const struct tolerance *row = &tolerances[id];
    struct finding finding = {
        .rule = rule, .outcome = OUTCOME_FAIL, .counter = verdict.counter, .low = EXPECTED, .high = EXPECTED};
    finding.actual = row->direction == SHORTFALL ? EXPECTED - size : EXPECTED + size;
    if (row->size.bits) {
        finding.low = finding.high = row->direction == SHORTFALL ? UINT64_MAX : 0;
        finding.actual = finding.low ^ size;
    }
    memcpy(finding.field, row->field ?: "field", strlen(row->field ?: "field"));
    verdict_count_check(&verdict, rule);
    return *finding_tolerate(&verdict, &finding, id, size);
}

static uint64_t get_largest_size(const struct size_bound *size)
{
    if (size->unbounded)
        return EXPECTED;
    return size->bits ?: size->amount + EXPECTED * size->percent / 100 + MICROCODED * size->per_microcoded;
}

static void each_size_ends_at_its_bound(void **)
{
    for (enum tolerance_id id = 0; id < TOLERANCE_TOTAL; id++) {
        const struct tolerance *row = &tolerances[id];
        enum rule_id rule = select_machine(row);
        uint64_t largest = get_largest_size(&row->size);
        if (violate(id, rule, largest).outcome != row->outcome)
            fail_msg("%s refuses size %lu", row->name, largest);
        struct finding larger = violate(id, rule, row->size.bits ? UINT64_MAX : largest + 1);
        if (!row->size.unbounded && (larger.outcome != OUTCOME_FAIL || larger.why != row->over_size))
            fail_msg("%s admits more than size %lu", row->name, largest);
    }
}

static void each_rate_ends_at_its_bound(void **)
{
    constexpr uint32_t CHECKS = 1000;
    for (enum tolerance_id id = 0; id < TOLERANCE_TOTAL; id++) {
        const struct tolerance *row = &tolerances[id];
        enum rule_id rule = select_machine(row);
        uint32_t allowed = MIN(TOLERANCE_BURST + CHECKS * row->rate_percent / 100, CHECKS);
        uint64_t size = get_largest_size(&row->size);
        verdict.rates.checks[rule] = CHECKS - allowed;
        for (uint32_t i = 0; i < allowed; i++)
            if (violate(id, rule, size).over_rate)
                fail_msg("%s refuses violation %u of %u checks", row->name, i + 1, CHECKS);
        struct finding next = violate(id, rule, size);
        if (row->rate_percent < 100 && (next.outcome != OUTCOME_FAIL || next.why != row->over_rate))
            fail_msg("%s admits more than %u of %u checks", row->name, allowed, CHECKS);
        verdict_reset_rates(&verdict);
        assert_false(violate(id, rule, size).over_rate);
    }
}

static void each_row_is_complete(void **)
{
    for (const struct tolerance *row = tolerances; row < tolerances + TOLERANCE_TOTAL; row++) {
        assert_in_range(row->rules.count, 1, TOLERANCE_MAX_RULES);
        assert_in_range(row->rate_percent, 1, 100);
        assert_in_range(row->outcome, OUTCOME_PASS, OUTCOME_KNOWN);
        assert_true(row->basis[0]);
        assert_true(row->why || rules[row->rules.values[0]].standing == UNSURE);
    }
}

static void only_unsure_rules_give_notes_on_a_cpu_without_errata(void **)
{
    for (enum rule_id rule = 0; rule < RULE_TOTAL; rule++) {
        bool noted = false;
        for (const struct tolerance *row = tolerances; row < tolerances + TOLERANCE_TOTAL; row++)
            for (uint32_t i = 0; i < row->rules.count; i++)
                noted |= row->rules.values[i] == rule && !row->why;
        if (noted != (rules[rule].standing == UNSURE && !(rules[rule].flags & RULE_MEASUREMENT)))
            fail_msg("%s and lib/tolerances/unsure.def disagree", rules[rule].name);
    }
}

static void frequent_retries_fail_with_their_rate(void **)
{
    select_machine(&tolerances[TOLERANCE_RETRY_SMI]);
    for (uint32_t cases = 1; !verdict.count; cases++) {
        assert_true(cases <= 100);
        verdict_count_check(&verdict, RETRY_RATE);
        if (cases % 2 == 0)
            check_retry_rate(&verdict, TOLERANCE_RETRY_SMI);
    }
    assert_int_equal(verdict.findings[0].outcome, OUTCOME_FAIL);
    assert_int_equal(verdict.findings[0].high, 10);
    assert_int_equal(verdict.findings[0].actual, 50);
    assert_true(verdict.findings[0].over_rate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_size_ends_at_its_bound),
        cmocka_unit_test(each_rate_ends_at_its_bound),
        cmocka_unit_test(each_row_is_complete),
        cmocka_unit_test(only_unsure_rules_give_notes_on_a_cpu_without_errata),
        cmocka_unit_test(frequent_retries_fail_with_their_rate),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
