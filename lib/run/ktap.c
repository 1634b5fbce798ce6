/* The frame of the log: plan, core types, results and totals. */
#include "lib/run/ktap.h"

#include "lib/run/features.h"

#define SELFTEST_PREFIX "selftest."

static const char *const statistic_names[STAT_TOTAL] = {
    "cases", "sampled", "records", "failed", "errors", "skipped", "retries", "unlisted",
};

const char *outcome_name(enum outcome outcome)
{
    static const char *const names[] = {"pass", "note", "known", "fail", "error"};
    return names[outcome];
}

void ktap_pair(struct text *text, const char *key, const char *value)
{
    bool quoted = !*value || strchr(value, ' ') || strchr(value, '"') || strchr(value, '\\');
    text_add(text, " %s=%s", key, quoted ? "\"" : "");
    for (; *value && text->length + sizeof("\\\"\"") <= text->capacity; value++) {
        if (*value == '"' || *value == '\\')
            text->data[text->length++] = '\\';
        text->data[text->length++] = (char)(*value >= ' ' && *value <= '~' ? *value : '?');
    }
    text_add(text, "%s", quoted ? "\"" : "");
}

/* The empty line keeps the firmware's last output from becoming a prefix that KUnit's parser cuts off every line. */
void ktap_plan(struct ktap *ktap, uint32_t tests)
{
    char line[32];
    struct text text = TEXT_IN(line);
    text_add(&text, "1..%u", tests);
    ktap->planned = true;
    ktap->write("");
    ktap->write("KTAP version 1");
    ktap->write(line);
}

static void write_profile(struct ktap *ktap, const struct core_type *type)
{
    const struct profile *profile = &type->pmu->profile;
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# cpuid: core=%s", type->name);
    for (const struct profile_leaf *leaf = profile->leaves; leaf < profile->leaves + profile->leaf_count; leaf++) {
        struct cpuid value = leaf->value;
        if (value.eax | value.ebx | value.ecx | value.edx)
            text_add(&text, " %x.%x=%x,%x,%x,%x", leaf->leaf, leaf->subleaf, value.eax, value.ebx, value.ecx,
                     value.edx);
    }
    ktap->write(line);
    text = TEXT_IN(line);
    text_add(&text, "# msr: core=%s", type->name);
    for (uint32_t i = 0; i < profile->msr_count; i++)
        text_add(&text, " %x=%lx", profile->msrs[i].index, profile->msrs[i].value);
    if (profile->msr_count)
        ktap->write(line);
}

void ktap_core_type(struct ktap *ktap, const struct core_type *type)
{
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# pmu: cpus=");
    cpu_set_spell(&type->cpus, &text);
    text_add(&text, " ");
    pmu_describe(type->pmu, &text);
    text_add(&text, " core=%s", type->name);
    ktap->write(line);
    text = TEXT_IN(line);
    text_add(&text, "# cpu: core=%s stepping=0x%x microcode=0x%lx", type->name, type->pmu->stepping, type->microcode);
    ktap_pair(&text, "brand", type->pmu->brand);
    if (type->pmu->kind == PMU_INTEL && !type->pmu->core->known)
        ktap_pair(&text, "untabled",
                  "only the architectural events are used, and rules that need a table row give "
                  "notes; core=NAME borrows a row");
    ktap->write(line);
    write_profile(ktap, type);
}

static void write_skips(struct ktap *ktap, const struct tally *tally, uint32_t first)
{
    for (const struct skip *skip = tally->skips + first; skip < tally->skips + tally->skip_count; skip++) {
        char line[KTAP_LINE_SIZE];
        struct text text = TEXT_IN(line);
        text_add(&text, "# skip: case=%s count=%lu", skip->id, skip->cases);
        ktap_pair(&text, "reason", skip->reason);
        ktap->write(line);
    }
}

static void add_unless_zero(struct text *text, const char *key, uint64_t value)
{
    if (value)
        text_add(text, " %s=%lu", key, value);
}

static void write_stats(struct ktap *ktap, const struct test *test, const struct tally *tally)
{
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# stats:");
    for (uint32_t i = 0; i < STAT_TOTAL; i++) {
        add_unless_zero(&text, statistic_names[i],
                        tally->stats[i] + (i == STAT_UNLISTED ? tally->figures.unlisted : 0));
        ktap->totals[i] += tally->stats[i];
    }
    add_unless_zero(&text, "ms", test->ms);
    if (tally->stats[STAT_CASES] || tally->stats[STAT_SKIPPED])
        ktap->write(line);
}

static void write_result(struct ktap *ktap, const struct test *test, bool passed, const char *reason)
{
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "%s %u %s", passed ? "ok" : "not ok", ++ktap->results, test->name);
    if (test->type)
        text_add(&text, "@%s", test->type->name);
    if (reason)
        text_add(&text, " # %s%s", passed ? "SKIP " : "", reason);
    ktap->write(line);
}

void ktap_result(struct ktap *ktap, const struct test *test, const struct tally *tally)
{
    bool ran = tally->stats[STAT_CASES] > 0;
    const char *skipped = ran ? NULL : tally->skip_count ? tally->skips[0].reason : test->idle;
    ktap_groups(ktap, test, tally);
    write_skips(ktap, tally, ran ? 0 : 1);
    ktap_figures(ktap, test, tally);
    write_stats(ktap, test, tally);
    write_result(ktap, test, tally_outcome(tally) < OUTCOME_FAIL, skipped);
    if (!test->type)
        return;
    test->type->provisional_count = 0;
    rule_set_merge(&test->type->tolerated, &tally->tolerated);
    if (starts_with(test->name, SELFTEST_PREFIX))
        return;
    test->type->features |= tally->figures.features;
    ktap->pmu_checked |= ran;
    if (!ktap->why_unchecked)
        ktap->why_unchecked = skipped && test->type->pmu->kind == PMU_NONE ? test->type->pmu->absent : skipped;
}

void ktap_options_result(struct ktap *ktap, const char *mistake)
{
    if (mistake) {
        char line[KTAP_LINE_SIZE];
        struct text text = TEXT_IN(line);
        text_add(&text, "# usage:");
        ktap_pair(&text, "text", mistake);
        ktap->write(line);
        ktap->show_failure(mistake);
        ktap->misused = true;
    }
    write_result(ktap, &(struct test){.name = "options"}, !mistake, NULL);
}

static const char *get_untested_reason(const struct ktap *ktap)
{
    return ktap->why_unchecked ? ktap->why_unchecked : "the selftest suites do not check the PMU";
}

void ktap_write_tested_result(struct ktap *ktap)
{
    write_result(ktap, &(struct test){.name = "tested"}, ktap->pmu_checked,
                 ktap->pmu_checked ? nullptr : get_untested_reason(ktap));
}

uint64_t core_type_get_untested(const struct core_type *type)
{
    return features_get_offered(type->pmu) & ~type->features;
}

void ktap_features(struct ktap *ktap, const struct core_type *type)
{
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# features: core=%s checked=%s", type->name, type->features ? "" : "-");
    features_spell(type->features, &text);
    const uint64_t untested = core_type_get_untested(type);
    text_add(&text, "%s", untested ? " untested=" : "");
    features_spell(untested, &text);
    ktap->write(line);

    text = TEXT_IN(line);
    text_add(&text, "# tolerated: core=%s rules=", type->name);
    const size_t prefix_length = text.length;
    rule_set_format(&type->tolerated, &text);
    if (text.length > prefix_length)
        ktap->write(line);
}

static enum exit_status exit_status(const struct ktap *ktap)
{
    if (ktap->panicked)
        return STATUS_ERROR;
    if (ktap->misused)
        return STATUS_USAGE;
    if (ktap->totals[STAT_FAILED])
        return STATUS_FAIL;
    if (ktap->totals[STAT_ERRORS])
        return STATUS_ERROR;
    return ktap->pmu_checked ? STATUS_PASS : STATUS_NOTHING_TESTED;
}

enum exit_status ktap_totals(struct ktap *ktap, uint64_t ms, struct text *summary)
{
    enum exit_status status = exit_status(ktap);
    const uint64_t *totals = ktap->totals;
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# totals: cases=%lu sampled=%lu records=%lu failed=%lu skipped=%lu ms=%lu errors=%lu status=%u",
             totals[STAT_CASES], totals[STAT_SAMPLED], totals[STAT_RECORDS], totals[STAT_FAILED], totals[STAT_SKIPPED],
             ms, totals[STAT_ERRORS], (uint32_t)status);
    add_unless_zero(&text, "retries", totals[STAT_RETRIES]);
    add_unless_zero(&text, "smis", ktap->smis);
    add_unless_zero(&text, "foreign_nmis", ktap->foreign_nmis);
    if (status == STATUS_NOTHING_TESTED) {
        const char *reason = get_untested_reason(ktap);
        ktap_pair(&text, "reason", reason);
        text_add(summary, "%s", reason);
    } else {
        text_add(summary, "%lu cases, %lu records, %lu failed, %lu errors, %lu skipped", totals[STAT_CASES],
                 totals[STAT_RECORDS], totals[STAT_FAILED], totals[STAT_ERRORS], totals[STAT_SKIPPED]);
    }
    ktap->write(line);
    return status;
}
