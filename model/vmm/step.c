#include "model/vmm/step.h"
#include "model/vmm/deliver.h"
#include "model/vmm/run.h"
#include "model/vmm/vcpu.h"

static inline uint64_t linear_address(const struct vcpu *vcpu, const struct address *address)
{
    uint64_t base = address->base == RIP_REGISTER ? vcpu->vmcb.rip : vcpu->gpr[address->base];
    uint64_t offset = base + vcpu->gpr[address->index] * address->scale + address->displacement;
    return (offset & low_bits(address->bits)) + (address->segment_base ? host_read_msr(address->segment_base) : 0);
}

/* Addresses come from the registers as they are before the instruction. */
static inline void describe(const struct vcpu *vcpu, const struct instruction *instruction, struct retired *retired)
{
    retired->ip = vcpu->vmcb.rip;
    retired->next_ip = vcpu->vmcb.rip + instruction->length;
    retired->address = instruction->names_address ? linear_address(vcpu, &instruction->addresses[0]) : 0;
    retired->classes = instruction->classes;
    retired->length = instruction->length;
    retired->cpl = vcpu->vmcb.cpl;
    retired->branch = instruction->branch;
    retired->taken = instruction->branch != BRANCH_NONE;
    retired->access_count = instruction->access_count;
    for (uint32_t i = 0; i < instruction->access_count; i++) {
        const struct address *address = &instruction->addresses[i];
        retired->accesses[i] =
            (struct memory_access){linear_address(vcpu, address), address->size, address->load, address->store};
    }
}

/* `traced` is whether the guest's own trap flag asks for a #DB. */
static inline void retire(struct vcpu *vcpu, struct retired *retired, bool traced)
{
    retired->next_cpl = vcpu->vmcb.cpl;
    events_count_instruction(vcpu, retired->classes);
    if (vcpu->stepping) {
        vcpu->totals.steps++;
        machine.device->retire(vcpu->device_state, retired);
        note_stepping(vcpu);
    }
    if (traced) {
        vcpu->vmcb.dr6 |= DR6_STEP;
        deliver_exception(vcpu, VECTOR_DB, 0);
    }
}

bool complete(struct vcpu *vcpu, const struct instruction *instruction)
{
    struct retired retired;
    bool traced = vcpu->vmcb.rflags & FLAG_TF && instruction->operation != OPERATION_INT;
    describe(vcpu, instruction, &retired);
    enum outcome outcome = instruction->operation >= OPERATION_STI ? run_system_instruction(vcpu, instruction, &retired)
                                                                   : interpret(vcpu, instruction, &retired);
    if (outcome == OUTCOME_RETIRED) {
        vcpu->vmcb.rip = retired.next_ip;
        vcpu->vmcb.rflags &= ~FLAG_RF;
        retire(vcpu, &retired, traced);
    }
    return outcome != OUTCOME_DECLINED;
}

APART void skip_instruction(struct vcpu *vcpu, const struct instruction *instruction)
{
    complete(vcpu, &(struct instruction){.code_bits = 64, .length = instruction->length, .operation = OPERATION_NOP});
}

uint64_t get_operand_address(const struct vcpu *vcpu, const struct instruction *instruction)
{
    return linear_address(vcpu, &instruction->addresses[0]);
}

static uint64_t with_trap_flag(uint64_t value, uint64_t from)
{
    return (value & ~FLAG_TF) | (from & FLAG_TF);
}

/* What a step changes for its own sake. */
struct borrowed {
    uint64_t rflags, dr6, r11, flag_mask;
};

/* QEMU looks at the trap flag after SYSCALL and SYSRET, so it has to survive them. */
static struct borrowed borrow_trap_flag(struct vcpu *vcpu, enum operation operation)
{
    struct borrowed borrowed = {vcpu->vmcb.rflags, vcpu->vmcb.dr6, vcpu->gpr[R11], 0};
    vcpu->vmcb.rflags |= FLAG_TF;
    vcpu->vmcb.dr6 &= ~DR6_STEP;
    if (operation == OPERATION_SYSRET)
        vcpu->gpr[R11] |= FLAG_TF;
    if (operation == OPERATION_SYSCALL) {
        borrowed.flag_mask = host_read_msr(MSR_FLAG_MASK);
        host_write_msr(MSR_FLAG_MASK, borrowed.flag_mask & ~FLAG_TF);
    }
    return borrowed;
}

static void hide_pushed_trap_flag(struct vcpu *vcpu, uint64_t linear, uint64_t rflags)
{
    uint16_t pushed;
    if (guest_read(vcpu, linear, &pushed, sizeof(pushed))) {
        pushed = with_trap_flag(pushed, rflags);
        guest_write(vcpu, linear, &pushed, sizeof(pushed));
    }
}

static void return_trap_flag(struct vcpu *vcpu, enum operation operation, const struct borrowed *borrowed, bool ran)
{
    uint64_t wanted = borrowed->rflags;
    if (operation == OPERATION_SYSRET)
        vcpu->gpr[R11] = borrowed->r11;
    if (operation == OPERATION_SYSCALL)
        host_write_msr(MSR_FLAG_MASK, borrowed->flag_mask);
    switch (ran ? operation : OPERATION_NATIVE) {
    case OPERATION_LOAD_FLAGS:
    case OPERATION_IRET:
        wanted = vcpu->vmcb.rflags;
        break;
    case OPERATION_SYSRET:
        wanted = borrowed->r11;
        break;
    case OPERATION_SYSCALL:
        vcpu->gpr[R11] = with_trap_flag(vcpu->gpr[R11], wanted);
        wanted &= ~borrowed->flag_mask;
        break;
    case OPERATION_PUSHF:
        hide_pushed_trap_flag(vcpu, vcpu->gpr[RSP], wanted);
        break;
    default:
        break;
    }
    vcpu->vmcb.rflags = with_trap_flag(vcpu->vmcb.rflags, wanted);
    vcpu->vmcb.dr6 = ran ? borrowed->dr6 : vcpu->vmcb.dr6 | (borrowed->dr6 & DR6_STEP);
}

static bool rounds_left(const struct vcpu *vcpu, const struct instruction *instruction)
{
    return vcpu->gpr[RCX] & low_bits(instruction->addresses[0].bits);
}

static APART void step_in_guest(struct vcpu *vcpu, const struct instruction *instruction)
{
    struct vmcb *vmcb = &vcpu->vmcb;
    struct retired retired;
    bool repeats = instruction->operation == OPERATION_REPEAT || instruction->operation == OPERATION_REPEAT_FILL;
    describe(vcpu, instruction, &retired);
    if (repeats && !rounds_left(vcpu, instruction))
        retired.access_count = 0;

    struct borrowed borrowed = borrow_trap_flag(vcpu, instruction->operation);
    enter_guest(vcpu, true);
    bool ran = vmcb->exit_code == EXIT_EXCEPTION + VECTOR_DB && vmcb->dr6 & DR6_STEP;
    return_trap_flag(vcpu, instruction->operation, &borrowed, ran);
    if (!ran) {
        handle_exit(vcpu);
        return;
    }
    /* A REP instruction traps after each round. */
    if (repeats && vmcb->rip == retired.ip) {
        if (rounds_left(vcpu, instruction))
            return;
        vmcb->rip = retired.next_ip;
    }
    if (retired.branch == BRANCH_CONDITIONAL)
        retired.taken = vmcb->rip != retired.next_ip;
    retired.next_ip = vmcb->rip;
    retire(vcpu, &retired, borrowed.rflags & FLAG_TF && instruction->operation != OPERATION_SYSCALL);
}

static APART bool skip_rounds(struct vcpu *vcpu, const struct instruction *instruction)
{
    struct retired retired;
    describe(vcpu, instruction, &retired);
    return fill_ahead(vcpu, instruction, &retired);
}

void step(struct vcpu *vcpu)
{
    bool plain;
    const struct instruction *instruction = fetch_instruction(vcpu, &plain);
    if (instruction->sensitive && machine.extension && nested_step_instruction(vcpu, instruction))
        return;
    if (plain && instruction->operation >= OPERATION_NOP && complete(vcpu, instruction))
        vcpu->totals.exits++;
    else if (!plain || instruction->operation != OPERATION_REPEAT_FILL || !skip_rounds(vcpu, instruction))
        step_in_guest(vcpu, instruction);
}
