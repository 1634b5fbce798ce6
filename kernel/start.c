/* Takes the machine, in the same way whether or not the firmware's boot services still run. */
#include "kernel/apic.h"
#include "kernel/chipset.h"
#include "kernel/cpus.h"
#include "kernel/gate.h"
#include "kernel/handover.h"
#include "kernel/memory.h"
#include "kernel/runner/runner.h"
#include "kernel/screen.h"
#include "kernel/serial.h"
#include "kernel/trap.h"
#include "lib/platform/page_table.h"

static void kernel_main(void)
{
    if (handover.log_buffer)
        memory_identity((uintptr_t)handover.log_buffer, LOG_BUFFER_SIZE, PAGE_WRITABLE | PAGE_NO_EXECUTE);
    apic_map();
    chipset_map();
    gate_start();
    if (cpus_need_x2apic())
        apic_enable_x2();
    cpu_settle();
    this_cpu()->online = true;
    apic_calibrate_timer();
    serial_start();
    screen_start();
    cpus_start();
    screen_machine();
    runner_main(&handover.options);
}

void kernel_start(void)
{
    static struct processor boot;
    interrupts_off();
    processor_adopt(&boot);
    trap_start();
    processor_prepare(&boot, memory_start());
    cpus_list(&boot);
    processor_enter(&boot, &firmware_context, kernel_main);
    __builtin_unreachable();
}
