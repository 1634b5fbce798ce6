/* A scene's closed forms, against the loop's addition on this CPU. */
#include "lib/workload.h"

#include <setjmp.h>

#include <cmocka.h>

static const struct instruction instructions[] = {
    {0, IS_LOAD, 8, 4, 8, EFFECT_LOAD, RAX},
    {4, 0, 0, 3, 0, EFFECT_STEP, 0},
    {7, IS_LOAD, 16, 4, 8, EFFECT_LOAD, RAX},
    {11, IS_BRANCH | IS_TAKEN | IS_CONDITIONAL, 0, 2, 0, EFFECT_NONE, 0},
};
static const struct workload workload = {.instructions = instructions, .count = COUNT_OF(instructions)};

static uint64_t add(uint64_t sum, uint64_t step, uint64_t *flags)
{
    __asm__("add %2, %0; lea -128(%%rsp), %%rsp; pushfq; pop %1; lea 128(%%rsp), %%rsp"
            : "+r"(sum), "=r"(*flags)
            : "r"(step)
            : "cc");
    return sum;
}

static void follow(const struct scene *scene)
{
    uint64_t r15 = scene->initial.gpr[R15], flags;
    for (uint64_t turn = 0; turn < scene->turns; turn++) {
        struct registers state;
        struct position found = {.index = 2};
        r15 = add(r15, scene->initial.gpr[R14], &flags);
        assert_int_equal(flags & 1, turn + 1 == scene->turns);
        scene_state_after(scene, (struct position){turn, 1}, &state);
        assert_int_equal(state.gpr[R15], r15);
        assert_int_equal(state.gpr[RAX], scene->data[1]);
        assert_int_equal(state.flags & ARITHMETIC_FLAGS, flags & ARITHMETIC_FLAGS);
        assert_true(scene_locate(scene, r15, &found));
        assert_int_equal(found.turn, turn);
        assert_false(scene_locate(scene, r15 ^ BIT(turn % 64), &found));
    }
}

static void the_loop_ends_on_its_last_turn_and_r15_tells_the_turn(void **state)
{
    uint64_t data[DATA_SLOTS];
    struct scene scene;
    (void)state;
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t random = seed;
        scene_draw(&scene, &workload, 1 + seed % 200, data, &random);
        follow(&scene);
    }
}

static void the_last_branch_falls_through(void **state)
{
    struct scene scene = {.workload = &workload, .code = 0x1000, .turns = 5};
    (void)state;
    assert_int_equal(scene_next(&scene, (struct position){3, 3}), 0x1000);
    assert_int_equal(scene_next(&scene, (struct position){4, 3}), 0x100d);
    assert_int_equal(scene_count(&scene, IS_BRANCH), 5);
    assert_int_equal(scene_count(&scene, IS_BRANCH | IS_TAKEN), 4);
    assert_int_equal(scene_count_until(&scene, (struct position){2, 1}, IS_LOAD), 5);
    assert_null(scene_find(&scene, 0x1005));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loop_ends_on_its_last_turn_and_r15_tells_the_turn),
        cmocka_unit_test(the_last_branch_falls_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
