/* From Zydis's description of an instruction to the model's. */
#include "model/vmm/decoded.h"

#define OPCODE_MOVS 0xa4
#define OPCODE_STOS 0xaa

#define ROW(name, ...) {ZYDIS_MNEMONIC_##name, __VA_ARGS__}

static const struct special {
    ZydisMnemonic mnemonic;
    enum operation operation;
    uint32_t classes;
} specials[] = {
    ROW(NOP, OPERATION_NOP, INSTRUCTION_NOP),
    ROW(ENDBR64, OPERATION_NOP, INSTRUCTION_NOP),
    ROW(PAUSE, OPERATION_NOP, INSTRUCTION_PAUSE),
    ROW(LFENCE, OPERATION_NOP, 0),
    ROW(SFENCE, OPERATION_NOP, 0),
    ROW(MFENCE, OPERATION_COPY, 0),
    ROW(CLFLUSH, OPERATION_NOP, INSTRUCTION_CLFLUSH),
    ROW(CLFLUSHOPT, OPERATION_NOP, INSTRUCTION_CLFLUSH),
    ROW(INVLPG, OPERATION_NATIVE, INSTRUCTION_INVLPG),
    ROW(WBINVD, OPERATION_NATIVE, INSTRUCTION_FLUSH_CACHE),
    ROW(LEA, OPERATION_LEA, 0),
    ROW(MOV, OPERATION_MOVE, 0),
    ROW(PUSH, OPERATION_MOVE, 0),
    ROW(POP, OPERATION_MOVE, 0),
    ROW(JMP, OPERATION_BRANCH, 0),
    ROW(CALL, OPERATION_BRANCH, 0),
    ROW(RET, OPERATION_BRANCH, 0),
    ROW(CMP, OPERATION_COPY, INSTRUCTION_FUSIBLE),
    ROW(TEST, OPERATION_COPY, INSTRUCTION_FUSIBLE),
    ROW(ADD, OPERATION_COPY, INSTRUCTION_FUSIBLE),
    ROW(SUB, OPERATION_COPY, INSTRUCTION_FUSIBLE),
    ROW(AND, OPERATION_COPY, INSTRUCTION_FUSIBLE),
    ROW(INC, OPERATION_COPY, INSTRUCTION_FUSIBLE),
    ROW(DEC, OPERATION_COPY, INSTRUCTION_FUSIBLE),
    ROW(CLC, OPERATION_COPY, 0),
    ROW(STC, OPERATION_COPY, 0),
    ROW(CMC, OPERATION_COPY, 0),
    /* These can fault on their operands. */
    ROW(DIV, OPERATION_NATIVE, 0),
    ROW(IDIV, OPERATION_NATIVE, 0),
    ROW(LDMXCSR, OPERATION_NATIVE, 0),
    ROW(PUSHF, OPERATION_PUSHF, 0),
    ROW(PUSHFD, OPERATION_PUSHF, 0),
    ROW(PUSHFQ, OPERATION_PUSHF, 0),
    ROW(POPF, OPERATION_LOAD_FLAGS, 0),
    ROW(POPFD, OPERATION_LOAD_FLAGS, 0),
    ROW(POPFQ, OPERATION_LOAD_FLAGS, 0),
    ROW(IRET, OPERATION_LOAD_FLAGS, INSTRUCTION_IRET),
    ROW(IRETD, OPERATION_LOAD_FLAGS, INSTRUCTION_IRET),
    ROW(IRETQ, OPERATION_IRET, INSTRUCTION_IRET),
    ROW(SYSCALL, OPERATION_SYSCALL, 0),
    ROW(SYSRET, OPERATION_SYSRET, 0),
    ROW(INT, OPERATION_INT, 0),
    ROW(INT3, OPERATION_INT, 0),
    ROW(STI, OPERATION_STI, INSTRUCTION_STI),
    ROW(CLI, OPERATION_CLI, 0),
    ROW(HLT, OPERATION_HLT, INSTRUCTION_HLT),
    ROW(CPUID, OPERATION_CPUID, INSTRUCTION_CPUID),
    ROW(RDMSR, OPERATION_RDMSR, 0),
    ROW(WRMSR, OPERATION_WRMSR, 0),
    ROW(RDPMC, OPERATION_RDPMC, 0),
};

static const ZydisMnemonic sensitive_mnemonics[SENSITIVE_COUNT] = {
#define SENSITIVE(name) [SENSITIVE_##name] = ZYDIS_MNEMONIC_##name
    SENSITIVE(CPUID),    SENSITIVE(INT),      SENSITIVE(PAUSE),   SENSITIVE(SMSW),    SENSITIVE(VMCALL),
    SENSITIVE(VMCLEAR),  SENSITIVE(VMLAUNCH), SENSITIVE(VMPTRLD), SENSITIVE(VMPTRST), SENSITIVE(VMREAD),
    SENSITIVE(VMRESUME), SENSITIVE(VMWRITE),  SENSITIVE(VMXOFF),  SENSITIVE(VMXON),   SENSITIVE(INVEPT),
    SENSITIVE(RDPMC),    SENSITIVE(RDMSR),    SENSITIVE(WRMSR),   SENSITIVE(HLT),     SENSITIVE(INVD),
    SENSITIVE(INVLPG),   SENSITIVE(XSETBV),   SENSITIVE(CLTS),    SENSITIVE(LMSW),    SENSITIVE(VMRUN),
    SENSITIVE(STGI),     SENSITIVE(CLGI),
#undef SENSITIVE
};

static enum sensitive_kind get_sensitive_kind(const struct instruction *instruction,
                                              const ZydisDecodedInstruction *about)
{
    if (instruction->classes & INSTRUCTION_IRET)
        return SENSITIVE_IRET;
    if (about->mnemonic == ZYDIS_MNEMONIC_MOV)
        return about->opcode_map == ZYDIS_OPCODE_MAP_0F ? SENSITIVE_READ_CR + about->opcode % 4 : SENSITIVE_NONE;
    for (uint32_t kind = 0; kind < SENSITIVE_COUNT; kind++)
        if (sensitive_mnemonics[kind] == about->mnemonic)
            return kind;
    return SENSITIVE_NONE;
}

static void classify_sensitive(struct instruction *instruction, const ZydisDecodedInstruction *about)
{
    instruction->sensitive = get_sensitive_kind(instruction, about);
    instruction->modrm_reg = about->raw.modrm.reg | about->raw.rex.R << 3;
    instruction->modrm_rm = about->raw.modrm.rm | about->raw.rex.B << 3;
    instruction->operand_bits = about->operand_width;
}

static enum operation operation_of_category(const ZydisDecodedInstruction *about)
{
    switch (about->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return OPERATION_JCC;
    case ZYDIS_CATEGORY_PREFETCH:
        return OPERATION_NOP;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_LOGICAL_FP:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_SSE:
        return OPERATION_COPY;
    default:
        break;
    }
    if (!(about->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)))
        return OPERATION_NATIVE;
    bool fills = (about->opcode & ~1) == OPCODE_MOVS || (about->opcode & ~1) == OPCODE_STOS;
    return fills && about->address_width == 64 ? OPERATION_REPEAT_FILL : OPERATION_REPEAT;
}

static void classify(struct instruction *instruction, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *about = &decoded->about;
    const ZydisDecodedOperand *first = &decoded->operands[0];
    instruction->operation = operation_of_category(about);
    for (size_t i = 0; i < COUNT_OF(specials); i++) {
        if (specials[i].mnemonic == about->mnemonic) {
            instruction->operation = specials[i].operation;
            instruction->classes = specials[i].classes;
        }
    }
    if (about->meta.category == ZYDIS_CATEGORY_PREFETCH)
        instruction->classes |= INSTRUCTION_PREFETCH;
    if (about->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
        (about->mnemonic == ZYDIS_MNEMONIC_XCHG && first->type == ZYDIS_OPERAND_TYPE_MEMORY))
        instruction->classes |= INSTRUCTION_LOCKED;
    if (about->mnemonic != ZYDIS_MNEMONIC_MOV)
        return;
    if (is_register(first, ZYDIS_REGISTER_CR3) || is_register(first, ZYDIS_REGISTER_CR4))
        instruction->classes |= INSTRUCTION_FLUSH_TLB;
    if (is_register(first, ZYDIS_REGISTER_SS)) {
        instruction->operation = OPERATION_MOV_SS;
        instruction->classes |= INSTRUCTION_MOV_SS;
    }
}

static enum branch_kind branch_kind(const struct instruction *instruction, const struct decoded *decoded)
{
    bool direct = decoded->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (decoded->about.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || instruction->classes & INSTRUCTION_IRET)
        return BRANCH_FAR;
    switch (decoded->about.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return BRANCH_CONDITIONAL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return direct ? BRANCH_JUMP : BRANCH_INDIRECT_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return direct ? BRANCH_CALL : BRANCH_INDIRECT_CALL;
    case ZYDIS_CATEGORY_RET:
        return BRANCH_RETURN;
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_SYSRET:
        return BRANCH_FAR;
    default:
        return BRANCH_NONE;
    }
}

static bool is_stack_slot(const ZydisDecodedOperand *operand)
{
    return operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && register_number(operand->mem.base) == RSP;
}

static struct address address_of(const ZydisDecodedInstruction *about, const ZydisDecodedOperand *operand)
{
    struct address address = {
        .displacement = operand->mem.disp.value,
        .size = operand->size / 8,
        .base = register_number(operand->mem.base),
        .index = register_number(operand->mem.index),
        .scale = operand->mem.scale,
        .bits = is_stack_slot(operand) ? about->stack_width : about->address_width,
        .load = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .store = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
    };
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN && operand->mem.segment == ZYDIS_REGISTER_FS)
        address.segment_base = MSR_FS_BASE;
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN && operand->mem.segment == ZYDIS_REGISTER_GS)
        address.segment_base = MSR_GS_BASE;
    if (address.base == RIP_REGISTER)
        address.displacement += about->length;
    if (is_stack_slot(operand) && address.store)
        address.displacement = -(int64_t)address.size;
    return address;
}

/* Zydis has NOP, CLFLUSH, INVLPG and the prefetches load their operand. They only name it. */
static void find_addresses(struct instruction *instruction, const struct decoded *decoded)
{
    bool named_only = instruction->operation == OPERATION_NOP || instruction->operation == OPERATION_LEA ||
                      instruction->classes & INSTRUCTION_INVLPG;
    for (uint32_t i = 0; i < decoded->about.operand_count && instruction->access_count < ACCESS_LIMIT; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        struct address *address = &instruction->addresses[instruction->access_count];
        *address = address_of(&decoded->about, operand);
        instruction->names_address = named_only;
        instruction->access_count += !named_only;
        if (is_stack_slot(operand))
            instruction->stack_change = (int8_t)(address->store ? -address->size : address->size);
    }
}

static bool run_zydis(struct decoded *decoded, const void *bytes, uint32_t size, uint8_t bits)
{
    ZydisDecoder decoder;
    if (bits == 64)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else if (bits == 32)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    else
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_16, ZYDIS_STACK_WIDTH_16);
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->about, decoded->operands));
}

APART void decode(struct instruction *instruction, const uint64_t bytes[2], uint32_t size, uint8_t bits,
                  uint64_t copy[2])
{
    struct decoded decoded;
    *instruction = (struct instruction){.code_bits = bits};
    if (!run_zydis(&decoded, bytes, size, bits))
        return;
    instruction->length = decoded.about.length;
    for (uint32_t i = 0; 8 * i < instruction->length; i++) {
        instruction->byte_masks[i] = low_bits(8 * (instruction->length - 8 * i));
        instruction->bytes[i] = bytes[i] & instruction->byte_masks[i];
    }
    classify(instruction, &decoded);
    classify_sensitive(instruction, &decoded.about);
    instruction->branch = branch_kind(instruction, &decoded);
    find_addresses(instruction, &decoded);
    plan(instruction, &decoded, copy);
}
