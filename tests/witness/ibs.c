/* IBS op samples: what Linux makes of the raw registers must be what lib/ makes of them. */
#include "lib/ibs/sample.h"
#include "tests/witness/witness.h"

#include <stdio.h>

#define ROUNDS        80
#define FEWEST_LEVELS 3
/* One run gives a few dozen samples, and few of a loop's ops are loads that miss, so a run can lack a level. */
#define RUN_LIMIT 30

static bool has_enough_levels(uint64_t levels)
{
    return count_bits(levels & ~BIT(PERF_LVLNUM_NA)) >= FEWEST_LEVELS;
}

static bool check_sample(const struct sample *sample, const struct pmu *pmu, uint64_t *levels)
{
    struct ibs_sample ibs = {.part = {.family = pmu->family, .model = pmu->model}};
    memcpy(&ibs.part.caps, sample->raw, sizeof(ibs.part.caps));
    memcpy(&ibs.registers[IBS_OP_CTL], sample->raw + sizeof(ibs.part.caps),
           (IBS_DC_PHYSICAL - IBS_OP_CTL + 1) * sizeof(uint64_t));
    struct ibs_perf ours = ibs_to_perf(&ibs);
    *levels |= BIT(ours.source.level_number);
    bool right = expect_equal("data_src", perf_mem_word(&ours.source), sample->data_source) &&
                 expect_equal("weight", ours.weight, sample->weight.var1_dw) &&
                 expect_equal("second weight", ours.second_weight, sample->weight.var2_w) &&
                 expect_equal("address", ours.address, sample->address);
    return expect(right, "op_data2=%#lx op_data3=%#lx", ibs.registers[IBS_OP_DATA2], ibs.registers[IBS_OP_DATA3]);
}

bool check_ibs(uint64_t period)
{
    struct event event = event_open(
        (struct perf_event_attr){
            .type = read_number("/sys/bus/event_source/devices/ibs_op/type"),
            .config = ibs_encode(IBS_OP_COUNT_OPS, 1),
            .sample_period = period,
            .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC,
        },
        NULL);
    const struct pmu *pmu = this_pmu();
    struct sample sample;
    uint64_t levels = 0;
    uint32_t checked = 0;
    bool right = true;
    stir_memory(1);
    for (uint32_t run = 0; run < RUN_LIMIT && right && !has_enough_levels(levels); run++) {
        /* A period that divides the length of the loop would sample the same few ops in every run. */
        event_set_period(&event, period + 16 * run);
        event_run(&event, stir_memory, ROUNDS);
        for (; right && event_next_sample(&event, &sample); checked++)
            right = check_sample(&sample, pmu, &levels);
    }
    event_close(&event);
    printf("# samples=%u levels=%#lx\n", checked, levels);
    return right && has_enough_levels(levels);
}
