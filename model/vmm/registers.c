/* The guest's registers for a device. The vector registers stay in the CPU while the host runs. */
#include "model/vmm/vcpu.h"

#define XCR0_AVX BIT(2)

uint64_t guest_gpr(const struct vcpu *vcpu, uint32_t number)
{
    return vcpu->gpr[number];
}

uint64_t guest_flags(const struct vcpu *vcpu)
{
    return vcpu->vmcb.rflags;
}

uint64_t guest_tsc(void)
{
    return __builtin_ia32_rdtsc();
}

static bool avx_enabled(const struct vcpu *vcpu)
{
    uint32_t xcr0 = 0;
    if (vcpu->vmcb.cr4 & CR4_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(xcr0) : "c"(0) : "rdx");
    return xcr0 & XCR0_AVX;
}

#define FOR_EACH_VECTOR(instruction) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" instruction "\n.endr"

void guest_vectors(const struct vcpu *vcpu, struct vector_registers *registers)
{
    __asm__ volatile(FOR_EACH_VECTOR("movdqu %%xmm\\n, 16*\\n(%1)") : "=m"(registers->xmm) : "r"(registers->xmm));
    if (avx_enabled(vcpu))
        __asm__ volatile(FOR_EACH_VECTOR("vextractf128 $1, %%ymm\\n, 16*\\n(%1)")
                         : "=m"(registers->ymm_high)
                         : "r"(registers->ymm_high));
    else
        memset(registers->ymm_high, 0, sizeof(registers->ymm_high));
}
