/* What an SMI or an unknown NMI can explain. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/run/disturbance.h"

static bool is_explained(struct disturbance disturbance, enum rule_id rule, uint64_t actual)
{
    return disturbance_explains(&disturbance,
                                &(struct finding){.rule = rule, .low = 50'000, .high = 50'000, .actual = actual});
}

static void test_a_deviation_must_fit_its_cause(void **)
{
    const struct disturbance nmi = {.nmi_count = 1, .duration_us = 100}, smi = {.smi_count = 1, .duration_us = 100};
    assert_false(is_explained((struct disturbance){.duration_us = 100}, PMI_RAISE, 1));
    assert_false(is_explained(smi, SELF_TRAP, 50'001));
    assert_true(is_explained(nmi, PMI_RAISE, 1));
    assert_true(is_explained(nmi, CTR_DELTA, 50'300));
    assert_true(is_explained(nmi, CTR_DELTA, 49'700)); /* it came in the shorter of the two runs */
    assert_false(is_explained(nmi, CTR_DELTA, 60'000));
    assert_false(is_explained(nmi, CTR_DELTA, 12'500));
    assert_true(is_explained(smi, CTR_DELTA, 500'000));
    assert_false(is_explained(smi, CTR_DELTA, BIT(32)));
}

static void test_discards_are_limited_by_time_and_attempts(void **)
{
    const struct disturbance_history history = {.attempt_count = 5000, .duration_us = 2'000'000};
    assert_int_equal(disturbance_get_discard_limit(&history, DISTURBANCE_SMI), 16 + 2000);
    assert_int_equal(disturbance_get_discard_limit(&history, DISTURBANCE_NMI), 16 + 100 + 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_deviation_must_fit_its_cause),
        cmocka_unit_test(test_discards_are_limited_by_time_and_attempts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
