#include "kernel/apic.h"

#include "kernel/memory.h"
#include "kernel/trap.h"

#define MSR_APIC_BASE    0x1b
#define BASE_X2APIC      BIT(10)
#define BASE_ENABLED     BIT(11)
#define BASE_ADDRESS     BITS(51, 12)
#define MSR_X2APIC(name) (0x800 + (name) / 16)

#define APIC_ID            0x20
#define APIC_VERSION       0x30
#define VERSION_EXTENDED   BIT(31)
#define SPURIOUS_ENABLED   0x100
#define APIC_COMMAND       0x300
#define COMMAND_BUSY       BIT(12)
#define APIC_DESTINATION   0x310
#define APIC_LINT1         0x360
#define APIC_TIMER_CURRENT 0x390
#define DIVIDE_BY_16       3

#define AMD_EXTENDED_FEATURE 0x400
#define AMD_EXTENDED_LVT(n)  (0x500 + 0x10 * (n))
#define LVT_DELIVERY_MODE    0x700U
#define CPUID_1_ECX_X2APIC   BIT(21)

#define MSR_AMD_INTERRUPT_PENDING 0xc0010055
#define C1E_ON_HALT               BITS(28, 27)

#define SEND_WAIT_US   100000
#define CALIBRATION_US 1000

static bool x2apic, firmware_x2apic, halt_stops_timer;
static volatile uint32_t *registers;
static uint32_t timer_ticks_per_ms;

static uint32_t read_register(bool is_x2apic, uint32_t offset)
{
    return is_x2apic ? (uint32_t)rdmsr(MSR_X2APIC(offset)) : registers[offset / 4];
}

static void write_register(bool is_x2apic, uint32_t offset, uint32_t value)
{
    if (is_x2apic)
        wrmsr(MSR_X2APIC(offset), value);
    else
        registers[offset / 4] = value;
}

uint32_t apic_read(uint32_t offset)
{
    return read_register(x2apic, offset);
}

void apic_write(uint32_t offset, uint32_t value)
{
    write_register(x2apic, offset, value);
}

uint32_t apic_read_in_firmware_mode(uint32_t offset)
{
    return read_register(firmware_x2apic, offset);
}

void apic_write_in_firmware_mode(uint32_t offset, uint32_t value)
{
    write_register(firmware_x2apic, offset, value);
}

void apic_probe(void)
{
    uint64_t base = rdmsr(MSR_APIC_BASE);
    x2apic = firmware_x2apic = base & BASE_X2APIC;
    registers = (volatile uint32_t *)(base & BASE_ADDRESS);
}

void apic_map(void)
{
    if (!x2apic)
        memory_device((uintptr_t)registers, PAGE_SIZE);
}

void apic_enable_x2(void)
{
    x2apic |= !!(cpuid(1, 0).ecx & CPUID_1_ECX_X2APIC);
    apic_attach();
}

/* The only transition from x2APIC to xAPIC mode is through the disabled state (SDM vol 3A, "x2APIC State Transitions").
 */
void apic_restore_firmware_mode(void)
{
    if (x2apic == firmware_x2apic)
        return;
    const uint64_t disabled = rdmsr(MSR_APIC_BASE) & ~(BASE_ENABLED | BASE_X2APIC);
    wrmsr(MSR_APIC_BASE, disabled);
    wrmsr(MSR_APIC_BASE, disabled | BASE_ENABLED);
}

bool apic_is_x2(void)
{
    return x2apic;
}

uint32_t apic_attach(void)
{
    uint64_t base = rdmsr(MSR_APIC_BASE);
    if (!(base & BASE_ENABLED))
        wrmsr(MSR_APIC_BASE, base | BASE_ENABLED);
    if (x2apic && !(base & BASE_X2APIC))
        wrmsr(MSR_APIC_BASE, base | BASE_ENABLED | BASE_X2APIC);
    return x2apic ? apic_read(APIC_ID) : apic_read(APIC_ID) >> 24;
}

void apic_start(void)
{
    set_priority(VECTOR_WAKE >> 4);
    apic_write(APIC_SPURIOUS, SPURIOUS_ENABLED | VECTOR_SPURIOUS);
    apic_write(APIC_LINT0, apic_read(APIC_LINT0) | LVT_MASKED);
    apic_write(APIC_LINT1, apic_read(APIC_LINT1) | LVT_MASKED);
    apic_write(APIC_TIMER_INITIAL, 0);
    apic_write(APIC_TIMER_DIVIDE, DIVIDE_BY_16);
    apic_write(APIC_LVT_TIMER, VECTOR_WAKE);
}

void apic_mask_pmu_interrupts(void)
{
    apic_write(APIC_LVTPC, apic_read(APIC_LVTPC) | LVT_MASKED);
    if (!(apic_read(APIC_VERSION) & VERSION_EXTENDED))
        return;
    for (uint32_t index = bits_of(apic_read(AMD_EXTENDED_FEATURE), 23, 16); index-- > 0;) {
        const uint32_t entry = apic_read(AMD_EXTENDED_LVT(index));
        if ((entry & LVT_DELIVERY_MODE) == LVT_NMI || (uint8_t)entry == VECTOR_PMI)
            apic_write(AMD_EXTENDED_LVT(index), entry | LVT_MASKED);
    }
}

void apic_send(uint32_t apic_id, uint32_t command)
{
    /* A write to an x2APIC register does not wait for earlier stores. */
    __asm__ volatile("mfence; lfence" : : : "memory");
    if (x2apic) {
        wrmsr(MSR_X2APIC(APIC_COMMAND), (uint64_t)apic_id << 32 | command);
        return;
    }
    for (uint64_t start = time_us(); apic_read(APIC_COMMAND) & COMMAND_BUSY && time_us() - start < SEND_WAIT_US;)
        __builtin_ia32_pause();
    apic_write(APIC_DESTINATION, apic_id << 24);
    apic_write(APIC_COMMAND, command);
}

void apic_send_nmi(uint32_t apic_id)
{
    apic_send(apic_id, IPI_NMI);
}

void apic_calibrate_timer(void)
{
    /* AMD's erratum 400, families 0xf and 0x10: with C1E on, the timer stops once all cores halt. */
    uint64_t pending;
    halt_stops_timer = rdmsr_safe(MSR_AMD_INTERRUPT_PENDING, &pending) && pending & C1E_ON_HALT;

    uint64_t start = time_us();
    apic_write(APIC_TIMER_INITIAL, UINT32_MAX);
    delay_us(CALIBRATION_US);
    uint64_t ticks = UINT32_MAX - apic_read(APIC_TIMER_CURRENT);
    timer_ticks_per_ms = (uint32_t)(ticks * 1000 / (time_us() - start)) + 1;
    apic_write(APIC_TIMER_INITIAL, 0);
}

void apic_nap(void)
{
    if (halt_stops_timer) {
        delay_us(1000);
        return;
    }
    apic_write(APIC_TIMER_INITIAL, timer_ticks_per_ms);
    halt_until_woken();
    apic_write(APIC_TIMER_INITIAL, 0);
}
