#include "model/vmm/start.h"
#include "model/vmm/host.h"
#include "model/vmm/run.h"
#include "model/vmm/vcpu.h"

#define PRESENT_INTERRUPT_GATE 0x8e

/* The state after INIT (APM volume 2, table 14-1). */
#define RESET_CR0   0x60000010U
#define RESET_DR6   0xffff0ff0U
#define RESET_LIMIT 0xffffU

#define DATA_SEGMENT (SEGMENT_PRESENT | SEGMENT_ORDINARY | SEGMENT_WRITABLE | SEGMENT_ACCESSED)
#define CODE_SEGMENT (DATA_SEGMENT | SEGMENT_CODE)
#define PAGE_LIMIT   0x800U

static struct gate idt[VECTOR_COUNT];

void host_exception(uint32_t vector, const uint64_t *frame)
{
    model_fail("exception %u in the model: the frame starts %#lx %#lx, and the stubs are at %p", vector, frame[0],
               frame[1], (const void *)host_interrupt_stubs);
}

static void fill_idt(void)
{
    for (uint32_t vector = 0; vector < VECTOR_COUNT; vector++) {
        uintptr_t stub = (uintptr_t)host_interrupt_stubs + vector * HOST_STUB_SIZE;
        idt[vector] = (struct gate){stub, HOST_CODE, 0, PRESENT_INTERRUPT_GATE, stub >> 16, stub >> 32, 0};
    }
}

static _Noreturn void start(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    host_load_tables(&(struct table_register){sizeof(idt) - 1, (uintptr_t)idt});
    host_write_msr(MSR_VM_HSAVE_PA, (uintptr_t)vcpu->host_save_area);
    vmcb->asid = 1;
    vmcb->io_map = (uintptr_t)machine.io_map;
    vmcb->msr_map = (uintptr_t)machine.msr_map;
    vmcb->nested_paging = 1;
    vmcb->nested_cr3 = machine.nested_cr3;
    vmcb->pat = host_read_msr(MSR_PAT);
    vmcb->rflags = FLAG_FIXED;
    vmcb->dr6 = RESET_DR6;
    vmcb->dr7 = DR7_FIXED;
    vcpu->events = (struct events){0};
    nested_reset(vcpu);
    if (!vcpu->started)
        machine.device->reset(vcpu->device_state, vcpu, machine.config, vcpu->index);
    vcpu->started = true;
    note_stepping(vcpu);
    run_guest(vcpu);
}

/* UEFI promises flat segments. */
void capture_firmware_state(struct vmcb *vmcb)
{
    const uint16_t data = DATA_SEGMENT | SEGMENT_32_BIT | PAGE_LIMIT;
    struct table_register gdtr, idtr;
    __asm__("sgdt %0; sidt %1" : "=m"(gdtr), "=m"(idtr));
    vmcb->gdtr = (struct segment){.limit = gdtr.limit, .base = gdtr.base};
    vmcb->idtr = (struct segment){.limit = idtr.limit, .base = idtr.base};
    vmcb->cs = (struct segment){READ_REGISTER(cs), CODE_SEGMENT | SEGMENT_LONG | PAGE_LIMIT, UINT32_MAX, 0};
    vmcb->ds = (struct segment){READ_REGISTER(ds), data, UINT32_MAX, 0};
    vmcb->es = (struct segment){READ_REGISTER(es), data, UINT32_MAX, 0};
    vmcb->ss = (struct segment){READ_REGISTER(ss), data, UINT32_MAX, 0};
    vmcb->cr0 = READ_REGISTER(cr0);
    vmcb->cr3 = READ_REGISTER(cr3);
    vmcb->cr4 = READ_REGISTER(cr4);
    vmcb->efer = host_read_msr(MSR_EFER);
}

void start_boot_cpu(uint64_t rip, uint64_t rsp)
{
    struct vcpu *vcpu = &machine.vcpus[0];
    vcpu->vmcb.rip = rip;
    vcpu->gpr[RSP] = rsp;
    fill_idt();
    start(vcpu);
}

/* The guest starts in real mode, where the SIPI that it sent would have taken it. */
void start_other_cpu(uint32_t index)
{
    struct vcpu *vcpu = &machine.vcpus[index];
    uint16_t selector = vcpu->apic.startup_vector << 8;
    struct vmcb *vmcb = memset(&vcpu->vmcb, 0, sizeof(*vmcb));
    memset(vcpu->gpr, 0, sizeof(vcpu->gpr));
    vcpu->gpr[RDX] = profile_cpuid(vcpu->profile, 1, 0).eax;
    vmcb->cs = (struct segment){selector, CODE_SEGMENT, RESET_LIMIT, selector * 16ULL};
    vmcb->ds = vmcb->es = vmcb->ss = (struct segment){0, DATA_SEGMENT, RESET_LIMIT, 0};
    vmcb->gdtr.limit = vmcb->idtr.limit = RESET_LIMIT;
    vmcb->cr0 = RESET_CR0;
    apic_init(vcpu);
    start(vcpu);
}
