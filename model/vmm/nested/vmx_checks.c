/*
 * VMX's capability MSRs, and the checks of a VM entry (SDM volume 3, "VM Entries" and appendix A). Of the checks on
 * guest state, those on segment registers are left out.
 */
#include "model/vmm/nested/vmx.h"

constexpr uint32_t MSR_IA32_FEATURE_CONTROL = 0x3a;
constexpr uint32_t MSR_IA32_VMX_BASIC = 0x480;
constexpr uint64_t CR0_FIXED0 = CR0_PE | CR0_NE | CR0_PG;
constexpr uint32_t MSR_LIST_LIMIT = 512;

/* A capability MSR of controls: those that must be 1 in the low half, and those that may be in the high half. */
#define CONTROLS(required, optional) ((required) | ((required) | (optional)) << 32)

/* Physical interrupts and NMIs always exit, and the host is in 64-bit mode. The hex values are reserved bits. */
constexpr uint64_t PIN_CAPABILITY = CONTROLS(0x16 | PIN_INTERRUPT_EXITING | PIN_NMI_EXITING | PIN_VIRTUAL_NMIS, 0);
/* MONITOR and MWAIT raise #UD before their controls apply, since QEMU's CPU lacks them. */
constexpr uint64_t PRIMARY_CAPABILITY =
    CONTROLS(0x04006172ULL, PRIMARY_INTERRUPT_WINDOW | PRIMARY_TSC_OFFSETTING | PRIMARY_HLT | PRIMARY_INVLPG |
                                PRIMARY_MWAIT | PRIMARY_RDPMC | PRIMARY_CR3_LOAD | PRIMARY_CR3_STORE |
                                PRIMARY_CR8_LOAD | PRIMARY_CR8_STORE | PRIMARY_NMI_WINDOW | PRIMARY_MOV_DR |
                                PRIMARY_IO | PRIMARY_MSR_BITMAP | PRIMARY_MONITOR | PRIMARY_SECONDARY);
constexpr uint64_t SECONDARY_CAPABILITY = CONTROLS(0, SECONDARY_EPT | SECONDARY_RDTSCP | SECONDARY_UNRESTRICTED);
constexpr uint64_t EXIT_CAPABILITY =
    CONTROLS(0x36dfb | EXIT_LONG_MODE | EXIT_ACK_INTERRUPT,
             EXIT_SAVE_DEBUG | EXIT_LOAD_PERF | EXIT_SAVE_PAT | EXIT_LOAD_PAT | EXIT_SAVE_EFER | EXIT_LOAD_EFER);
constexpr uint64_t ENTRY_CAPABILITY =
    CONTROLS(0x11fbULL, ENTRY_LOAD_DEBUG | ENTRY_LONG_MODE | ENTRY_LOAD_PERF | ENTRY_LOAD_PAT | ENTRY_LOAD_EFER);

bool vmx_read_capability(uint32_t index, uint64_t *value)
{
    static const uint64_t capabilities[] = {
        /* IA32_VMX_BASIC: write-back regions of one page, and the TRUE controls */
        VMCS_REVISION | (uint64_t)PAGE_SIZE << 32 | (uint64_t)MEMORY_WB << 50 | BIT(55),
        PIN_CAPABILITY,
        PRIMARY_CAPABILITY | PRIMARY_CR3_LOAD | PRIMARY_CR3_STORE,
        EXIT_CAPABILITY | EXIT_SAVE_DEBUG,
        ENTRY_CAPABILITY | ENTRY_LOAD_DEBUG,
        BIT(5), /* IA32_VMX_MISC: a VM exit saves EFER.LMA; no activity states and no CR3 targets */
        CR0_FIXED0,
        UINT32_MAX,
        CR4_VMXE,
        CR4_VMXE | CR4_OFFERED,
        0x2a, /* IA32_VMX_VMCS_ENUM */
        SECONDARY_CAPABILITY,
        /* IA32_VMX_EPT_VPID_CAP: 4 levels, write-back, 2 MiB and 1 GiB pages, A/D flags, both kinds of INVEPT */
        BIT(6) | BIT(14) | BITS(17, 16) | BITS(21, 20) | BITS(26, 25),
        PIN_CAPABILITY,
        PRIMARY_CAPABILITY,
        EXIT_CAPABILITY,
        ENTRY_CAPABILITY,
    };
    if (index == MSR_IA32_FEATURE_CONTROL)
        *value = BIT(0) | BIT(2); /* locked, with VMX enabled outside SMX */
    else if (index - MSR_IA32_VMX_BASIC < COUNT_OF(capabilities))
        *value = capabilities[index - MSR_IA32_VMX_BASIC];
    else
        return false;
    return true;
}

bool vmx_has_field(uint64_t encoding)
{
    /* The indexes that exist, by width (16-bit, 64-bit, 32-bit, natural) and type (control, read-only, guest, host) */
    static const uint32_t indexes[4][4] = {
        {0, 0, BITS(7, 0), BITS(6, 0)},
        {BITS(6, 0) | BIT(8) | BIT(13), BIT(0), BITS(8, 0), BITS(2, 0)},
        {BITS(13, 0) | BIT(15), BITS(7, 0), BITS(21, 0), BIT(0)},
        {BITS(3, 0), BITS(5, 0), BITS(19, 0), BITS(11, 0)},
    };
    uint32_t width = bits_of(encoding, 14, 13);
    /* Bit 0 selects the high half of a 64-bit field. */
    uint64_t defined_bits = BITS(14, 13) | BITS(11, 10) | BITS(5, 1) | (width == 1);
    return !(encoding & ~defined_bits) && indexes[width][bits_of(encoding, 11, 10)] & BIT(bits_of(encoding, 5, 1));
}

bool vmx_is_valid_eptp(uint64_t pointer)
{
    const uint64_t four_levels = 3 << 3;
    return pointer < ADDRESS_SPACE && (pointer % PAGE_SIZE & ~EPTP_ACCESSED_DIRTY) == (four_levels | MEMORY_WB);
}

bool vmx_are_valid_control_registers(uint64_t cr0, uint64_t cr4, bool unrestricted)
{
    uint64_t required = unrestricted ? CR0_NE | (cr0 & CR0_PG ? CR0_PE : 0) : CR0_FIXED0;
    return !(required & ~cr0) && cr0 <= UINT32_MAX && (cr4 & ~CR4_OFFERED) == CR4_VMXE;
}

static bool obeys_capability(uint64_t controls, uint64_t capability)
{
    return !((uint32_t)capability & ~controls) && !(controls & ~(capability >> 32));
}

static bool is_valid_msr_list(uint64_t address, uint64_t count)
{
    const size_t entry_size = sizeof(struct msr_list_entry);
    return !count ||
           (count <= MSR_LIST_LIMIT && !(address % entry_size) && address <= ADDRESS_SPACE - count * entry_size);
}

static bool is_valid_injection(const struct vcpu *vcpu)
{
    uint32_t info = VMCS(vcpu, ENTRY_INTERRUPTION_INFO), type = info & INJECT_TYPE, vector = info & INJECT_VECTOR;
    if (!(info & INJECT_VALID))
        return true;
    if (info & BITS(30, 12))
        return false;
    if (type == INJECT_EXCEPTION)
        return vector < EXCEPTION_COUNT &&
               !(info & INJECT_ERROR) == !(VMCS(vcpu, GUEST_CR0) & CR0_PE && BIT(vector) & VECTORS_WITH_ERROR);
    if (info & INJECT_ERROR)
        return false;
    if (type >= INJECT_SOFTWARE)
        return type <= INJECT_SOFTWARE_EXCEPTION && VMCS(vcpu, ENTRY_INSTRUCTION_LENGTH) - 1 < INSTRUCTION_LIMIT;
    return type == INJECT_INTERRUPT || (type == INJECT_NMI && vector == VECTOR_NMI);
}

static bool are_valid_controls(const struct vcpu *vcpu)
{
    uint64_t primary = VMCS(vcpu, PRIMARY_CONTROLS), secondary = get_secondary_controls(vcpu);
    return obeys_capability(VMCS(vcpu, PIN_CONTROLS), PIN_CAPABILITY) &&
           obeys_capability(primary, PRIMARY_CAPABILITY) && obeys_capability(secondary, SECONDARY_CAPABILITY) &&
           obeys_capability(VMCS(vcpu, EXIT_CONTROLS), EXIT_CAPABILITY) &&
           obeys_capability(VMCS(vcpu, ENTRY_CONTROLS), ENTRY_CAPABILITY) && !VMCS(vcpu, CR3_TARGET_COUNT) &&
           (!(primary & PRIMARY_MSR_BITMAP) || is_page_address(VMCS(vcpu, MSR_BITMAP))) &&
           (secondary & SECONDARY_EPT ? vmx_is_valid_eptp(VMCS(vcpu, EPT_POINTER))
                                      : !(secondary & SECONDARY_UNRESTRICTED)) &&
           is_valid_msr_list(VMCS(vcpu, EXIT_MSR_STORE_ADDRESS), VMCS(vcpu, EXIT_MSR_STORE_COUNT)) &&
           is_valid_msr_list(VMCS(vcpu, EXIT_MSR_LOAD_ADDRESS), VMCS(vcpu, EXIT_MSR_LOAD_COUNT)) &&
           is_valid_msr_list(VMCS(vcpu, ENTRY_MSR_LOAD_ADDRESS), VMCS(vcpu, ENTRY_MSR_LOAD_COUNT)) &&
           is_valid_injection(vcpu);
}

static bool is_valid_efer(uint64_t efer, bool long_mode, bool paging)
{
    return !(efer & ~EFER_OFFERED) && !(efer & EFER_LMA) == !long_mode && (!paging || !(efer & EFER_LME) == !long_mode);
}

static bool is_valid_host_state(const struct vcpu *vcpu)
{
    for (uint32_t field = HOST_SELECTORS; field <= HOST_TR_SELECTOR; field += 2)
        if (VMCS(vcpu, field) & BITS(2, 0))
            return false;
    for (uint32_t field = HOST_FS_BASE; field <= HOST_RIP; field += 2)
        if (field != HOST_RSP && !is_canonical(VMCS(vcpu, field)))
            return false;
    return vmx_are_valid_control_registers(VMCS(vcpu, HOST_CR0), VMCS(vcpu, HOST_CR4), false) &&
           VMCS(vcpu, HOST_CR4) & CR4_PAE && VMCS(vcpu, HOST_CR3) < ADDRESS_SPACE &&
           VMCS(vcpu, HOST_SELECTORS + 2 * SEGMENT_CS) && VMCS(vcpu, HOST_TR_SELECTOR) && in_long_mode(vcpu) &&
           (!(VMCS(vcpu, EXIT_CONTROLS) & EXIT_LOAD_EFER) || is_valid_efer(VMCS(vcpu, HOST_EFER), true, true));
}

enum vm_instruction_error vmx_check_controls_and_host_state(const struct vcpu *vcpu)
{
    if (!are_valid_controls(vcpu))
        return ERROR_INVALID_CONTROLS;
    return is_valid_host_state(vcpu) ? ERROR_NONE : ERROR_INVALID_HOST_STATE;
}

static bool is_valid_interruptibility(const struct vcpu *vcpu)
{
    const uint64_t shadows = BLOCKED_BY_STI | BLOCKED_BY_MOV_SS;
    uint64_t blocking = VMCS(vcpu, GUEST_INTERRUPTIBILITY);
    uint32_t injection = VMCS(vcpu, ENTRY_INTERRUPTION_INFO) & (INJECT_VALID | INJECT_TYPE);
    bool interrupts_enabled = VMCS(vcpu, GUEST_RFLAGS) & FLAG_IF;
    if (injection == (INJECT_VALID | INJECT_INTERRUPT) && (blocking & shadows || !interrupts_enabled))
        return false;
    if (injection == (INJECT_VALID | INJECT_NMI) && blocking & (BLOCKED_BY_MOV_SS | BLOCKED_BY_NMI))
        return false;
    return !(blocking & ~(shadows | BLOCKED_BY_NMI)) && (blocking & shadows) != shadows &&
           (interrupts_enabled || !(blocking & BLOCKED_BY_STI));
}

bool vmx_is_valid_guest_state(const struct vcpu *vcpu)
{
    const uint64_t reserved_flags = BITS(63, 22) | BIT(15) | BIT(5) | BIT(3);
    uint64_t controls = VMCS(vcpu, ENTRY_CONTROLS), cr0 = VMCS(vcpu, GUEST_CR0), cr4 = VMCS(vcpu, GUEST_CR4);
    uint64_t rflags = VMCS(vcpu, GUEST_RFLAGS);
    bool long_mode = controls & ENTRY_LONG_MODE;
    return vmx_are_valid_control_registers(cr0, cr4, get_secondary_controls(vcpu) & SECONDARY_UNRESTRICTED) &&
           (!long_mode || (cr0 & CR0_PG && cr4 & CR4_PAE)) && VMCS(vcpu, GUEST_CR3) < ADDRESS_SPACE &&
           (!(controls & ENTRY_LOAD_DEBUG) || VMCS(vcpu, GUEST_DR7) <= UINT32_MAX) &&
           (!(controls & ENTRY_LOAD_EFER) || is_valid_efer(VMCS(vcpu, GUEST_EFER), long_mode, cr0 & CR0_PG)) &&
           (rflags & (reserved_flags | FLAG_FIXED)) == FLAG_FIXED &&
           !(rflags & FLAG_VM && (long_mode || !(cr0 & CR0_PE))) && !VMCS(vcpu, GUEST_ACTIVITY_STATE) &&
           VMCS(vcpu, VMCS_LINK_POINTER) == UINT64_MAX && is_valid_interruptibility(vcpu);
}
