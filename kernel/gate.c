/*
 * For a call the firmware gets back its page tables, stack, GDT and IDT. While its boot services run it also gets its
 * interrupts, since its drivers time their waits by them. LINT1 and the PMI stay masked: firmware halts on an NMI.
 * Firmware memory is never reused, so all this still exists after ExitBootServices.
 */
#include "kernel/gate.h"

#include "kernel/apic.h"
#include "kernel/chipset.h"
#include "kernel/handover.h"
#include "kernel/trap.h"

#define SENDERS_WAIT_US 5000000
#define IPI_FLIGHT_US   20

struct context firmware_context;

static const uint32_t lent_registers[] = {APIC_SPURIOUS, APIC_LINT0, APIC_TIMER_DIVIDE, APIC_LVT_TIMER,
                                          APIC_TIMER_INITIAL};
static uint32_t firmware_values[COUNT_OF(lent_registers)];
static void (*pending_work)(void);
static bool in_firmware;
static uint32_t senders;

void gate_start(void)
{
    for (size_t i = 0; i < COUNT_OF(lent_registers); i++)
        firmware_values[i] = apic_read_in_firmware_mode(lent_registers[i]);
    chipset_mask();
}

bool gate_send(const struct cpu *cpu, uint32_t command)
{
    __atomic_add_fetch(&senders, 1, __ATOMIC_SEQ_CST);
    bool safe = cpu->index != 0 || !__atomic_load_n(&in_firmware, __ATOMIC_SEQ_CST);
    if (safe)
        apic_send(cpu->apic_id, command);
    __atomic_sub_fetch(&senders, 1, __ATOMIC_SEQ_CST);
    return safe;
}

static void run_with_interrupts(void)
{
    apic_restore_firmware_mode();
    for (size_t i = 0; i < COUNT_OF(lent_registers); i++)
        apic_write_in_firmware_mode(lent_registers[i], firmware_values[i]);
    chipset_restore();
    set_priority(0);
    interrupts_on();
    pending_work();
    interrupts_off();
    gate_start();
    apic_attach();
    apic_start();
}

/* The firmware has no handler for the kernel's vectors, so none may be pending or on its way. */
static void drain_interrupts(void)
{
    for (uint64_t start = time_us(); __atomic_load_n(&senders, __ATOMIC_SEQ_CST);)
        if (time_us() - start > SENDERS_WAIT_US)
            break;
    apic_write(APIC_TIMER_INITIAL, 0);
    delay_us(IPI_FLIGHT_US);
    take_pending_interrupts();
}

void firmware_call(void (*work)(void))
{
    static struct context kernel_context;
    struct processor *self = this_processor();
    uint32_t lvtpc = apic_read(APIC_LVTPC);
    apic_write(APIC_LVTPC, lvtpc | LVT_MASKED);
    __atomic_store_n(&in_firmware, true, __ATOMIC_SEQ_CST);
    drain_interrupts();

    pending_work = work;
    context_call(&kernel_context, &firmware_context, handover.log_buffer ? run_with_interrupts : work);

    processor_adopt(self);
    __atomic_store_n(&in_firmware, false, __ATOMIC_SEQ_CST);
    apic_write(APIC_LVTPC, lvtpc);
}
