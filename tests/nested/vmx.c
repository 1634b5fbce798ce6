#include "model/vmm/nested/vmcs.h"
#include "model/vmm/svm.h"
#include "tests/nested/nested.h"

constexpr uint32_t MSR_IA32_VMX_TRUE_PINBASED_CTLS = 0x48d;
constexpr uint32_t MSR_IA32_PMC0 = 0xc1;
constexpr uint32_t MSR_IA32_PERFEVTSEL0 = 0x186;
constexpr uint32_t MSR_IA32_PERF_GLOBAL_CTRL = 0x38f;
constexpr uint32_t MSR_IA32_PEBS_ENABLE = 0x3f1;
constexpr uint32_t MSR_IA32_DS_AREA = 0x600;
constexpr uint64_t EPT_ALL_RIGHTS = 7;
constexpr uint64_t EPT_ACCESSED_AND_DIRTY = BITS(9, 8);

alignas(PAGE_SIZE) static uint32_t vmxon_region[PAGE_SIZE / 4], vmcs[PAGE_SIZE / 4];
static uint64_t guest_rax;

#define RUN_WITH_ADDRESS(instruction, address)                                                                         \
    ({                                                                                                                 \
        uint64_t flags_;                                                                                               \
        __asm__ volatile(instruction " %1; pushfq; pop %0"                                                             \
                         : "=r"(flags_)                                                                                \
                         : "m"((uint64_t){(uintptr_t)(address)})                                                       \
                         : "memory");                                                                                  \
        flags_ &(FLAG_CF | FLAG_ZF);                                                                                   \
    })

static uint64_t read_field(uint64_t field)
{
    uint64_t value = 0;
    __asm__ volatile("vmread %1, %0" : "+r"(value) : "r"(field));
    return value;
}

static void write_field(uint64_t field, uint64_t value)
{
    __asm__ volatile("vmwrite %1, %0" : : "r"(field), "r"(value) : "memory");
}

static void invalidate_ept(void)
{
    __asm__ volatile("invept %0, %1" : : "m"((unsigned __int128){0}), "r"(2UL) : "memory");
}

static void write_controls(void)
{
    const uint64_t controls[][2] = {
        {PIN_CONTROLS, 0},
        {PRIMARY_CONTROLS, PRIMARY_SECONDARY},
        {EXIT_CONTROLS, EXIT_LOAD_PERF},
        {ENTRY_CONTROLS, ENTRY_LONG_MODE | ENTRY_LOAD_PERF},
    };
    for (uint32_t i = 0; i < COUNT_OF(controls); i++)
        write_field(controls[i][0], controls[i][1] | (uint32_t)host_read_msr(MSR_IA32_VMX_TRUE_PINBASED_CTLS + i));
    write_field(SECONDARY_CONTROLS, SECONDARY_EPT);
    write_field(EPT_POINTER, build_second_stage(EPT_ALL_RIGHTS) | EPTP_ACCESSED_DIRTY | 0x1e);
}

/* L2 shares L1's page tables, GDT and IDT. */
static void write_state(void)
{
    struct table_register gdtr, idtr;
    __asm__("sgdt %0; sidt %1" : "=m"(gdtr), "=m"(idtr));
    const uint64_t fields[][2] = {
        {HOST_CR0, READ_REGISTER(cr0)},
        {HOST_CR3, READ_REGISTER(cr3)},
        {HOST_CR4, READ_REGISTER(cr4)},
        {HOST_SELECTORS + 2 * SEGMENT_CS, 8},
        {HOST_TR_SELECTOR, TSS_SELECTOR},
        {HOST_GDTR_BASE, gdtr.base},
        {HOST_IDTR_BASE, idtr.base},
        {GUEST_CR0, READ_REGISTER(cr0)},
        {GUEST_CR3, READ_REGISTER(cr3)},
        {GUEST_CR4, READ_REGISTER(cr4)},
        {GUEST_SELECTORS + 2 * SEGMENT_CS, 8},
        {GUEST_ACCESS_RIGHTS + 2 * SEGMENT_CS, 0xa09b},
        {GUEST_ACCESS_RIGHTS + 2 * SEGMENT_TR, 0x8b},
        {GUEST_GDTR_BASE, gdtr.base},
        {GUEST_GDTR_LIMIT, gdtr.limit},
        {GUEST_IDTR_BASE, idtr.base},
        {GUEST_IDTR_LIMIT, idtr.limit},
        {GUEST_RFLAGS, FLAG_FIXED},
        {VMCS_LINK_POINTER, UINT64_MAX},
    };
    for (uint32_t i = 0; i < COUNT_OF(fields); i++)
        write_field(fields[i][0], fields[i][1]);
}

/* Returns the exit reason, or the VM-instruction error times 256. */
static uint64_t enter_guest(bool resume)
{
    return enter_vmx_guest(resume, &guest_rax) ? read_field(VM_INSTRUCTION_ERROR) << 8 : read_field(EXIT_REASON);
}

static uint64_t run_guest_at(const char *code)
{
    write_field(GUEST_RIP, (uintptr_t)code);
    write_field(GUEST_RSP, (uintptr_t)test_page + PAGE_SIZE);
    return enter_guest(true);
}

static uint64_t launch_with_field(uint64_t field, uint64_t value)
{
    uint64_t valid = read_field(field);
    write_field(field, value);
    uint64_t result = enter_guest(false);
    write_field(field, valid);
    return result;
}

static void test_instruction_errors(void)
{
    __asm__ volatile("vmxoff");
    expect_equal("VMXOFF outside VMX operation raises #UD", VECTOR_UD, last_exception);
    WRITE_REGISTER(cr4, READ_REGISTER(cr4) | CR4_VMXE);
    WRITE_REGISTER(cr0, READ_REGISTER(cr0) | CR0_NE);
    expect_equal("VMXON with a wrong revision", FLAG_CF, RUN_WITH_ADDRESS("vmxon", vmxon_region));
    vmxon_region[0] = vmcs[0] = VMCS_REVISION;
    expect_equal("VMXON", 0, RUN_WITH_ADDRESS("vmxon", vmxon_region));
    expect_equal("VMLAUNCH without a VMCS", FLAG_CF, enter_vmx_guest(false, &guest_rax) & (FLAG_CF | FLAG_ZF));
    expect_equal("VMPTRLD", 0, RUN_WITH_ADDRESS("vmptrld", vmcs));
    expect_equal("VMPTRLD of the VMXON region", FLAG_ZF, RUN_WITH_ADDRESS("vmptrld", vmxon_region));
    expect_equal("its error", ERROR_VMPTRLD_VMXON_POINTER, read_field(VM_INSTRUCTION_ERROR));
    write_field(0x0002, 0);
    expect_equal("VMWRITE to an absent field", ERROR_UNSUPPORTED_FIELD, read_field(VM_INSTRUCTION_ERROR));
    write_field(EXIT_REASON, 0);
    expect_equal("VMWRITE to a read-only field", ERROR_READ_ONLY_FIELD, read_field(VM_INSTRUCTION_ERROR));
    write_field(TSC_OFFSET, 5);
    write_field(TSC_OFFSET + 1, 7);
    expect_equal("VMWRITE to a high half", 0x700000005, read_field(TSC_OFFSET));
}

static void test_entry_checks(void)
{
    alignas(16) static const struct msr_list_entry reserved_bit = {MSR_IA32_PERF_GLOBAL_CTRL, 0, BIT(63)};
    write_field(GUEST_RIP, (uintptr_t)guest_cpuid);
    write_field(ENTRY_MSR_LOAD_ADDRESS, (uintptr_t)&reserved_bit);
    expect_equal("VMRESUME before VMLAUNCH", ERROR_VMRESUME_NOT_LAUNCHED << 8, enter_guest(true));
    expect_equal("invalid controls", ERROR_INVALID_CONTROLS << 8, launch_with_field(PIN_CONTROLS, 0));
    expect_equal("invalid host state", ERROR_INVALID_HOST_STATE << 8, launch_with_field(HOST_TR_SELECTOR, 0));
    expect_equal("invalid guest state", REASON_INVALID_GUEST_STATE, launch_with_field(GUEST_RFLAGS, 0));
    expect_equal("an MSR that does not load", REASON_MSR_LOADING, launch_with_field(ENTRY_MSR_LOAD_COUNT, 1));
    expect_equal("VMLAUNCH", REASON_CPUID, enter_guest(false));
    expect_equal("a second VMLAUNCH", ERROR_VMLAUNCH_NOT_CLEAR << 8, enter_guest(false));
}

static void test_instruction_exits(void)
{
    write_field(CR0_GUEST_HOST_MASK, CR0_TS);
    expect_equal("LMSW that sets a masked bit exits", REASON_CR_ACCESS, run_guest_at(guest_lmsw));
    expect_equal("its qualification", 0xb0030, read_field(EXIT_QUALIFICATION));
    write_field(CR0_READ_SHADOW, CR0_TS);
    expect_equal("LMSW that agrees with the shadow", REASON_CPUID, run_guest_at(guest_lmsw));
    run_guest_at(guest_smsw);
    expect_equal("SMSW reads the shadow", READ_REGISTER(cr0) | CR0_TS, guest_rax);
    expect_equal("XSETBV exits", REASON_XSETBV, run_guest_at(guest_xsetbv));
    expect_equal("XGETBV before it has run", 1, guest_rax);
}

static void test_vectoring(void)
{
    map_test_page(false);
    invalidate_ept();
    expect_equal("INT n on an unmapped stack", REASON_EPT_VIOLATION, run_guest_at(guest_int));
    expect_equal("its vectoring information", INJECT_VALID | INJECT_SOFTWARE | 0x80, read_field(IDT_VECTORING_INFO));
    write_field(ENTRY_INTERRUPTION_INFO, read_field(IDT_VECTORING_INFO));
    write_field(ENTRY_INSTRUCTION_LENGTH, read_field(EXIT_INSTRUCTION_LENGTH));
    expect_equal("its injection on that stack", REASON_EPT_VIOLATION, enter_guest(true));
    expect_equal("RIP is still that of INT n", (uintptr_t)guest_int, read_field(GUEST_RIP));
    map_test_page(true);
    write_field(ENTRY_INTERRUPTION_INFO, read_field(IDT_VECTORING_INFO));
    expect_equal("its injection on a mapped stack", REASON_CPUID, enter_guest(true));
    expect_equal("the handler returns behind INT n", (uintptr_t)guest_int + 2, *(uint64_t *)read_field(GUEST_RSP));
    expect_equal("the stack is accessed and dirty", EPT_ACCESSED_AND_DIRTY,
                 *get_test_page_entry() & EPT_ACCESSED_AND_DIRTY);
}

static void test_pebs_violation(void)
{
    constexpr uint32_t index_slot = 5;
    static volatile uint64_t ds_area[32];
    ds_area[index_slot - 1] = ds_area[index_slot] = (uintptr_t)test_page;
    ds_area[index_slot + 1] = ds_area[index_slot + 2] = (uintptr_t)test_page + PAGE_SIZE;
    host_write_msr(MSR_IA32_DS_AREA, (uintptr_t)ds_area);
    host_write_msr(MSR_IA32_PEBS_ENABLE, 1);
    host_write_msr(MSR_IA32_PERFEVTSEL0, 0x4300c4);
    host_write_msr(MSR_IA32_PMC0, -10);
    write_field(GUEST_PERF_GLOBAL_CTRL, 1);
    map_test_page(false);
    invalidate_ept();
    expect_equal("a PEBS record for an unmapped page", REASON_EPT_VIOLATION, run_guest_at(guest_jumps));
    expect_equal("it is an asynchronous write", BIT(16) | BIT(1), read_field(EXIT_QUALIFICATION));
    expect_equal("the index stays", (uintptr_t)test_page, ds_area[index_slot]);
    map_test_page(true);
    expect_equal("the jumps end", REASON_CPUID, enter_guest(true));
    expect_equal("a later event has the record", (uintptr_t)test_page + 32, ds_area[index_slot]);
}

void test_vmx(void)
{
    test_instruction_errors();
    write_controls();
    write_state();
    test_entry_checks();
    test_instruction_exits();
    test_vectoring();
    test_pebs_violation();
}
