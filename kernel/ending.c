/* The end of a run. Only the boot CPU may call the firmware, so any other asks it to, by an NMI. */
#include "kernel/ending.h"

#include "kernel/apic.h"
#include "kernel/console.h"
#include "kernel/cpus.h"
#include "kernel/gate.h"
#include "kernel/handover.h"
#include "kernel/log.h"
#include "kernel/memory.h"
#include "kernel/port.h"

#define KEYBOARD_COMMAND 0x64
#define KEYBOARD_RESET   0xfe
#define RESET_CONTROL    0xcf9
#define RESET_HARD       0x02
#define RESET_NOW        0x04

#define LAST_LINE_US 50000 /* for a BMC to pass it on */
#define RESET_US     500000

static volatile bool asked, ending;

static void reset_by_firmware(void)
{
    handover.reset(handover.options.ending);
}

/* No one way works on every board. This is the order that Linux tries. */
static void reboot(void)
{
    const struct fadt *fadt = &handover.fadt;
    if (fadt->reset_address && fadt->reset_in_memory)
        *(volatile uint8_t *)memory_device(fadt->reset_address, 1) = fadt->reset_value;
    else if (fadt->reset_address)
        port_write((uint16_t)fadt->reset_address, fadt->reset_value);
    cpu_sleep(RESET_US);
    port_write(KEYBOARD_COMMAND, KEYBOARD_RESET);
    cpu_sleep(RESET_US);
    firmware_call(reset_by_firmware);
    port_write(RESET_CONTROL, RESET_HARD);
    cpu_sleep(RESET_US);
    port_write(RESET_CONTROL, RESET_HARD | RESET_NOW);
}

void ending_if_asked(void)
{
    if (asked && !ending && this_cpu()->index == 0)
        machine_end();
}

void machine_end(void)
{
    if (this_cpu()->index != 0) {
        asked = true;
        while (!ending && !gate_send(cpu_at(0), IPI_NMI))
            cpu_doze();
        halt_for_good();
    }
    /* The IRET that ends a sleep lets an NMI storm in, whose panic leads here again. */
    const bool is_first_call = !ending;
    ending = true;
    log_close();
    if (handover.options.ending != END_HALT && is_first_call)
        cpu_sleep(LAST_LINE_US);
    if (handover.options.ending == END_POWEROFF)
        firmware_call(reset_by_firmware);
    if (handover.options.ending == END_REBOOT)
        reboot();
    halt_for_good();
}
