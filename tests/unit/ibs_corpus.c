/* Samples that real processors gave, from $CORPUS/ibs-samples.tsv: their published fields, and the kernel's rules. */
#include "lib/ibs/judge.h"

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#define SKIPPED   77
#define ROW_LIMIT 256

enum column {
    ID,
    UNIT,
    CPU,
    CAPS,
    COHERENT,
    CONTROL,
    ADDRESS,
    DATA,
    DATA2,
    DATA3,
    LINEAR,
    PHYSICAL,
    TARGET,
    FETCH_EXTENDED,
    PUBLISHED,
    COLUMNS,
};

static struct row {
    char line[2048];
    char *cells[COLUMNS];
    enum ibs_unit unit;
    struct ibs_sample sample;
} rows[ROW_LIMIT];
static size_t row_count;

static void parse_row(struct row *row)
{
    static const enum ibs_register homes[IBS_UNITS][COLUMNS] = {
        [IBS_OP] = {[CONTROL] = IBS_OP_CTL,
                    IBS_OP_RIP,
                    IBS_OP_DATA,
                    IBS_OP_DATA2,
                    IBS_OP_DATA3,
                    IBS_DC_LINEAR,
                    IBS_DC_PHYSICAL,
                    IBS_BRANCH_TARGET},
        [IBS_FETCH] = {[CONTROL] = IBS_FETCH_CTL,
                       IBS_FETCH_LINEAR,
                       [PHYSICAL] = IBS_FETCH_PHYSICAL,
                       [FETCH_EXTENDED] = IBS_FETCH_EXTENDED},
    };
    char *rest = row->line;
    for (enum column column = 0; column < COLUMNS; column++) {
        char *cell = strsep(&rest, "\t");
        row->cells[column] = cell ? cell : row->line;
    }
    row->unit = strcmp(row->cells[UNIT], "op") == 0 ? IBS_OP : IBS_FETCH;
    row->sample.part = strstr(row->cells[CPU], "Zen 4")     ? (struct ibs_part){0x19, 0x11, 0xbff}
                       : strstr(row->cells[CPU], "pre-Zen") ? (struct ibs_part){0x15, 0x01, 0xff}
                                                            : (struct ibs_part){0x17, 0x31, 0x3ff};
    for (enum column column = CONTROL; column < PUBLISHED; column++)
        row->sample.registers[homes[row->unit][column]] |= strtoull(row->cells[column], NULL, 16);
}

static void published_fields_are_decoded(void **state)
{
    (void)state;
    uint32_t compared = 0;
    for (struct row *row = rows; row < rows + row_count; row++) {
        char fields[IBS_TEXT_LIMIT], wanted[64];
        struct text text = TEXT_IN(fields);
        ibs_describe(&row->sample, ibs_sample_registers(row->sample.part.caps, row->unit), &text);
        text_add(&text, " ");
        for (char *rest = row->cells[PUBLISHED], *pair; (pair = strsep(&rest, ";")) && *pair != '-'; compared++) {
            snprintf(wanted, sizeof(wanted), " %s ", pair);
            if (!strstr(fields, wanted))
                fail_msg("%s: no%sin%s", row->cells[ID], wanted, fields);
        }
    }
    assert_true(compared > 0);
}

/* What was running is not published, so the loop is built around the sample, from the flags that are valid in it. */
static void judge_in_its_own_loop(struct verdict *verdict, const struct row *row, struct ibs_seen *seen)
{
    const struct ibs_sample *sample = &row->sample;
    const struct ibs_unit_facts *unit = &ibs_units[row->unit];
    struct instruction instructions[2] = {{.length = 4, .size = ibs_get(sample, IBS_WIDTH)},
                                          {.offset = 4, .length = 1}};
    instructions[0].flags = (ibs_get(sample, IBS_LOAD) ? IS_LOAD : 0) | (ibs_get(sample, IBS_STORE) ? IS_STORE : 0);
    struct workload workload = {.instructions = instructions, .count = COUNT_OF(instructions)};
    struct scene scene = {.workload = &workload, .code = ibs_get(sample, unit->address), .turns = 1};
    scene.initial.gpr[RSI] = ibs_get(sample, IBS_ADDRESS);
    struct ibs_truth truth = {
        .scene = &scene,
        .code_physical = ibs_get(sample, IBS_FETCH_PHYSICAL_ADDRESS) / PAGE_SIZE * PAGE_SIZE + scene.code % PAGE_SIZE,
        .data_physical =
            ibs_get(sample, IBS_PHYSICAL_ADDRESS) / PAGE_SIZE * PAGE_SIZE + scene.initial.gpr[RSI] % PAGE_SIZE,
        .linear_bits = 57,
    };
    struct ibs_setting setting = {
        .unit = row->unit,
        .period = ibs_get(sample, unit->period),
        .count_ops = ibs_get(sample, IBS_OP_COUNT_OPS),
        .random = ibs_get(sample, IBS_FETCH_RANDOM),
        .l3_miss_only = ibs_get(sample, unit->l3_miss_only),
    };
    ibs_judge_setting(verdict, sample, &setting, seen);
    if (row->unit == IBS_OP)
        ibs_judge_op(verdict, sample, &truth, seen);
    else
        ibs_judge_fetch(verdict, sample, &truth, seen);
}

static void coherent_samples_break_no_rule(void **state)
{
    (void)state;
    static const struct core core;
    static const struct pmu pmu = {.core = &core};
    struct ibs_seen seen = {0};
    for (const struct row *row = rows; row < rows + row_count; row++) {
        struct verdict verdict = {.pmu = &pmu, .counter = NO_COUNTER};
        if (strcmp(row->cells[COHERENT], "yes") != 0)
            continue;
        assert_true(ibs_get(&row->sample, ibs_units[row->unit].valid));
        judge_in_its_own_loop(&verdict, row, &seen);
        if (verdict.count)
            fail_msg("%s breaks %s", row->cells[ID], rules[verdict.findings[0].rule].name);
    }
    assert_true(seen.count[SEEN_PHYSICAL] > 0);
    assert_int_equal(seen.count[SEEN_IN_LOOP], seen.count[SEEN_SAMPLES]);
}

int main(void)
{
    char path[4096];
    const char *corpus = getenv("CORPUS");
    snprintf(path, sizeof(path), "%s/ibs-samples.tsv", corpus ? corpus : "");
    FILE *file = corpus && *corpus ? fopen(path, "r") : NULL;
    if (!file) {
        puts("CORPUS does not name a folder with ibs-samples.tsv");
        return SKIPPED;
    }
    while (row_count < ROW_LIMIT && fgets(rows[row_count].line, sizeof(rows[0].line), file))
        if (rows[row_count].line[0] != '#' && strncmp(rows[row_count].line, "id\t", 3) != 0)
            parse_row(&rows[row_count++]);
    fclose(file);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(published_fields_are_decoded),
        cmocka_unit_test(coherent_samples_break_no_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
