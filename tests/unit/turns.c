/* Which CPUs run together, on machines of any shape. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "lib/run/turns.h"

#define CPUS 32

static struct seat seats[CPUS];

static void claim(uint64_t *cores, uint32_t cpu)
{
    assert_true(seats[cpu].usable);
    assert_false(*cores & BIT(seats[cpu].core));
    *cores |= BIT(seats[cpu].core);
}

/* Returns the number of turns. */
static uint32_t assert_fair_turns(uint32_t count, bool one_thread, bool with_peer)
{
    uint64_t due = 0, usable_cores = 0;
    for (uint32_t i = 0; i < count; i++) {
        due |= (uint64_t)(seats[i].usable && seats[i].waiting) << i;
        usable_cores |= (uint64_t)seats[i].usable << seats[i].core;
    }
    uint32_t turns = 0;
    for (; turns_next(seats, count, one_thread, with_peer); turns++) {
        uint64_t cores = 0;
        for (uint32_t i = 0; i < count; i++) {
            if (!seats[i].running)
                continue;
            assert_true(due & BIT(i));
            due &= ~BIT(i);
            if (one_thread || with_peer)
                claim(&cores, i);
            assert_int_equal(seats[i].peer != NO_PEER, with_peer && count_bits(usable_cores) > 1);
            if (seats[i].peer != NO_PEER)
                claim(&cores, seats[i].peer);
        }
    }
    assert_int_equal(due, 0);
    return turns;
}

static void turns_do_not_grow_with_the_machine(void **state)
{
    (void)state;
    static const uint32_t turns[] = {1, 2, 4};
    for (uint32_t mode = 0; mode < COUNT_OF(turns); mode++) {
        for (uint32_t i = 0; i < CPUS; i++)
            seats[i] = (struct seat){.core = i % (CPUS / 2), .usable = true, .waiting = true};
        assert_int_equal(assert_fair_turns(CPUS, mode == 1, mode == 2), turns[mode]);
    }
}

static void every_cpu_runs_once_and_undisturbed(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 4; round < 3000; round++) {
        uint32_t count = 1 + random_next(&seed) % CPUS;
        for (uint32_t i = 0; i < count; i++) {
            uint64_t draw = random_next(&seed);
            uint32_t core = i && draw & 1 ? seats[(draw >> 8) % i].core : i;
            seats[i] = (struct seat){.core = core, .usable = draw & 0xe, .waiting = draw & 0x30};
        }
        assert_fair_turns(count, round & 1, round & 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(turns_do_not_grow_with_the_machine),
        cmocka_unit_test(every_cpu_runs_once_and_undisturbed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
