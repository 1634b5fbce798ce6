/*
 * The kernel reaches CPL 3 and comes back, as the tests of privilege filters need. A few instructions record CS on both
 * sides. A second case runs a privileged instruction there, since a CS value alone would not prove the privilege.
 */
#include "kernel/suite.h"

#define PRIVILEGE   3U
#define OPCODE_CLTS 0x060f /* privileged whatever IOPL is, and harmless if it runs */

void selftest_enter_user(uint64_t *stack_top, bool privileged);

struct trip {
    uint64_t *top;
    const uint64_t *privileged;
};

static void travel(void *argument)
{
    const struct trip *trip = argument;
    selftest_enter_user(trip->top, *trip->privileged);
}

static uint64_t *user_stack(struct run *run)
{
    static const char key;
    uint64_t **top = run_memory(run, &key, sizeof(*top));
    if (!*top)
        *top = (uint64_t *)((char *)memory_map(memory_take(PAGE_SIZE, PAGE_SIZE), PAGE_SIZE, MAP_USER) + PAGE_SIZE);
    return *top;
}

static void attempt(struct run *run, void *privileged)
{
    struct verdict *verdict = &run->verdict;
    struct trip trip = {user_stack(run), privileged};
    struct trap_frame fault;
    trip.top[-1] = 0;
    trip.top[-2] = PRIVILEGE;
    bool finished = trap_guard(travel, &trip, &fault);
    check_equal(verdict, SELF_USER, "finished", !*trip.privileged, finished);
    check_equal(verdict, SELF_USER, "cpl", PRIVILEGE, trip.top[-1] & PRIVILEGE);
    if (finished)
        check_equal(verdict, SELF_USER, "cpl_after", 0, trip.top[-2] & PRIVILEGE);
    else
        check_equal(verdict, SELF_USER, "opcode", OPCODE_CLTS, *(const uint16_t *)fault.rip);
}

static void run_user(struct run *run)
{
    static const char *const names[] = {"return", "fault"};
    struct grid grid = {0};
    run_grid(run, &grid, attempt, (void *)grid_names(&grid, NULL, names, low_bits(COUNT_OF(names))));
}

SUITE(selftest_user) = {.name = "selftest.user", .summary = "The kernel runs code at CPL 3", .run = run_user};
