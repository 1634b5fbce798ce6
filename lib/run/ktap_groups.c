/* The lines for the findings of one test. */
#include "lib/run/ktap.h"
#include "lib/run/rerun.h"

#define RECORDS_FOR_A_TEST 6
#define BYTES_FOR_A_LINE   64U

static void add_values(struct text *text, const struct finding *finding)
{
    ktap_pair(text, "field", finding->field);
    if (finding->low > finding->high)
        text_add(text, " expected=-");
    else
        text_add(text, " expected=0x%lx", finding->low);
    if (finding->low < finding->high)
        text_add(text, "..0x%lx", finding->high);
    text_add(text, " actual=0x%lx", finding->actual);
    if (finding->counter < NO_COUNTER)
        text_add(text, " counter=%s", counter_name(finding->counter));
}

static void write_finding(struct ktap *ktap, const struct test *test, const struct group *group, bool is_provisional)
{
    const struct finding *finding = &group->finding;
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# %s: rule=%s case=%s cpus=", outcome_name(finding->outcome), rules[finding->rule].name,
             group->id);
    cpu_set_spell(&group->cpus, &text);
    add_values(&text, finding);
    text_add(&text, " count=%lu", group->cases);
    if (finding->outcome != OUTCOME_NOTE && count_bits(group->counters) > 1)
        for_each_bit (counter, group->counters)
            text_add(&text, "%s%s", counter == next_bit(group->counters, 0) ? " counters=" : ",",
                     counter_name(counter));
    if (finding->offset != NO_OFFSET && finding->outcome >= OUTCOME_FAIL)
        text_add(&text, " offset=0x%x", finding->offset);
    if (is_provisional)
        text_add(&text, " provisional=%s loop=%lu", test->type->name, group->loop + 1);
    else if (test->loops > 1)
        text_add(&text, " rate=%lu/%lu", group->loops, test->loops * cpu_set_count(&group->cpus));
    if (finding->why)
        ktap_pair(&text, "reason", finding->why);
    ktap->write(line);
}

static void write_why(struct ktap *ktap, const struct test *test, const struct group *group, struct rerun rerun)
{
    char line[KTAP_LINE_SIZE], value[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line), words = TEXT_IN(value);
    text_add(&text, "# why:");
    ktap_pair(&text, "text", rules[group->finding.rule].text);
    if (group->common[0] && group->cases > group->loops) {
        text_add(&words, "%.*s", (int)strlen(group->common) - 1, group->common);
        ktap_pair(&text, "common", value);
    }
    if (rerun.condition)
        ktap_pair(&text, "condition", rerun.condition);
    if (group->replays.total)
        text_add(&text, " repeated=%u/%u", group->replays.failed, group->replays.total);
    if (test->type) {
        words = TEXT_IN(value);
        rerun.needs_all_cpus |= test->needs_all_cpus;
        rerun_format(&rerun, group, ktap->options, &words);
        ktap_pair(&text, "rerun", value);
    }
    ktap->write(line);
}

static void write_scope(struct ktap *ktap, const struct group *group)
{
    if (!group->parameters[0])
        return;
    char line[KTAP_LINE_SIZE], value[PARAMETERS_SIZE + sizeof("...")];
    struct text text = TEXT_IN(line), words = TEXT_IN(value);
    text_add(&words, "%.*s%s", (int)strlen(group->parameters) - 1, group->parameters,
             group->parameters_truncated ? " ..." : "");
    text_add(&text, "# scope:");
    ktap_pair(&text, "parameters", value);
    ktap->write(line);
}

static void write_evidence(struct ktap *ktap, const struct group *group)
{
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# registers:");
    for (uint32_t i = 0; i < group->registers.count; i++)
        text_add(&text, " 0x%x=0x%lx", group->registers.values[i].index, group->registers.values[i].value);
    if (group->registers.count)
        ktap->write(line);
    for (uint32_t start = 0, size = group->finding.record_size; start < size; start += BYTES_FOR_A_LINE) {
        text = TEXT_IN(line);
        text_add(&text, "# record: ");
        for (uint32_t i = start; i < MIN(size, start + BYTES_FOR_A_LINE); i++)
            text_add(&text, "%02x", group->record[i]);
        ktap->write(line);
    }
}

static void show_failure(struct ktap *ktap, const struct group *group)
{
    char summary[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(summary);
    text_add(&text, "%s %s cpus=", rules[group->finding.rule].name, group->id);
    cpu_set_spell(&group->cpus, &text);
    add_values(&text, &group->finding);
    ktap->show_failure(summary);
}

/* Whether an earlier suite gave this note on the core type. From now on one has. */
static bool noted_before(struct core_type *type, const struct finding *note)
{
    for (const struct finding *old = type->notes; old < type->notes + type->note_count; old++)
        if (old->rule == note->rule && same_text(old->field, note->field) && same_text(old->why, note->why))
            return true;
    if (type->note_count < NOTES_KEPT)
        type->notes[type->note_count++] = *note;
    return false;
}

void ktap_groups(struct ktap *ktap, const struct test *test, const struct tally *tally)
{
    static const enum outcome order[] = {OUTCOME_FAIL, OUTCOME_ERROR, OUTCOME_KNOWN, OUTCOME_NOTE};
    uint32_t failures = 0;
    for (const enum outcome *outcome = order; outcome < order + COUNT_OF(order); outcome++) {
        for (const struct group *group = tally->groups; group < tally->groups + tally->group_count; group++) {
            if (group->finding.outcome != *outcome)
                continue;
            if (*outcome != OUTCOME_NOTE || ktap->options->verbose || !noted_before(test->type, &group->finding))
                write_finding(ktap, test, group, false);
            if (*outcome < OUTCOME_FAIL)
                continue;
            write_why(ktap, test, group, rerun_choose(group, ktap->options));
            write_scope(ktap, group);
            if (failures++ < RECORDS_FOR_A_TEST)
                write_evidence(ktap, group);
            show_failure(ktap, group);
        }
    }
}

bool ktap_write_provisional(struct ktap *ktap, const struct test *test, const struct group *group)
{
    struct core_type *type = test->type;
    for (uint32_t i = 0; i < type->provisional_count; i++)
        if (type->provisional[i].grid == group->grid && is_same_cause(&type->provisional[i].finding, &group->finding))
            return false;
    if (type->provisional_count == COUNT_OF(type->provisional))
        return false;
    type->provisional[type->provisional_count].grid = group->grid;
    type->provisional[type->provisional_count++].finding = group->finding;
    write_finding(ktap, test, group, true);
    write_why(ktap, test, group, rerun_choose_provisional(group, ktap->options));
    if (type->provisional_count <= RECORDS_FOR_A_TEST)
        write_evidence(ktap, group);
    return true;
}
