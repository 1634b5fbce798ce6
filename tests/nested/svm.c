#include "model/vmm/svm.h"
#include "tests/nested/nested.h"

constexpr uint32_t MSR_PERF_CTL0 = 0xc0010200;
constexpr uint32_t MSR_PERF_CTR0 = 0xc0010201;
constexpr uint64_t COUNT_INSTRUCTIONS_IN_GUEST = BIT(40) | 0x4300c0;

static struct vmcb vmcb, host_save_area;

/* L2 shares L1's page tables, GDT and IDT. */
static void fill_vmcb(void)
{
    struct table_register gdtr, idtr;
    __asm__("sgdt %0; sidt %1" : "=m"(gdtr), "=m"(idtr));
    vmcb = (struct vmcb){
        .intercepts = INTERCEPT(EXIT_INTERRUPT) | INTERCEPT(EXIT_NMI) | INTERCEPT(EXIT_CPUID) | INTERCEPT(EXIT_VMRUN) |
                      INTERCEPT(EXIT_XSETBV),
        .asid = 1,
        .interrupt_control = CONTROL_HOST_MASKS,
        .nested_paging = 1,
        .nested_cr3 = build_second_stage(PTE_PRESENT | PTE_WRITABLE | PTE_USER),
        .cs = {8, 0xa9b, UINT32_MAX, 0},
        .gdtr = {.limit = gdtr.limit, .base = gdtr.base},
        .idtr = {.limit = idtr.limit, .base = idtr.base},
        .efer = host_read_msr(MSR_EFER),
        .cr0 = READ_REGISTER(cr0),
        .cr3 = READ_REGISTER(cr3),
        .cr4 = READ_REGISTER(cr4),
        .rflags = FLAG_FIXED,
        .pat = host_read_msr(MSR_PAT),
    };
}

static uint64_t run_guest_at(const char *code)
{
    vmcb.rip = (uintptr_t)code;
    vmcb.rsp = (uintptr_t)test_page + PAGE_SIZE;
    enter_svm_guest(&vmcb);
    return vmcb.exit_code;
}

static void test_instruction_errors(void)
{
    __asm__ volatile("clgi");
    expect_equal("CLGI without EFER.SVME raises #UD", VECTOR_UD, last_exception);
    last_exception = 0;
    __asm__ volatile("vmsave" : : "a"(&vmcb) : "memory");
    expect_equal("VMSAVE without EFER.SVME raises #UD", VECTOR_UD, last_exception);
    host_write_msr(MSR_EFER, host_read_msr(MSR_EFER) | EFER_SVME);
    enter_svm_guest(&vmcb);
    expect_equal("VMRUN without a host save area raises #GP", VECTOR_GP, last_exception);
    host_write_msr(MSR_VM_HSAVE_PA, (uintptr_t)&host_save_area);
    last_exception = 0;
    enter_svm_guest(&vmcb.asid);
    expect_equal("VMRUN with an unaligned VMCB raises #GP", VECTOR_GP, last_exception);
}

static void test_consistency_checks(void)
{
    fill_vmcb();
    vmcb.asid = 0;
    expect_equal("ASID 0", EXIT_INVALID, run_guest_at(guest_cpuid));
    fill_vmcb();
    vmcb.cr4 |= BIT(40);
    expect_equal("a reserved bit of CR4", EXIT_INVALID, run_guest_at(guest_cpuid));
    fill_vmcb();
    vmcb.msr_map = BIT(52);
    expect_equal("a permission map beyond the address space", EXIT_INVALID, run_guest_at(guest_cpuid));
    fill_vmcb();
    expect_equal("a valid VMCB", EXIT_CPUID, run_guest_at(guest_cpuid));
    expect_equal("its next RIP", (uintptr_t)guest_cpuid + 2, vmcb.next_rip);
    expect_equal("XSETBV exits", EXIT_XSETBV, run_guest_at(guest_xsetbv));
}

static void test_soft_injection(void)
{
    constexpr uint32_t event = INJECT_VALID | INJECT_SOFTWARE | 0x80;
    for (uint32_t mapped = 0; mapped < 2; mapped++) {
        map_test_page(mapped);
        vmcb.injection = event;
        vmcb.next_rip = (uintptr_t)guest_int + 2;
        expect_equal("an injected INT n", mapped ? EXIT_CPUID : EXIT_NESTED_FAULT, run_guest_at(guest_int));
        expect_equal("its EXITINTINFO", mapped ? 0 : event, vmcb.exit_event);
        expect_equal("its RIP", (uintptr_t)(mapped ? guest_cpuid : guest_int), vmcb.rip);
    }
    expect_equal("the handler returns behind INT n", (uintptr_t)guest_int + 2, *(uint64_t *)vmcb.rsp);
}

void test_svm(void)
{
    test_instruction_errors();
    test_consistency_checks();
    test_soft_injection();
    host_write_msr(MSR_PERF_CTL0, COUNT_INSTRUCTIONS_IN_GUEST);
    run_guest_at(guest_jumps);
    expect_equal("a GuestOnly counter counts L2 alone", 50, host_read_msr(MSR_PERF_CTR0));
}
