/*
 * Runs ordinary instructions in the host, since entering the guest for one step costs QEMU ten times as much. Moves and
 * branches are done by hand. For arithmetic a copy of the instruction runs, so that QEMU stays the judge of what it
 * does. Whatever might fault is declined before anything changes. This also serves accesses to the APIC's page.
 */
#include "model/vmm/deliver.h"
#include "model/vmm/host.h"
#include "model/vmm/step.h"
#include "model/vmm/vcpu.h"

struct work {
    struct vcpu *vcpu;
    const struct instruction *instruction;
    struct retired *retired;
    uint64_t physical[ACCESS_LIMIT];
};

/* One access of the guest's size, as a device or another CPU expects. */
static uint64_t load(struct vcpu *vcpu, uint64_t physical, uint32_t size)
{
    if (physical - APIC_PAGE < PAGE_SIZE)
        return apic_read_page(vcpu, physical - APIC_PAGE) & low_bits(8 * size);
    switch (size) {
    case 1:
        return *(volatile uint8_t *)physical;
    case 2:
        return *(volatile uint16_t *)physical;
    case 4:
        return *(volatile uint32_t *)physical;
    default:
        return *(volatile uint64_t *)physical;
    }
}

static void store(struct vcpu *vcpu, uint64_t physical, uint32_t size, uint64_t value)
{
    if (physical - APIC_PAGE < PAGE_SIZE)
        apic_write_page(vcpu, physical - APIC_PAGE, value);
    else if (size == 1)
        *(volatile uint8_t *)physical = value;
    else if (size == 2)
        *(volatile uint16_t *)physical = value;
    else if (size == 4)
        *(volatile uint32_t *)physical = value;
    else
        *(volatile uint64_t *)physical = value;
}

static bool find_memory(struct work *work)
{
    for (uint32_t i = 0; i < work->retired->access_count; i++) {
        const struct memory_access *access = &work->retired->accesses[i];
        if (!memory_plain_access(work->vcpu, access->linear, access->size, access->store ? MAY_WRITE : MAY_READ,
                                 &work->physical[i]))
            return false;
    }
    return true;
}

static inline uint64_t read_source(const struct work *work)
{
    const struct operand *source = &work->instruction->source;
    switch (source->kind) {
    case OPERAND_REGISTER:
        return work->vcpu->gpr[source->number];
    case OPERAND_IMMEDIATE:
        return work->instruction->immediate;
    case OPERAND_RELATIVE:
        return work->retired->ip + work->instruction->immediate;
    default:
        return load(work->vcpu, work->physical[source->number], work->retired->accesses[source->number].size);
    }
}

/* The stack pointer moves first, so that POP RSP has the last word. */
static inline void write_target(const struct work *work, uint64_t value)
{
    const struct instruction *instruction = work->instruction;
    work->vcpu->gpr[RSP] += instruction->stack_change;
    if (instruction->target.kind == OPERAND_REGISTER)
        work->vcpu->gpr[instruction->target.number] = value & low_bits(instruction->operand_bits);
    else
        store(work->vcpu, work->physical[instruction->target.number], instruction->operand_bits / 8, value);
}

/* The codes come in pairs, of which the odd one is the negation. LOOP counts down here. */
static bool condition_holds(struct vcpu *vcpu, uint8_t code)
{
    static const uint16_t any_of[8] = {FLAG_OF, FLAG_CF, FLAG_ZF, FLAG_CF | FLAG_ZF, FLAG_SF, FLAG_PF, 0, FLAG_ZF};
    const uint8_t first_signed = 12;
    uint64_t flags = vcpu->vmcb.rflags;
    if (code == CONDITION_RCX_ZERO)
        return vcpu->gpr[RCX] == 0;
    if (code == CONDITION_LOOP)
        return --vcpu->gpr[RCX] != 0;
    bool less = !(flags & FLAG_SF) != !(flags & FLAG_OF);
    return (flags & any_of[code / 2] || (code >= first_signed && less)) != code % 2;
}

static bool branch(const struct work *work)
{
    const struct instruction *instruction = work->instruction;
    struct retired *retired = work->retired;
    uint64_t target = read_source(work);
    if (!is_canonical(target))
        return false;
    if (instruction->operation == OPERATION_JCC)
        retired->taken = condition_holds(work->vcpu, instruction->condition);
    if (instruction->stack_change < 0)
        write_target(work, retired->next_ip);
    else
        work->vcpu->gpr[RSP] += instruction->stack_change;
    if (retired->taken)
        retired->next_ip = target;
    return true;
}

static void swap_for_copy(const struct work *work)
{
    uint64_t *gpr = work->vcpu->gpr, rax = gpr[RAX];
    if (!work->instruction->rax_for_rsp)
        return;
    gpr[RAX] = gpr[RSP];
    gpr[RSP] = rax;
}

static void run_copy(const struct work *work)
{
    struct vcpu *vcpu = work->vcpu;
    const struct memory_access *access = &work->retired->accesses[0];
    uint64_t operand[2] = {0};
    uint32_t size = work->retired->access_count ? MIN(access->size, sizeof(operand)) : 0;
    for (uint32_t i = 0; 8 * i < size && access->load; i++)
        operand[i] = load(vcpu, work->physical[0] + 8 * i, MIN(size, 8));
    swap_for_copy(work);
    uint64_t flags = host_call_copy(vcpu->gpr, vcpu->vmcb.rflags & FLAG_ARITHMETIC, work->instruction->copy, operand);
    swap_for_copy(work);
    vcpu->vmcb.rflags = (vcpu->vmcb.rflags & ~FLAG_ARITHMETIC) | (flags & FLAG_ARITHMETIC);
    for (uint32_t i = 0; 8 * i < size && access->store; i++)
        store(vcpu, work->physical[0] + 8 * i, MIN(size, 8), operand[i]);
}

static bool sse_cannot_fault(const struct work *work)
{
    const struct vmcb *vmcb = &work->vcpu->vmcb;
    const struct memory_access *access = &work->retired->accesses[0];
    bool aligned = !work->retired->access_count || access->size < SSE_SIZE || access->linear % SSE_SIZE == 0;
    return aligned && vmcb->cr4 & CR4_OSFXSR && !(vmcb->cr0 & (CR0_EM | CR0_TS));
}

static bool run(const struct work *work)
{
    uint64_t physical;
    switch (work->instruction->operation) {
    case OPERATION_NOP:
        return !(work->retired->classes & INSTRUCTION_CLFLUSH) ||
               memory_plain_access(work->vcpu, work->retired->address, 1, MAY_READ, &physical);
    case OPERATION_SSE_COPY:
    case OPERATION_COPY:
        if (work->instruction->operation == OPERATION_SSE_COPY && !sse_cannot_fault(work))
            return false;
        run_copy(work);
        return true;
    case OPERATION_MOVE:
        write_target(work, read_source(work));
        return true;
    case OPERATION_LEA:
        write_target(work, work->retired->address);
        return true;
    case OPERATION_JCC:
    case OPERATION_BRANCH:
        return branch(work);
    case OPERATION_MOV_SS:
        return load_stack_segment(work->vcpu, read_source(work));
    default:
        return false;
    }
}

enum outcome interpret(struct vcpu *vcpu, const struct instruction *instruction, struct retired *retired)
{
    struct work work = {vcpu, instruction, retired, {0}};
    /* Outside 64-bit code, addresses are right only in a flat segment. */
    bool flat = instruction->code_bits == 64 || !(vcpu->vmcb.ds.base | vcpu->vmcb.ss.base);
    return flat && find_memory(&work) && run(&work) ? OUTCOME_RETIRED : OUTCOME_DECLINED;
}

bool fill_ahead(struct vcpu *vcpu, const struct instruction *instruction, struct retired *retired)
{
    struct work work = {vcpu, instruction, retired, {0}};
    uint32_t size = retired->accesses[0].size;
    bool moves = retired->access_count > 1;
    if (!retired->access_count || vcpu->gpr[RCX] <= 1 || vcpu->vmcb.rflags & (FLAG_DF | FLAG_TF) || !find_memory(&work))
        return false;
    uint64_t rounds = vcpu->gpr[RCX] - 1;
    for (uint32_t i = 0; i < retired->access_count; i++)
        rounds = MIN(rounds, (PAGE_SIZE - work.physical[i] % PAGE_SIZE) / size);
    for (uint64_t offset = 0; offset < rounds * size; offset += size)
        store(vcpu, work.physical[0] + offset, size,
              moves ? load(vcpu, work.physical[1] + offset, size) : vcpu->gpr[RAX]);
    vcpu->gpr[RCX] -= rounds;
    vcpu->gpr[RDI] += rounds * size;
    vcpu->gpr[RSI] += moves ? rounds * size : 0;
    return true;
}
