#include "model/vmm/cpuid.h"
#include "model/vmm/vcpu.h"

#define APIC_ID               0x020U
#define APIC_VERSION          0x030U
#define APIC_PPR              0x0a0U
#define APIC_LOGICAL_ID       0x0d0U
#define APIC_REQUESTS         0x200U
#define APIC_COMMAND          0x300U
#define APIC_COMMAND_HIGH     0x310U
#define APIC_LVT_TIMER        0x320U
#define APIC_TIMER_COUNT      0x390U
#define APIC_SELF_IPI         0x3f0U
#define APIC_EXTENDED_FEATURE 0x400U
#define APIC_EXTENDED_CONTROL 0x410U
#define REGISTER_STRIDE       0x10U

#define BASE_BOOT_CPU    BIT(8)
#define BASE_X2APIC      BIT(10)
#define BASE_ENABLED     BIT(11)
#define VERSION_EXTENDED BIT(31)
#define LVT_WRITABLE     0x107ffU

/* The x2APIC registers below the extended space, by their MSR's low bits (SDM volume 3, table "Local APIC Register
 * Address Map Supported by x2APIC"). */
#define X2APIC_READ_WRITE (BIT(0x08) | BIT(0x0f) | BIT(0x28) | BIT(0x30) | BITS(0x38, 0x32) | BIT(0x3e))
#define X2APIC_READABLE   (X2APIC_READ_WRITE | BITS(0x03, 0x02) | BIT(0x0a) | BIT(0x0d) | BITS(0x27, 0x10) | BIT(0x39))
#define X2APIC_WRITABLE   (X2APIC_READ_WRITE | BIT(0x0b) | BIT(0x3f))

/* Fields of a command, and of an LVT entry. */
#define VECTOR            0xffU
#define MODE              0x700U
#define MODE_FIXED        0x000U
#define MODE_NMI          0x400U
#define MODE_INIT         0x500U
#define MODE_STARTUP      0x600U
#define COMMAND_LOGICAL   0x800U
#define COMMAND_ASSERT    0x4000U
#define COMMAND_LEVEL     0x8000U
#define SHORTHAND         0xc0000U
#define SHORTHAND_SELF    0x40000U
#define SHORTHAND_ALL     0x80000U
#define XAPIC_ID_SHIFT    24
#define CPUS_IN_A_CLUSTER 16U

static volatile uint32_t *real(uint32_t offset)
{
    return (volatile uint32_t *)(APIC_PAGE + offset);
}

static bool in_x2apic_mode(const struct vcpu *vcpu)
{
    return vcpu->apic.base_msr & BASE_X2APIC;
}

void apic_init(struct vcpu *vcpu)
{
    vcpu->apic.lvtpc = GUEST_LVT_MASKED;
    for (uint32_t i = 0; i < EXTENDED_LVTS; i++)
        vcpu->apic.extended_lvts[i] = GUEST_LVT_MASKED;
}

void apic_power_up(struct vcpu *vcpu)
{
    vcpu->apic.base_msr =
        APIC_PAGE | BASE_ENABLED | (vcpu->index ? 0 : BASE_BOOT_CPU) | (machine.config->x2apic ? BASE_X2APIC : 0);
    vcpu->apic.extended = has_extended_apic(vcpu->profile);
    apic_init(vcpu);
}

static uint32_t x2apic_logical_id(uint32_t id)
{
    return id / CPUS_IN_A_CLUSTER << 16 | BIT(id % CPUS_IN_A_CLUSTER);
}

static bool is_addressed(const struct vcpu *sender, uint64_t command, uint32_t id)
{
    if (command & SHORTHAND)
        return (command & SHORTHAND) == SHORTHAND_ALL ||
               (id == sender->index) == ((command & SHORTHAND) == SHORTHAND_SELF);
    uint32_t destination = command >> 32, logical = x2apic_logical_id(id);
    if (!in_x2apic_mode(sender))
        destination = destination >> XAPIC_ID_SHIFT == UINT8_MAX ? UINT32_MAX : destination >> XAPIC_ID_SHIFT;
    if (destination == UINT32_MAX)
        return true;
    if (command & COMMAND_LOGICAL)
        return destination >> 16 == logical >> 16 && (uint16_t)(destination & logical);
    return destination == id;
}

static void send_real(uint32_t high, uint32_t low)
{
    *real(APIC_COMMAND_HIGH) = high;
    *real(APIC_COMMAND) = low;
}

/* QEMU resets a CPU at INIT before its host can run, so the first SIPI after it leads to the model's trampoline. */
static void send_to(struct vcpu *target, uint32_t command)
{
    bool deassert = (command & (COMMAND_LEVEL | COMMAND_ASSERT)) == COMMAND_LEVEL;
    if ((command & MODE) == MODE_INIT && !deassert)
        target->apic.awaits_startup = target->events.dormant = true;
    if ((command & MODE) == MODE_STARTUP) {
        if (!target->apic.awaits_startup)
            return;
        target->apic.awaits_startup = target->events.dormant = false;
        target->apic.startup_vector = command & VECTOR;
        command = (command & ~VECTOR) | (uintptr_t)machine.trampoline / PAGE_SIZE;
    }
    send_real(target->index << XAPIC_ID_SHIFT, command & ~(SHORTHAND | COMMAND_LOGICAL));
}

static bool is_lost(struct vcpu *sender, uint64_t command, uint32_t id)
{
    struct faults *faults = &machine.vcpus[id].faults;
    if ((command & MODE) == MODE_STARTUP)
        return !(command & SHORTHAND) && fault_acts(faults, FAULT_DIRECTED_SIPI_LOST);
    if ((command & MODE) != MODE_NMI || id != sender->index)
        return false;
    sender->events.nmi_doubled = fault_acts(faults, FAULT_SELF_NMI_DOUBLED);
    return fault_acts(faults, FAULT_SELF_NMI_LOST);
}

static void send(struct vcpu *vcpu, uint64_t command)
{
    vcpu->apic.command = command;
    /* QEMU knows the logical ids of xAPIC mode. */
    if (!in_x2apic_mode(vcpu) && (command & (SHORTHAND | COMMAND_LOGICAL)) == COMMAND_LOGICAL) {
        send_real(command >> 32, command);
        return;
    }
    for (uint32_t id = 0; id < machine.config->cpu_count; id++)
        if (is_addressed(vcpu, command, id) && !is_lost(vcpu, command, id))
            send_to(&machine.vcpus[id], command);
}

/* The LVT entries that a device can signal. */
static uint32_t *own_lvt(struct apic *apic, uint32_t offset)
{
    uint32_t number = (offset - GUEST_EXTENDED_LVT(0)) / REGISTER_STRIDE;
    if (offset == GUEST_LVTPC)
        return &apic->lvtpc;
    return apic->extended && number < EXTENDED_LVTS ? &apic->extended_lvts[number] : NULL;
}

uint32_t guest_lvt(const struct vcpu *vcpu, uint32_t lvt)
{
    const uint32_t *entry = own_lvt(&machine.vcpus[vcpu->index].apic, lvt);
    return entry ? *entry : GUEST_LVT_MASKED;
}

void apic_signal(struct vcpu *vcpu, uint32_t lvt, uint32_t flags)
{
    uint32_t *entry = own_lvt(&vcpu->apic, lvt);
    if (!entry || (*entry & GUEST_LVT_MASKED && !(flags & RAISE_IGNORES_MASK)))
        return;
    if (flags & RAISE_SETS_MASK)
        *entry |= GUEST_LVT_MASKED;
    if ((*entry & MODE) == MODE_NMI)
        vcpu->events.nmi_pending = true;
    if ((*entry & MODE) == MODE_FIXED) {
        *real(APIC_COMMAND) = SHORTHAND_SELF | (*entry & VECTOR);
        vcpu->events.raised_vector = *entry & VECTOR;
        vcpu->events.hold = vcpu->events.next_poll = 0;
    }
}

bool apic_vector_pending(uint8_t vector)
{
    return *real(APIC_REQUESTS + vector / 32 * REGISTER_STRIDE) & BIT(vector % 32);
}

bool apic_has_interrupt(void)
{
    for (uint32_t index = VECTOR_COUNT / 32; index--;) {
        uint32_t requests = *real(APIC_REQUESTS + index * REGISTER_STRIDE);
        if (requests)
            return (32 * index + 31 - __builtin_clz(requests)) >> 4 > *real(APIC_PPR) >> 4;
    }
    return false;
}

bool apic_timer_armed(void)
{
    return !(*real(APIC_LVT_TIMER) & GUEST_LVT_MASKED) && *real(APIC_TIMER_COUNT);
}

static APART uint32_t read_register(struct vcpu *vcpu, uint32_t offset)
{
    struct apic *apic = &vcpu->apic;
    const uint32_t *lvt = own_lvt(apic, offset);
    if (lvt)
        return *lvt;
    if (offset == APIC_COMMAND || offset == APIC_COMMAND_HIGH)
        return apic->command >> (offset == APIC_COMMAND ? 0 : 32);
    if (apic->extended && offset == APIC_VERSION)
        return *real(offset) | VERSION_EXTENDED;
    if (apic->extended && offset == APIC_EXTENDED_FEATURE)
        return EXTENDED_LVTS << 16;
    if (apic->extended && offset == APIC_EXTENDED_CONTROL)
        return apic->extended_control;
    return *real(offset);
}

static APART void write_register(struct vcpu *vcpu, uint32_t offset, uint32_t value)
{
    struct apic *apic = &vcpu->apic;
    uint32_t *lvt = own_lvt(apic, offset);
    vcpu->events.next_poll = 0;
    if (lvt) {
        uint32_t old_value = *lvt;
        *lvt = value & LVT_WRITABLE;
        if (machine.device->lvt_written)
            machine.device->lvt_written(vcpu->device_state, offset, old_value);
        note_stepping(vcpu);
    } else if (offset == APIC_COMMAND) {
        send(vcpu, (apic->command & BITS(63, 32)) | value);
    } else if (offset == APIC_COMMAND_HIGH) {
        apic->command = (uint64_t)value << 32 | (uint32_t)apic->command;
    } else if (apic->extended && offset == APIC_EXTENDED_CONTROL) {
        apic->extended_control = value;
    } else if (offset != APIC_ID) {
        *real(offset) = value;
    }
}

/* In x2APIC mode nothing answers at the page. */
uint32_t apic_read_page(struct vcpu *vcpu, uint32_t offset)
{
    return in_x2apic_mode(vcpu) ? UINT32_MAX : read_register(vcpu, offset & ~(REGISTER_STRIDE - 1));
}

void apic_write_page(struct vcpu *vcpu, uint32_t offset, uint32_t value)
{
    if (!in_x2apic_mode(vcpu))
        write_register(vcpu, offset & ~(REGISTER_STRIDE - 1), value);
}

static bool has_x2apic_register(struct vcpu *vcpu, uint32_t offset, uint64_t basic_registers)
{
    if (!in_x2apic_mode(vcpu))
        return false;
    if (offset < APIC_EXTENDED_FEATURE)
        return basic_registers & BIT(offset / REGISTER_STRIDE);
    return vcpu->apic.extended && (offset <= APIC_EXTENDED_CONTROL || own_lvt(&vcpu->apic, offset));
}

bool apic_read_msr(struct vcpu *vcpu, uint32_t index, uint64_t *value)
{
    uint32_t offset = (index - MSR_X2APIC_FIRST) * REGISTER_STRIDE;
    if (index == MSR_APIC_BASE)
        *value = vcpu->apic.base_msr;
    else if (!has_x2apic_register(vcpu, offset, X2APIC_READABLE))
        return false;
    else if (offset == APIC_ID)
        *value = vcpu->index;
    else if (offset == APIC_LOGICAL_ID)
        *value = x2apic_logical_id(vcpu->index);
    else
        *value = offset == APIC_COMMAND ? vcpu->apic.command : read_register(vcpu, offset);
    return true;
}

/* The page does not move, and QEMU's APIC stays enabled: it could not be enabled again. */
static bool set_mode(struct vcpu *vcpu, uint64_t value)
{
    const uint64_t x2apic = BASE_ENABLED | BASE_X2APIC;
    uint64_t from = vcpu->apic.base_msr & x2apic, to = value & x2apic;
    if (to == BASE_X2APIC || (to == x2apic && (from == 0 || !has_x2apic(vcpu->profile))) ||
        (from == x2apic && to == BASE_ENABLED))
        return false;
    vcpu->apic.base_msr ^= from ^ to;
    return true;
}

bool apic_write_msr(struct vcpu *vcpu, uint32_t index, uint64_t value)
{
    uint32_t offset = (index - MSR_X2APIC_FIRST) * REGISTER_STRIDE;
    if (index == MSR_APIC_BASE)
        return set_mode(vcpu, value);
    if (!has_x2apic_register(vcpu, offset, X2APIC_WRITABLE) || (offset != APIC_COMMAND && value >> 32))
        return false;
    if (offset == APIC_COMMAND)
        vcpu->apic.command = value;
    if (offset == APIC_SELF_IPI)
        write_register(vcpu, APIC_COMMAND, SHORTHAND_SELF | (value & VECTOR));
    else
        write_register(vcpu, offset, value);
    return true;
}
