#include "kernel/suites/retry.h"

struct retry_state {
    enum tolerance_id cause; /* of the case's last retry */
    bool requested;          /* in the current attempt */
};

static struct retry_state *get_state(struct run *run)
{
    static const char key;
    return run_memory(run, &key, sizeof(struct retry_state));
}

bool retry_request(struct run *run, enum tolerance_id cause, uint32_t limit, bool for_record)
{
    if (!case_retry(run, limit, for_record))
        return false;
    *get_state(run) = (struct retry_state){cause, true};
    return true;
}

void retry_if_disturbed(struct run *run, struct finding *finding, uint32_t limit)
{
    enum tolerance_id cause = get_disturbance_tolerance(run->pmu);
    if (!finding || finding->outcome != OUTCOME_FAIL || finding->over_rate)
        return;
    if (finding_get_size(finding) <= tolerances[cause].size.amount)
        retry_request(run, cause, limit, false);
}

void retry_correct_cause(struct run *run, enum tolerance_id assumed, enum tolerance_id actual)
{
    struct retry_state *state = get_state(run);
    if (state->cause == assumed)
        state->cause = actual;
}

void retry_end_attempt(struct run *run)
{
    struct retry_state *state = get_state(run);
    if (!state->requested) {
        verdict_count_check(&run->verdict, RETRY_RATE);
        if (run->attempt && verdict_get_outcome(&run->verdict) <= OUTCOME_NOTE)
            check_retry_rate(&run->verdict, state->cause);
    }
    state->requested = false;
}
