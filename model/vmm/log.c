#include "model/vmm/ports.h"
#include "model/vmm/vcpu.h"

#define LOG_PORT   0xe9
#define LINE_LIMIT 256

static bool busy, closed;

static void write_line(const struct text *line, bool last)
{
    while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE))
        __builtin_ia32_pause();
    for (size_t i = 0; i <= line->length && !closed; i++)
        port_write(LOG_PORT, 1, i < line->length ? line->data[i] : '\n');
    closed |= last;
    __atomic_clear(&busy, __ATOMIC_RELEASE);
}

static void log_list(const char *prefix, const char *format, va_list arguments) __attribute__((format(printf, 2, 0)));
static void log_list(const char *prefix, const char *format, va_list arguments)
{
    char buffer[LINE_LIMIT];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "%s", prefix);
    text_add_list(&line, format, arguments);
    write_line(&line, false);
}

void model_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_list("", format, arguments);
    va_end(arguments);
}

void model_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_list("error: ", format, arguments);
    va_end(arguments);
    reset_machine();
}

void model_count_injected(struct vcpu *vcpu)
{
    vcpu->totals.injected++;
}

APART void log_totals(bool last)
{
    struct totals sum = {0};
    for (uint32_t i = 0; machine.vcpus && i < machine.config->cpu_count; i++) {
        const struct totals *part = &machine.vcpus[i].totals;
        sum.exits += part->exits;
        sum.msr_accesses += part->msr_accesses;
        sum.nested_exits += part->nested_exits;
        sum.steps += part->steps;
        sum.injected += part->injected + machine.vcpus[i].faults.injected;
    }
    char buffer[LINE_LIMIT];
    struct text line = TEXT_IN(buffer);
    text_add(&line, "exits=%lu msr_accesses=%lu steps=%lu injected=%lu", sum.exits, sum.msr_accesses, sum.steps,
             sum.injected);
    if (machine.extension)
        text_add(&line, " nested_exits=%lu", sum.nested_exits);
    write_line(&line, last);
}
