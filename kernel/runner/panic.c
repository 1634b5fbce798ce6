/*
 * Closes the log on a panic. Only the boot CPU can reach the boot volume and the screen, so another CPU that panics
 * leaves its message for the boot CPU, and closes the log itself only if that one is silent.
 */
#include "kernel/console.h"
#include "kernel/runner/worker.h"

#define HANDOVER_US       20000000ULL
#define MAX_NESTED_PANICS 8

static struct {
    bool claimed;
    const struct cpu *closing_cpu;
    uint32_t next_step, nested_panics;
    volatile bool ready;
    uint32_t cpu;
    char message[256];
    bool has_frame;
    struct trap_frame frame;
} crash;

static void log_frame(const struct trap_frame *frame)
{
    static const char *const names[] = {"r15",   "r14", "r13", "r12",    "r11", "r10", "r9",  "r8",
                                        "rdi",   "rsi", "rbp", "rbx",    "rdx", "rcx", "rax", "vector",
                                        "error", "rip", "cs",  "rflags", "rsp", "ss"};
    uint64_t values[COUNT_OF(names)];
    _Static_assert(sizeof(values) == sizeof(*frame), "a name for each register");
    memcpy(values, frame, sizeof(values));
    char line[KTAP_LINE_SIZE];
    struct text text = TEXT_IN(line);
    text_add(&text, "# registers:");
    for (uint32_t i = COUNT_OF(names); i-- > 0;)
        text_add(&text, " %s=0x%lx", names[i], values[i]);
    ktap.write(line);
}

static void log_crash(void)
{
    ktap.panicked = true;
    if (!ktap.planned)
        ktap_plan(&ktap, 1);
    char line[KTAP_LINE_SIZE], id[CASE_ID_SIZE];
    struct text text = TEXT_IN(line), case_id = TEXT_IN(id);
    text_add(&text, "# panic:");
    ktap_pair(&text, "text", crash.message);
    text_add(&text, " cpu=%u", crash.cpu);
    const struct worker *worker = workers_find(crash.cpu);
    if (worker && worker->where.walk) {
        walk_id(worker->where.walk, &case_id);
        ktap_pair(&text, "case", id);
    }
    ktap.write(line);
    if (crash.has_frame)
        log_frame(&crash.frame);
    screen_failure(crash.message);
}

static void reset_pmu(void *worker)
{
    worker_reset_pmu(worker);
}

static void stop_pmu(void)
{
    struct worker *worker = workers_find(this_cpu()->index);
    struct trap_frame fault;
    if (worker && worker->suite)
        trap_guard(reset_pmu, worker, &fault);
}

/* A panic in one of the steps, as from an NMI storm after any IRET, goes on with the next. */
[[noreturn]] static void close_after_panic(void)
{
    static void (*const steps[])(void) = {log_crash, stop_pmu, report_end};
    const struct cpu *closing_cpu = nullptr;
    if (!__atomic_compare_exchange_n(&crash.closing_cpu, &closing_cpu, this_cpu(), false, __ATOMIC_SEQ_CST,
                                     __ATOMIC_SEQ_CST) &&
        (closing_cpu != this_cpu() || ++crash.nested_panics > MAX_NESTED_PANICS))
        halt_for_good();
    while (crash.next_step < COUNT_OF(steps))
        steps[crash.next_step++]();
    machine_end();
}

void heed_panic(void)
{
    if (crash.ready && this_cpu()->index == 0)
        close_after_panic();
    if (crash.ready)
        halt_for_good();
}

void panic(const struct trap_frame *frame, const char *format, ...)
{
    interrupts_off();
    if (!__atomic_exchange_n(&crash.claimed, true, __ATOMIC_SEQ_CST)) {
        struct text text = TEXT_IN(crash.message);
        va_list arguments;
        va_start(arguments, format);
        text_add_list(&text, format, arguments);
        va_end(arguments);
        crash.cpu = this_cpu()->index;
        crash.has_frame = frame;
        if (frame)
            crash.frame = *frame;
        __atomic_store_n(&crash.ready, true, __ATOMIC_SEQ_CST);
    }
    if ((this_cpu()->index != 0 || !crash.ready) && crash.closing_cpu != this_cpu())
        delay_us(HANDOVER_US);
    close_after_panic();
}
