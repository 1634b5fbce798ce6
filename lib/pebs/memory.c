#include "lib/pebs/memory.h"

#define TSX_ABORTED 0x3U /* in an HLE or an RTM region */

/* The fields are of the last access that the hardware followed, which need not be the eventing instruction's. */
static void judge_address(struct verdict *verdict, struct pebs_word address, const struct scene *scene, uint32_t kind)
{
    const struct workload *workload = scene->workload;
    uint64_t nearest = 0;
    for (const struct instruction *access = workload->instructions; access < workload->instructions + workload->count;
         access++) {
        uint64_t operand = scene_operand(scene, access);
        if (access->flags & kind &&
            (!nearest || count_bits(operand ^ address.value) < count_bits(nearest ^ address.value)))
            nearest = operand;
    }
    finding_at(check_equal(verdict, PEBS_LAT_ADDRESS, "data_address", nearest, address.value), address.offset);
}

static void judge_source(struct verdict *verdict, const struct pebs_sample *sample, const struct pebs_source *source,
                         bool near, bool locked)
{
    check_equal(verdict, PEBS_SRC, "tsx_abort", 0, source->tsx_flags & TSX_ABORTED);
    if (!source->retrieved)
        return;
    if (source->reserved || (near && !source->near))
        finding_because(check_broken(verdict, PEBS_SRC, "source", sample->source.value),
                        source->reserved ? "a reserved code" : "a far source for data that was just used");
    else
        verdict_count_check(verdict, PEBS_SRC);
    if (source->tells_lock)
        check_equal(verdict, PEBS_SRC, "locked", locked, source->locked);
}

bool pebs_judge_memory(struct verdict *verdict, const struct pebs_sample *sample, const struct scene *scene,
                       struct memory_expectation expected, struct pebs_source *source)
{
    const struct pmu *pmu = verdict->pmu;
    bool load = expected.event == MEMORY_LOAD_LATENCY;
    verdict->record = sample->bytes;
    verdict->record_size = sample->size;
    *source = pebs_source_decode(pmu, expected.event, sample->source.value, sample->latency.value, sample->tsx.value);
    if (load)
        finding_at(
            check_range(verdict, PEBS_LAT, "latency", expected.threshold + 1, UINT32_MAX, source->compared_latency),
            sample->latency.offset);
    judge_source(verdict, sample, source, expected.near, workload_count(scene->workload, IS_LOCKED) > 0);
    if (!sample->address.value && pmu->core->traits & CORE_ADDRESS_OPTIONAL)
        return false;
    /* The address of a plain store event has a stricter rule, and errata of its own. */
    if (expected.event != MEMORY_STORES)
        judge_address(verdict, sample->address, scene, load ? IS_LOAD : IS_STORE);
    return true;
}
