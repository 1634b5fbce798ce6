#include "kernel/chipset.h"

#include "kernel/handover.h"
#include "kernel/memory.h"
#include "kernel/port.h"

#define IO_APIC_SIZE    0x20
#define IO_APIC_SELECT  0
#define IO_APIC_WINDOW  4
#define IO_APIC_VERSION 1
#define IO_APIC_PINS    120 /* the most that an 8-bit selector reaches */
#define REDIRECTION(n)  (0x10 + 2 * (n))
#define OTHER_DELIVERY  0x600 /* clear for fixed and lowest-priority delivery */

static const uint16_t pic_mask_ports[] = {0x21, 0xa1};
static uint8_t pic_masks[COUNT_OF(pic_mask_ports)];
static bool masked_here[IO_APIC_LIMIT][IO_APIC_PINS];

static volatile uint32_t *io_apic_register(uint32_t unit, uint32_t index)
{
    volatile uint32_t *base = (volatile uint32_t *)(uintptr_t)handover.madt.io_apics[unit];
    base[IO_APIC_SELECT] = index;
    return &base[IO_APIC_WINDOW];
}

void chipset_map(void)
{
    for (uint32_t unit = 0; unit < handover.madt.io_apic_count; unit++)
        memory_device(handover.madt.io_apics[unit], IO_APIC_SIZE);
}

static void mask_io_apic(uint32_t unit)
{
    uint64_t last = bits_of(*io_apic_register(unit, IO_APIC_VERSION), 23, 16);
    for (uint32_t pin = 0; pin <= last && pin < IO_APIC_PINS; pin++) {
        volatile uint32_t *entry = io_apic_register(unit, REDIRECTION(pin));
        masked_here[unit][pin] = !(*entry & (LVT_MASKED | OTHER_DELIVERY));
        if (masked_here[unit][pin])
            *entry |= LVT_MASKED;
    }
}

void chipset_mask(void)
{
    for (size_t i = 0; i < COUNT_OF(pic_mask_ports) && handover.madt.has_pics; i++) {
        pic_masks[i] = port_read(pic_mask_ports[i]);
        port_write(pic_mask_ports[i], UINT8_MAX);
    }
    for (uint32_t unit = 0; unit < handover.madt.io_apic_count; unit++)
        mask_io_apic(unit);
}

void chipset_restore(void)
{
    for (size_t i = 0; i < COUNT_OF(pic_mask_ports) && handover.madt.has_pics; i++)
        port_write(pic_mask_ports[i], pic_masks[i]);
    for (uint32_t unit = 0; unit < handover.madt.io_apic_count; unit++)
        for (uint32_t pin = 0; pin < IO_APIC_PINS; pin++)
            if (masked_here[unit][pin])
                *io_apic_register(unit, REDIRECTION(pin)) &= ~LVT_MASKED;
}
