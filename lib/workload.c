#include "lib/workload.h"

#define FLAG_CARRY    0x1U
#define FLAG_RESERVED 0x2U

void scene_draw(struct scene *scene, const struct workload *workload, uint64_t turns, uint64_t *data, uint64_t *random)
{
    struct registers *initial = &scene->initial;
    scene->workload = workload;
    scene->turns = turns;
    scene->data = data;
    for (uint32_t i = 0; i < DATA_SLOTS / 2; i++)
        data[i] = random_next(random);
    for (uint32_t i = 0; i < GPR_COUNT; i++)
        initial->gpr[i] = random_next(random);
    for (uint32_t i = 0; i < VECTOR_COUNT * 4; i++)
        initial->vectors[i / 4][i % 4] = random_next(random);
    initial->flags = (random_next(random) & ARITHMETIC_FLAGS & ~FLAG_CARRY) | FLAG_RESERVED;

    /* An odd step, so that no single wrong bit of R15 passes for another turn. */
    uint64_t widest = UINT64_MAX / (turns + 1);
    uint64_t step = (widest - initial->gpr[R14] % (widest / 2) - 1) | 1;
    initial->gpr[R15] = initial->gpr[R15] % step - turns * step;
    initial->gpr[R14] = step;
}

const struct instruction *scene_find(const struct scene *scene, uint64_t address)
{
    const struct workload *workload = scene->workload;
    for (uint32_t i = 0; i < workload->count; i++)
        if (scene->code + workload->instructions[i].offset == address)
            return &workload->instructions[i];
    return NULL;
}

static uint64_t loop_size(const struct workload *workload)
{
    const struct instruction *last = &workload->instructions[workload->count - 1];
    return last->offset + last->length;
}

bool scene_holds(const struct scene *scene, uint64_t address)
{
    return address - scene->code < loop_size(scene->workload);
}

uint64_t scene_operand(const struct scene *scene, const struct instruction *instruction)
{
    if (instruction->flags & (IS_CALL | IS_RETURN))
        return scene->initial.gpr[RSP] - 8;
    return scene->initial.gpr[RSI] + instruction->operand;
}

static bool is_last(const struct scene *scene, struct position position)
{
    return position.turn + 1 == scene->turns && position.index + 1 == scene->workload->count;
}

uint64_t scene_next(const struct scene *scene, struct position position)
{
    const struct workload *workload = scene->workload;
    if (is_last(scene, position))
        return scene->code + loop_size(workload);
    return scene->code + workload->instructions[(position.index + 1) % workload->count].offset;
}

uint32_t scene_flags(const struct scene *scene, struct position position)
{
    return scene->workload->instructions[position.index].flags & ~(is_last(scene, position) ? IS_TAKEN : 0U);
}

/* How many steps a turn has taken by the end of an instruction: 0 or 1. */
static uint64_t steps_until(const struct workload *workload, uint32_t index)
{
    for (uint32_t i = 0; i <= index; i++)
        if (workload->instructions[i].effect == EFFECT_STEP)
            return 1;
    return 0;
}

bool scene_locate(const struct scene *scene, uint64_t r15, struct position *position)
{
    uint64_t step = scene->initial.gpr[R14], distance = r15 - scene->initial.gpr[R15];
    uint64_t taken = steps_until(scene->workload, position->index);
    position->turn = MIN(MAX(distance / step, taken) - taken, scene->turns - 1);
    return distance == (position->turn + taken) * step;
}

static uint64_t flags_of_sum(uint64_t a, uint64_t b)
{
    uint64_t sum = a + b;
    uint64_t carry = sum < a, parity = !__builtin_parity(sum & 0xff), adjust = (a ^ b ^ sum) >> 4 & 1;
    uint64_t zero = !sum, sign = sum >> 63, overflow = (~(a ^ b) & (a ^ sum)) >> 63;
    return carry | FLAG_RESERVED | parity << 2 | adjust << 4 | zero << 6 | sign << 7 | overflow << 11;
}

static void execute(const struct scene *scene, const struct instruction *instruction, struct registers *state)
{
    uint64_t *gpr = state->gpr;
    gpr[RSP] += (instruction->flags & IS_RETURN ? 8 : 0) - (instruction->flags & IS_CALL ? 8ULL : 0);
    switch (instruction->effect) {
    case EFFECT_LOAD:
        gpr[instruction->reg] = scene->data[instruction->operand / 8];
        break;
    case EFFECT_LOAD_VEX:
        state->vectors[instruction->reg][2] = state->vectors[instruction->reg][3] = 0;
        [[fallthrough]];
    case EFFECT_LOAD_VECTOR:
        state->vectors[instruction->reg][0] = scene->data[instruction->operand / 8];
        state->vectors[instruction->reg][1] = 0;
        break;
    case EFFECT_CONSTANT:
        gpr[instruction->reg] = instruction->operand;
        break;
    case EFFECT_CODE:
        gpr[instruction->reg] = scene->code + instruction->operand;
        break;
    case EFFECT_STEP:
        state->flags = flags_of_sum(gpr[R15], gpr[R14]);
        gpr[R15] += gpr[R14];
        break;
    default:
        break;
    }
}

/* No effect but the step depends on an earlier turn, so running the turn before gives the state of any turn. */
void scene_state_after(const struct scene *scene, struct position position, struct registers *state)
{
    const struct workload *workload = scene->workload;
    *state = scene->initial;
    if (position.turn) {
        state->gpr[R15] += (position.turn - 1) * state->gpr[R14];
        for (uint32_t i = 0; i < workload->count; i++)
            execute(scene, &workload->instructions[i], state);
    }
    for (uint32_t i = 0; i <= position.index; i++)
        execute(scene, &workload->instructions[i], state);
}

uint64_t workload_count(const struct workload *workload, uint32_t flags)
{
    uint64_t count = 0;
    for (uint32_t i = 0; i < workload->count; i++)
        count += (workload->instructions[i].flags & flags) == flags;
    return count;
}

uint64_t scene_count_until(const struct scene *scene, struct position position, uint32_t flags)
{
    uint64_t count = position.turn * workload_count(scene->workload, flags);
    for (uint32_t i = 0; i <= position.index; i++)
        count += (scene_flags(scene, (struct position){position.turn, i}) & flags) == flags;
    return count;
}

uint64_t scene_count(const struct scene *scene, uint32_t flags)
{
    return scene_count_until(scene, (struct position){scene->turns - 1, (uint32_t)scene->workload->count - 1}, flags);
}
