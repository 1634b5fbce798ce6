#include "kernel/workloads/window.h"

/* A page of data, then the stack, with room below it for an interrupt handler. */
#define WINDOW_SIZE (4 * PAGE_SIZE)

/* Sizes of the code before a loop */
#define WRMSR_SIZE     2
#define POP_WRITE_SIZE 3
#define IRETQ_SIZE     2

/* A write on the stack is what its WRMSR takes in RCX, RAX and RDX. */
#define WRITE_WORDS 3

#define USER_SS         0x1b
#define USER_CS         0x23
#define FLAG_INTERRUPTS BIT(9)
#define CR4_OSXSAVE     BIT(18)
#define XCR0_AVX        BIT(2)

/* The code has one starting and one stopping WRMSR at least. This MSR, which nothing uses, stands in for none. */
#define MSR_SYSENTER_ESP 0x175

void window_enter(uint64_t *stack, uint64_t *saved_stack, const void *vectors, bool avx);

bool window_has_avx(void)
{
    uint32_t low = 0, high;
    if (read_cr4() & CR4_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low & XCR0_AVX;
}

static struct window *own_window(struct run *run)
{
    static const char key;
    struct window *window = run_memory(run, &key, sizeof(*window));
    if (!window->pages) {
        window->pages = memory_take(WINDOW_SIZE, PAGE_SIZE);
        window->lower = memory_map(window->pages, WINDOW_SIZE, MAP_USER);
        window->upper = memory_map(window->pages, WINDOW_SIZE, MAP_USER | MAP_UPPER_HALF);
    }
    return window;
}

struct window *window_open(struct run *run, const struct workload *workload, uint64_t turns, uint32_t flags)
{
    struct window *window = own_window(run);
    struct scene *scene = &window->scene;
    uint8_t *mapped = flags & WINDOW_UPPER_HALF ? window->upper : window->lower;
    uint64_t data_offset = 8 * (random_next(&run->random) % (PAGE_SIZE / 8 - DATA_SLOTS));
    uint64_t stack_offset = WINDOW_SIZE - 64 - 8 * (random_next(&run->random) % 256);

    scene_draw(scene, workload, turns, (uint64_t *)(mapped + data_offset), &run->random);
    scene->code = (uintptr_t)(flags & WINDOW_USER ? workload->user_code : workload->kernel_code);
    scene->initial.gpr[RSI] = (uintptr_t)(mapped + data_offset);
    scene->initial.gpr[RSP] = (uintptr_t)(mapped + stack_offset);
    scene->initial.flags |= flags & WINDOW_INTERRUPTS ? FLAG_INTERRUPTS : 0;
    window->stack = (uint64_t *)(mapped + stack_offset);
    window->data_physical = (uintptr_t)window->pages + data_offset;
    window->flags = flags;
    window->avx = flags & WINDOW_AVX;
    memset(window->start, 0, sizeof(window->start));
    memset(window->stop, 0, sizeof(window->stop));
    return window;
}

static struct window_write or_idle(struct window_write write)
{
    return write.index ? write : (struct window_write){MSR_SYSENTER_ESP, 0};
}

static void lay_write(uint64_t *place, struct window_write write)
{
    place[0] = write.index;
    place[1] = (uint32_t)write.value;
    place[2] = write.value >> 32;
}

static void load_write(uint64_t *gpr, struct window_write write)
{
    gpr[RCX] = write.index;
    gpr[RAX] = (uint32_t)write.value;
    gpr[RDX] = write.value >> 32;
}

/* Builds, downwards from the workload's stack pointer, what window_enter() and the code before the loop pop. */
static uint64_t *lay_entry(struct window *window)
{
    struct registers *initial = &window->scene.initial;
    uint64_t *top = window->stack, entry = window->scene.code - WRMSR_SIZE;
    struct window_write first = or_idle(window->start[0]), last = window->start[1].index ? window->start[1] : first;

    if (window->flags & WINDOW_USER) {
        const uint64_t frame[] = {window->scene.code, USER_CS, initial->flags, initial->gpr[RSP], USER_SS};
        top = memcpy(top - COUNT_OF(frame), frame, sizeof(frame));
        entry -= IRETQ_SIZE;
    }
    if (window->start[1].index) {
        lay_write(top -= WRITE_WORDS, last);
        entry -= POP_WRITE_SIZE + WRMSR_SIZE;
    }
    *--top = entry;
    *--top = initial->flags;
    load_write(initial->gpr, last);
    top = memcpy(top - GPR_COUNT, initial->gpr, sizeof(initial->gpr));
    load_write(top, first);
    return top;
}

static void account(const struct window_write writes[2])
{
    for (uint32_t i = 0; i < 2; i++)
        if (writes[i].index)
            msr_written(writes[i].index, writes[i].value);
}

static void lay_exit(struct window *window, const struct window_write stop[2])
{
    lay_write(window->stack, or_idle(stop[0]));
    lay_write(window->stack + WRITE_WORDS, stop[1]);
}

void window_stopped_early(struct window *window)
{
    lay_exit(window, (const struct window_write[2]){0});
}

void window_run(struct window *window)
{
    uint64_t *entry_stack = lay_entry(window);
    lay_exit(window, window->stop);
    account(window->start);
    window->tsc_start = rdtsc();
    window_enter(entry_stack, window->stack + 2 * WRITE_WORDS, window->scene.initial.vectors, window->avx);
    window->tsc_stop = rdtsc();
    if (window->avx)
        __asm__ volatile("vzeroupper");
    account(window->stop);
}
