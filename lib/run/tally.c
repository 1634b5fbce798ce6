#include "lib/run/tally.h"

#include "lib/glob.h"

#define NOTES_FOR_A_RULE 2

void tally_clear(struct tally *tally)
{
    memset(tally, 0, offsetof(struct tally, groups));
    figures_clear(&tally->figures);
}

bool is_same_cause(const struct finding *a, const struct finding *b)
{
    return a->rule == b->rule && a->outcome == b->outcome && same_text(a->field, b->field) && same_text(a->why, b->why);
}

struct group *tally_find_group(struct tally *tally, const struct finding *finding, uint64_t grid)
{
    for (struct group *group = tally->groups; group < tally->groups + tally->group_count; group++)
        if (group->grid == grid && is_same_cause(&group->finding, finding))
            return group;
    return nullptr;
}

static uint32_t others_like(const struct tally *tally, const struct finding *finding)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < tally->group_count; i++) {
        const struct finding *other = &tally->groups[i].finding;
        count += other != finding && other->rule == finding->rule && other->outcome == finding->outcome;
    }
    return count;
}

/* A place for a new group of that many cases, or NULL. Whatever loses its place is counted as unlisted. */
static struct group *make_room(struct tally *tally, const struct finding *finding, uint64_t cases)
{
    uint32_t others = others_like(tally, finding), lightest = finding_weight(finding, others);
    if (finding->outcome == OUTCOME_NOTE && others >= NOTES_FOR_A_RULE)
        lightest = 0;
    else if (tally->group_count < TALLY_GROUPS)
        return &tally->groups[tally->group_count++];
    struct group *room = NULL;
    for (uint32_t i = tally->group_count; i-- > 0;) {
        const struct finding *other = &tally->groups[i].finding;
        uint32_t weight = finding_weight(other, others_like(tally, other));
        if (weight < lightest) {
            lightest = weight;
            room = &tally->groups[i];
        }
    }
    tally->stats[STAT_UNLISTED] += room ? room->cases : cases;
    return room;
}

static bool has_word(const char *words, struct span wanted)
{
    for (struct span word; span_next(&words, ' ', &word);)
        if (word.length == wanted.length && memcmp(word.data, wanted.data, word.length) == 0)
            return true;
    return false;
}

static void keep_common(char *common, const char *others)
{
    char kept[CASE_ID_SIZE];
    struct text text = TEXT_IN(kept);
    struct span word;
    for (const char *rest = common; span_next(&rest, ' ', &word);)
        if (has_word(others, word))
            text_add(&text, "%.*s ", (int)word.length, word.data);
    memcpy(common, kept, text.length + 1);
}

static bool is_counter_name(struct span word)
{
    for (uint32_t counter = 0; counter < COUNTER_SLOTS; counter++)
        if (span_is(word, counter_name(counter)))
            return true;
    return false;
}

static void add_parameters(struct group *group, const char *words)
{
    struct text text = {group->parameters, sizeof(group->parameters), strlen(group->parameters)};
    for (struct span word; span_next(&words, ' ', &word);) {
        if (has_word(group->parameters, word) || is_counter_name(word))
            continue;
        if (text.length + word.length + sizeof(" ") <= text.capacity)
            text_add(&text, "%.*s ", (int)word.length, word.data);
        else
            group->parameters_truncated = true;
    }
}

static void spell_where(const struct whereabouts *where, struct text *text)
{
    if (where->walk)
        walk_id(where->walk, text);
    else
        text_add(text, "%s", where->name);
}

/* Failures are grouped by grid as well, since cases of different grids have no coordinates in common. */
static uint64_t grid_of(const struct finding *finding, const struct whereabouts *where)
{
    return where->walk && finding->outcome >= OUTCOME_FAIL ? where->walk->name_hash : 0;
}

static void start_group(struct group *group, const struct finding *finding, const struct whereabouts *where)
{
    memset(group, 0, offsetof(struct group, record));
    group->finding = *finding;
    group->finding.record_size = MIN(finding->record_size, RECORD_LIMIT);
    if (finding->record)
        memcpy(group->record, finding->record, group->finding.record_size);
    group->grid = grid_of(finding, where);
    group->cpu = where->cpu;
    group->loop = where->loop;
    group->follows_failure = where->follows_failure;
    struct text id = TEXT_IN(group->id), common = TEXT_IN(group->common);
    spell_where(where, &id);
    if (where->walk && finding->outcome >= OUTCOME_FAIL)
        walk_traits(where->walk, &common);
}

static void add_coordinates(struct group *group, const struct whereabouts *where)
{
    char traits[CASE_ID_SIZE];
    struct text text = TEXT_IN(traits);
    if (where->walk)
        walk_traits(where->walk, &text);
    keep_common(group->common, traits);
    add_parameters(group, traits);
}

struct group *tally_finding(struct tally *tally, const struct finding *finding, const struct whereabouts *where)
{
    tally->tolerated.has_rule[finding->rule] |= finding->outcome < OUTCOME_FAIL;
    struct group *group = tally_find_group(tally, finding, grid_of(finding, where));
    bool first = !group;
    if (first && !(group = make_room(tally, finding, 1)))
        return NULL;
    if (first)
        start_group(group, finding, where);
    if (finding->outcome >= OUTCOME_FAIL)
        add_coordinates(group, where);
    group->cases += first || group->last_serial != where->serial;
    group->loops += first || group->last_loop != where->loop;
    group->last_serial = where->serial;
    group->last_loop = where->loop;
    group->counters |= finding->counter < NO_COUNTER ? BIT(finding->counter) : 0;
    cpu_set_add(&group->cpus, where->cpu);
    return first ? group : NULL;
}

void tally_case(struct tally *tally, enum outcome outcome, const struct figures *figures)
{
    tally->stats[STAT_CASES]++;
    tally->stats[STAT_FAILED] += outcome == OUTCOME_FAIL;
    tally->stats[STAT_ERRORS] += outcome == OUTCOME_ERROR;
    if (!figures)
        return;
    tally->stats[STAT_SAMPLED] += figures->records > 0;
    tally->stats[STAT_RECORDS] += figures->records;
    figures_merge(&tally->figures, figures);
}

/* Adds to the skips of that reason. Returns them if they are the first, for the caller to name. */
static struct skip *add_skips(struct tally *tally, const char *reason, uint64_t cases)
{
    for (uint32_t i = 0; i < tally->skip_count; i++) {
        if (same_text(tally->skips[i].reason, reason)) {
            tally->skips[i].cases += cases;
            return NULL;
        }
    }
    if (tally->skip_count == TALLY_SKIPS) {
        tally->stats[STAT_UNLISTED] += cases;
        return NULL;
    }
    tally->skips[tally->skip_count] = (struct skip){.reason = reason, .cases = cases};
    return &tally->skips[tally->skip_count++];
}

void tally_skip(struct tally *tally, const struct whereabouts *where, const char *part, const char *reason)
{
    tally->stats[STAT_SKIPPED]++;
    struct skip *skip = add_skips(tally, reason, 1);
    if (!skip)
        return;
    struct text id = TEXT_IN(skip->id);
    spell_where(where, &id);
    if (part)
        text_add(&id, "/%s", part);
}

static void merge_group(struct tally *tally, const struct group *other)
{
    struct group *group = tally_find_group(tally, &other->finding, other->grid);
    if (!group) {
        if ((group = make_room(tally, &other->finding, other->cases)))
            *group = *other;
        return;
    }
    group->cases += other->cases;
    group->loops += other->loops;
    group->counters |= other->counters;
    cpu_set_merge(&group->cpus, &other->cpus);
    keep_common(group->common, other->common);
    add_parameters(group, other->parameters);
    group->parameters_truncated |= other->parameters_truncated;
}

void tally_merge(struct tally *tally, const struct tally *other)
{
    for (uint32_t i = 0; i < STAT_TOTAL; i++)
        tally->stats[i] += other->stats[i];
    cpu_set_merge(&tally->cpus, &other->cpus);
    rule_set_merge(&tally->tolerated, &other->tolerated);
    for (uint32_t i = 0; i < other->group_count; i++)
        merge_group(tally, &other->groups[i]);
    for (uint32_t i = 0; i < other->skip_count; i++) {
        struct skip *skip = add_skips(tally, other->skips[i].reason, other->skips[i].cases);
        if (skip)
            *skip = other->skips[i];
    }
    figures_merge(&tally->figures, &other->figures);
}

enum outcome tally_outcome(const struct tally *tally)
{
    enum outcome worst = tally->stats[STAT_FAILED]   ? OUTCOME_FAIL
                         : tally->stats[STAT_ERRORS] ? OUTCOME_ERROR
                                                     : OUTCOME_PASS;
    for (uint32_t i = 0; i < tally->group_count; i++)
        worst = outcome_worse(worst, tally->groups[i].finding.outcome);
    return worst;
}
