/*
 * Delivery by the CPU clears the trap flag, and the handler would go uncounted. So the host pushes the frame itself, as
 * SDM volume 3, "Exception and Interrupt Handling in 64-bit Mode", has it. A delivery that faults, or is not in long
 * mode, is left to QEMU, and stepping picks up again at the next exit.
 */
#include "model/vmm/deliver.h"
#include "model/vmm/vcpu.h"

#define GATE_INTERRUPT 0x0eU
#define GATE_TRAP      0x0fU
#define SELECTOR_LOCAL 4U
#define LOADED_FLAGS   (FLAG_ARITHMETIC | BITS(14, 8) | BITS(21, 18))
#define TSS_RSP(cpl)   (4U + 8U * (cpl))
#define TSS_IST(n)     (0x1cU + 8U * (n))

struct event {
    uint64_t return_ip;
    uint32_t error;
    uint8_t vector;
    bool software, has_error;
};

static uint8_t privilege_of(uint16_t attributes)
{
    return attributes >> SEGMENT_DPL_SHIFT & 3;
}

static bool read_table(const struct vcpu *vcpu, const struct segment *table, uint32_t offset, void *entry, size_t size)
{
    return offset + size - 1 <= table->limit && guest_read(vcpu, table->base + offset, entry, size);
}

/* A present segment of the GDT, whose attributes under `mask` are `wanted`. */
static APART bool read_segment(const struct vcpu *vcpu, uint16_t selector, uint16_t mask, uint16_t wanted,
                               struct segment *segment)
{
    const uint16_t always = SEGMENT_PRESENT | SEGMENT_ORDINARY;
    uint64_t entry;
    if (selector <= SELECTOR_RPL || selector & SELECTOR_LOCAL ||
        !read_table(vcpu, &vcpu->vmcb.gdtr, selector & ~SELECTOR_RPL, &entry, sizeof(entry)))
        return false;
    uint32_t limit = bits_of(entry, 15, 0) | bits_of(entry, 51, 48) << 16;
    *segment = (struct segment){
        .selector = selector,
        .attributes = bits_of(entry, 47, 40) | bits_of(entry, 55, 52) << 8 | SEGMENT_ACCESSED,
        .limit = entry & BIT(55) ? limit << PAGE_SHIFT | (PAGE_SIZE - 1) : limit,
        .base = bits_of(entry, 39, 16) | bits_of(entry, 63, 56) << 24,
    };
    return (segment->attributes & (mask | always)) == (wanted | always);
}

/* QEMU takes the CPL from the stack segment, so even a null one has it. */
static struct segment null_stack(uint8_t cpl)
{
    return (struct segment){.selector = cpl, .attributes = cpl << SEGMENT_DPL_SHIFT};
}

bool load_stack_segment(struct vcpu *vcpu, uint16_t selector)
{
    uint8_t cpl = vcpu->vmcb.cpl;
    struct segment stack = null_stack(cpl);
    if (code_bits(vcpu) != 64 || (selector & SELECTOR_RPL) != cpl)
        return false;
    if ((selector != cpl || cpl == 3) &&
        !read_segment(vcpu, selector, SEGMENT_CODE | SEGMENT_WRITABLE, SEGMENT_WRITABLE, &stack))
        return false;
    if (privilege_of(stack.attributes) != cpl)
        return false;
    vcpu->vmcb.ss = stack;
    return true;
}

static bool read_long_code(const struct vcpu *vcpu, uint16_t selector, struct segment *code)
{
    const uint16_t long_code = SEGMENT_CODE | SEGMENT_LONG;
    return read_segment(vcpu, selector, long_code | SEGMENT_CONFORMING | SEGMENT_32_BIT, long_code, code);
}

static bool find_handler(const struct vcpu *vcpu, const struct event *event, struct gate *gate, struct segment *code)
{
    if (!in_long_mode(vcpu) || !read_table(vcpu, &vcpu->vmcb.idtr, event->vector * sizeof(*gate), gate, sizeof(*gate)))
        return false;
    uint8_t type = gate->attributes & low_bits(SEGMENT_DPL_SHIFT);
    return gate->attributes & SEGMENT_PRESENT && (type == GATE_INTERRUPT || type == GATE_TRAP) &&
           (!event->software || privilege_of(gate->attributes) >= vcpu->vmcb.cpl) &&
           read_long_code(vcpu, gate->selector, code) && privilege_of(code->attributes) <= vcpu->vmcb.cpl;
}

static bool find_stack(struct vcpu *vcpu, uint8_t stack_number, uint8_t cpl, uint64_t *rsp)
{
    *rsp = vcpu->gpr[RSP];
    if (!stack_number && cpl == vcpu->vmcb.cpl)
        return true;
    save_resident_state(&vcpu->vmcb);
    return read_table(vcpu, &vcpu->vmcb.tr, stack_number ? TSS_IST(stack_number) : TSS_RSP(cpl), rsp, sizeof(*rsp));
}

static bool is_writable(const struct vcpu *vcpu, uint64_t linear)
{
    struct mapping mapping;
    return guest_translate(vcpu, linear, &mapping) && mapping.writable;
}

static bool push_frame(struct vcpu *vcpu, const struct event *event, uint64_t top)
{
    const struct vmcb *vmcb = &vcpu->vmcb;
    const uint64_t frame[] = {
        event->error, event->return_ip, vmcb->cs.selector, vmcb->rflags, vcpu->gpr[RSP], vmcb->ss.selector,
    };
    size_t size = sizeof(frame) - (event->has_error ? 0 : sizeof(frame[0]));
    if (!is_writable(vcpu, top - 1) || !is_writable(vcpu, top - size) ||
        !guest_write(vcpu, top - size, frame + !event->has_error, size))
        return false;
    vcpu->gpr[RSP] = top - size;
    return true;
}

static APART bool enter_handler(struct vcpu *vcpu, const struct event *event)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    struct gate gate;
    struct segment code;
    uint64_t top;
    if (!find_handler(vcpu, event, &gate, &code))
        return false;
    uint8_t cpl = privilege_of(code.attributes);
    if (!find_stack(vcpu, gate.stack_number & 7, cpl, &top) || !push_frame(vcpu, event, top & ~15ULL))
        return false;

    if (cpl != vmcb->cpl)
        vmcb->ss = null_stack(cpl);
    vmcb->cpl = cpl;
    vmcb->cs = code;
    vmcb->cs.selector = (code.selector & ~SELECTOR_RPL) | cpl;
    vmcb->rip = gate.offset_low | (uint64_t)gate.offset_middle << 16 | (uint64_t)gate.offset_high << 32;
    vmcb->rflags &= ~(FLAG_TF | FLAG_NT | FLAG_RF | ((gate.attributes & GATE_TRAP) == GATE_TRAP ? 0 : FLAG_IF));
    return true;
}

/*
 * QEMU 7.2 delivers an injected external interrupt a second time at its next exit request, so CPL 0, where the gate's
 * DPL cannot matter, gets a software interrupt. QEMU pushes RIP as it is.
 */
static void inject_through_qemu(struct vcpu *vcpu, struct pending_event event)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    bool software = event.length || ((event.info & INJECT_TYPE) == INJECT_INTERRUPT && !vmcb->cpl);
    vmcb->injection = software ? INJECT_VALID | INJECT_SOFTWARE | (event.info & INJECT_VECTOR) : event.info;
    vmcb->injection_error = event.error;
    vmcb->rip += event.length;
    vcpu->nested.vectoring = event;
}

APART void deliver_event(struct vcpu *vcpu, struct pending_event pending)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    struct event event = {vmcb->rip + pending.length, pending.error, pending.info & INJECT_VECTOR, pending.length != 0,
                          pending.info & INJECT_ERROR};
    uint8_t cpl = vmcb->cpl;
    vcpu->events.halted = vcpu->events.shadow = false;
    vcpu->nested.vectoring = (struct pending_event){};
    if (!enter_handler(vcpu, &event)) {
        inject_through_qemu(vcpu, pending);
    } else if (machine.device->transfer && vcpu->stepping) {
        bool exception = (pending.info & INJECT_TYPE) >= INJECT_EXCEPTION;
        machine.device->transfer(vcpu->device_state, &(struct transfer){event.return_ip, vmcb->rip, event.vector, cpl,
                                                                        vmcb->cpl, exception});
        note_stepping(vcpu);
    }
}

static APART void raise_exception(struct vcpu *vcpu, uint8_t vector, uint32_t error, uint64_t fault_address)
{
    uint32_t info = INJECT_VALID | INJECT_EXCEPTION | (BIT(vector) & VECTORS_WITH_ERROR ? INJECT_ERROR : 0) | vector;
    struct pending_event event = {.info = info, .error = error};
    if (vcpu->nested.in_l2 && machine.extension->intercept_exception(vcpu, event, fault_address))
        return;
    if (vector == VECTOR_PF)
        vcpu->vmcb.cr2 = fault_address;
    deliver_event(vcpu, event);
}

void deliver_exception(struct vcpu *vcpu, uint8_t vector, uint32_t error)
{
    raise_exception(vcpu, vector, error, 0);
}

void deliver_page_fault(struct vcpu *vcpu, uint64_t address, uint32_t error)
{
    raise_exception(vcpu, VECTOR_PF, error, address);
}

void deliver_interrupt(struct vcpu *vcpu, uint8_t vector)
{
    uint32_t type = vector == VECTOR_NMI ? INJECT_NMI : INJECT_INTERRUPT;
    deliver_event(vcpu, (struct pending_event){.info = INJECT_VALID | type | vector});
}

bool deliver_software_interrupt(struct vcpu *vcpu, uint8_t vector, uint64_t return_ip)
{
    return enter_handler(vcpu, &(struct event){.return_ip = return_ip, .vector = vector, .software = true});
}

bool return_from_handler(struct vcpu *vcpu)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    const struct {
        uint64_t rip, cs, rflags, rsp, ss;
    } *frame;
    struct segment code;
    uint64_t physical;
    if (vmcb->cpl || vmcb->rflags & FLAG_NT ||
        !memory_plain_access(vcpu, vcpu->gpr[RSP], sizeof(*frame), MAY_READ, &physical))
        return false;
    frame = (const void *)physical;
    if (frame->cs & SELECTOR_RPL || frame->rflags & FLAG_RF || !is_canonical(frame->rip) ||
        !read_long_code(vcpu, frame->cs, &code) || privilege_of(code.attributes) ||
        !load_stack_segment(vcpu, frame->ss))
        return false;
    vmcb->cs = code;
    vmcb->rip = frame->rip;
    vmcb->rflags = (frame->rflags & LOADED_FLAGS) | FLAG_FIXED;
    vcpu->gpr[RSP] = frame->rsp;
    return true;
}
