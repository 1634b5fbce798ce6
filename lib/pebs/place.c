/* Finds where in its scene a record was taken: by RIP and R15 where it has them, else by the eventing IP. */
#include "lib/msr.h"
#include "lib/pebs/trial.h"

/* The WRMSR, or at CPL 3 the IRET, that comes before the loop */
#define ENTRY_SIZE 2

static uint32_t index_of(const struct scene *scene, const struct instruction *instruction)
{
    return (uint32_t)(instruction - scene->workload->instructions);
}

static bool has_capability(const struct pmu *pmu, uint64_t capability)
{
    return pmu->pebs == PEBS_ARCH || pmu->capabilities & capability;
}

/* Whether the record is of precise events alone, and so names an instruction that causes one. */
static bool is_precise(const struct trial *trial)
{
    for_each_bit (counter, trial->triggers)
        if (trial->plan->counters[counter].event.precision != PRECISE)
            return false;
    return has_capability(trial->pmu, CAP_PEBS_TRAP);
}

/* Counters that wrap close together may share a record, so one of them is enough. */
static bool is_a_cause(const struct trial *trial, const struct instruction *instruction)
{
    for_each_bit (counter, trial->triggers) {
        uint32_t causes = trial->plan->counters[counter].event.causes;
        if ((instruction->flags & causes) == causes)
            return true;
    }
    return false;
}

/* The delivery of an interrupt counts as a branch, with the address of whatever instruction it came before. */
static bool counts_interrupts(const struct trial *trial)
{
    for_each_bit (counter, trial->triggers)
        if (trial->plan->counters[counter].event.causes & IS_BRANCH)
            return true;
    return false;
}

/* A workload with interrupt shadows is there for an erratum of its own. */
static enum rule_id cause_rule(const struct trial *trial, enum rule_id rule)
{
    return workload_count(trial->scene->workload, IS_SHADOW) ? PEBS_SHADOW : rule;
}

static bool is_kernel_code(const struct trial *trial, uint64_t address)
{
    return address >= trial->result->text_start && address < trial->result->text_end;
}

/* An address that is no instruction of the loop must at least be other code that ran. */
static void judge_stray(struct trial *trial, const char *field, struct pebs_word word)
{
    if (scene_holds(trial->scene, word.value) || !is_kernel_code(trial, word.value))
        reject_word(trial, PEBS_PLACE, field, word);
    for_each_bit (counter, trial->triggers)
        trial->summary->counters[counter].stray_ip = word.value;
}

static struct place place_by_rip(struct trial *trial)
{
    const struct scene *scene = trial->scene;
    const struct pebs_sample *sample = &trial->sample;
    const struct instruction *next = scene_find(scene, sample->rip.value);
    uint32_t count = (uint32_t)scene->workload->count;
    struct place place = {PLACE_INSTRUCTION, {scene->turns - 1, count - 1}};
    if (next) {
        place.position.index = (index_of(scene, next) + count - 1) % count;
    } else if (sample->rip.value != scene_next(scene, place.position)) {
        judge_stray(trial, "rip", sample->rip);
        return (struct place){.kind = PLACE_OUTSIDE};
    }

    if (!has_capability(trial->pmu, CAP_PEBS_REGISTERS))
        return sample->rip.value == scene->code ? (struct place){.kind = PLACE_UNKNOWN} : place;
    if (sample->rip.value == scene->code && sample->gpr[R15].value == scene->initial.gpr[R15])
        return (struct place){.kind = PLACE_ENTRY};
    /* A wrong R15 is reported with the other registers, against the nearest turn. */
    scene_locate(scene, sample->gpr[R15].value, &place.position);
    place.kind = PLACE_EXACT;
    return place;
}

static struct place place_by_eventing_ip(struct trial *trial)
{
    struct pebs_word ip = trial->sample.eventing_ip;
    const struct instruction *instruction = scene_find(trial->scene, ip.value);
    if (ip.value == trial->scene->code - ENTRY_SIZE)
        return (struct place){.kind = PLACE_ENTRY};
    if (!instruction) {
        judge_stray(trial, "eventing_ip", ip);
        return (struct place){.kind = PLACE_OUTSIDE};
    }
    trial->verdict->checks++;
    if (is_a_cause(trial, instruction))
        verdict_count_check(trial->verdict, cause_rule(trial, PEBS_IP));
    else
        reject_word(trial, cause_rule(trial, PEBS_IP), "eventing_ip", ip);
    return (struct place){PLACE_INSTRUCTION, {0, index_of(trial->scene, instruction)}};
}

/* With a place from RIP, the eventing IP must be the instruction before. The one that fits the event is believed. */
static void judge_cause(struct trial *trial, struct place place)
{
    const struct scene *scene = trial->scene;
    const struct pebs_sample *sample = &trial->sample;
    const struct instruction *before = &scene->workload->instructions[place.position.index];
    const struct instruction *named = sample->eventing_ip.present ? scene_find(scene, sample->eventing_ip.value) : NULL;
    if (is_a_cause(trial, before)) {
        verdict_count_check(trial->verdict, cause_rule(trial, PEBS_RIP));
        if (sample->eventing_ip.present)
            check_word(trial, cause_rule(trial, PEBS_IP), "eventing_ip", scene->code + before->offset,
                       sample->eventing_ip);
    } else if (named && is_a_cause(trial, named)) {
        check_word(trial, cause_rule(trial, PEBS_RIP), "rip",
                   scene_next(scene, (struct position){0, index_of(scene, named)}), sample->rip);
    } else if (sample->eventing_ip.present) {
        reject_word(trial, cause_rule(trial, PEBS_IP), "eventing_ip", sample->eventing_ip);
    } else {
        reject_word(trial, cause_rule(trial, PEBS_RIP), "rip", sample->rip);
    }
}

struct place judge_place(struct trial *trial)
{
    const struct pebs_sample *sample = &trial->sample;
    bool precise = is_precise(trial);
    struct place place = {.kind = PLACE_UNKNOWN};
    if (trial->after_pmi && counts_interrupts(trial))
        return (struct place){.kind = PLACE_OUTSIDE};
    if (sample->rip.present)
        place = place_by_rip(trial);
    else if (precise)
        place = place_by_eventing_ip(trial);
    if (!precise)
        return place;

    if (sample->rip.present && place.kind >= PLACE_INSTRUCTION)
        judge_cause(trial, place);
    /* TOLERANCE_UNLISTED_PRECISION admits another instruction, but no address outside the code. */
    if (!trial->pmu->core->known && trial->pmu->pebs_format < 4 && sample->eventing_ip.present &&
        !is_kernel_code(trial, sample->eventing_ip.value))
        reject_word(trial, PEBS_PLACE, "eventing_ip", sample->eventing_ip);
    if (place.kind >= PLACE_INSTRUCTION)
        trial->summary->kinds |= 1U << place.position.index;
    /* RIP has left the loop, yet the eventing IP is well within it. */
    const struct instruction *named = scene_find(trial->scene, sample->eventing_ip.value);
    if (sample->rip.present && place.kind == PLACE_OUTSIDE && named && !counts_interrupts(trial))
        check_word(trial, cause_rule(trial, PEBS_RIP), "rip",
                   scene_next(trial->scene, (struct position){0, index_of(trial->scene, named)}), sample->rip);
    return place;
}
