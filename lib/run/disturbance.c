#include "lib/run/disturbance.h"

/* The kernel's NMI path and any of its handlers retire a few hundred instructions. */
constexpr uint64_t MAX_INSTRUCTIONS_PER_NMI = 4096;
/* An SMI handler has no such bound, but ran within the attempt: at most 16 instructions a cycle at 8 GHz. */
constexpr uint64_t MAX_INSTRUCTIONS_PER_US = 16ULL * 8000;

/* For bursts, whatever the length of the suite */
constexpr uint64_t DISCARD_ALLOWANCE = 16;
/* Firmware that takes an SMI more often than this leaves nothing to measure. */
constexpr uint64_t MIN_US_PER_SMI = 1000;
/* LINT1 and the I/O APICs are masked, so an unknown NMI is a late PMI or a rare one from the platform. */
constexpr uint64_t MIN_ATTEMPTS_PER_NMI = 50;
constexpr uint64_t MIN_US_PER_NMI = 100'000;

/* The other RULE_COUNT rules compare flags, positions or cycles, where a deviation has no size in instructions. */
static bool compares_retired_counts(enum rule_id rule)
{
    return rule == CTR_DELTA || rule == CTR_STRING || rule == CTR_FAR || rule == CTR_CPL || rule == CTR_ABS;
}

bool disturbance_explains(const struct disturbance *disturbance, const struct finding *finding)
{
    if (!(rules[finding->rule].flags & RULE_COUNT) || !(disturbance->smi_count || disturbance->nmi_count))
        return false;
    if (!compares_retired_counts(finding->rule))
        return true;
    const uint64_t limit = disturbance->nmi_count * MAX_INSTRUCTIONS_PER_NMI +
                           (disturbance->smi_count ? (disturbance->duration_us + 1) * MAX_INSTRUCTIONS_PER_US : 0);
    return finding_get_size(finding) <= limit;
}

uint64_t disturbance_get_discard_limit(const struct disturbance_history *history, enum disturbance_source source)
{
    if (source == DISTURBANCE_SMI)
        return DISCARD_ALLOWANCE + history->duration_us / MIN_US_PER_SMI;
    return DISCARD_ALLOWANCE + history->attempt_count / MIN_ATTEMPTS_PER_NMI + history->duration_us / MIN_US_PER_NMI;
}
