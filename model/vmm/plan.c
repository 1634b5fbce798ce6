/* Decides whether the host can run an instruction, and prepares its operands or its copy for interpret.c. */
#include "model/vmm/decoded.h"

#define PREFIX_FS           0x64
#define PREFIX_GS           0x65
#define PREFIX_ADDRESS_SIZE 0x67
#define REX_INDEX_AND_BASE  0x03
#define MODRM_REGISTER      0x38
#define OPCODE_LOOPNE       0xe0 /* the opcodes of Jcc are all lower */
#define OPCODE_RET          0xc3

/* Returns false for an operand that the host cannot read or write by hand. */
static bool take_operand(struct instruction *instruction, const ZydisDecodedOperand *operand, struct operand *taken)
{
    switch (operand->type) {
    case ZYDIS_OPERAND_TYPE_REGISTER:
        *taken = (struct operand){OPERAND_REGISTER, register_number(operand->reg.value)};
        return is_gpr(operand->reg.value) && operand->size > 8;
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        taken->kind = operand->imm.is_relative ? OPERAND_RELATIVE : OPERAND_IMMEDIATE;
        instruction->immediate = operand->imm.value.s + (operand->imm.is_relative ? instruction->length : 0);
        return true;
    default:
        *taken = (struct operand){OPERAND_MEMORY, 0};
        return operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
    }
}

static bool take_condition(struct instruction *instruction, const ZydisDecodedInstruction *about)
{
    if (about->opcode < OPCODE_LOOPNE) {
        instruction->condition = about->opcode % 16;
        return true;
    }
    instruction->condition = about->mnemonic == ZYDIS_MNEMONIC_LOOP ? CONDITION_LOOP : CONDITION_RCX_ZERO;
    return about->address_width == 64 &&
           (about->mnemonic == ZYDIS_MNEMONIC_LOOP || about->mnemonic == ZYDIS_MNEMONIC_JRCXZ);
}

/* Returns false where the form is one to leave to a copy or to the guest. */
static bool take_operands(struct instruction *instruction, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *about = &decoded->about;
    const ZydisDecodedOperand *first = &decoded->operands[0], *second = &decoded->operands[1];
    const struct operand stack = {OPERAND_MEMORY, instruction->access_count - 1};
    bool whole_words = about->operand_width == 64 && instruction->branch != BRANCH_FAR;
    instruction->operand_bits = about->operand_width;
    instruction->target = instruction->source = stack;

    if (instruction->operation == OPERATION_JCC && !take_condition(instruction, about))
        return false;
    if (instruction->operation == OPERATION_MOV_SS)
        return take_operand(instruction, second, &instruction->source);
    if (about->mnemonic == ZYDIS_MNEMONIC_MOV || about->mnemonic == ZYDIS_MNEMONIC_LEA)
        return about->operand_width >= 32 && take_operand(instruction, first, &instruction->target) &&
               take_operand(instruction, second, &instruction->source);
    if (about->mnemonic == ZYDIS_MNEMONIC_POP)
        return whole_words && first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
               take_operand(instruction, first, &instruction->target);
    if (about->mnemonic == ZYDIS_MNEMONIC_RET)
        return whole_words && about->operand_count_visible == 0;
    return whole_words && take_operand(instruction, first, &instruction->source);
}

/* A copy runs in the host, on the guest's registers but for RSP, and must not be able to fault. */
static bool copyable_operand(const ZydisDecodedInstruction *about, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        return operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM && operand->size <= 8 * SSE_SIZE &&
               about->meta.category != ZYDIS_CATEGORY_BITBYTE; /* BT reaches beyond its operand */
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
        return true;
    ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
    return class == ZYDIS_REGCLASS_FLAGS || class == ZYDIS_REGCLASS_XMM ||
           (is_gpr(operand->reg.value) && register_number(operand->reg.value) != RSP);
}

static enum operation copy_operation(const struct instruction *instruction, const struct decoded *decoded)
{
    if (instruction->code_bits != 64 || instruction->classes & INSTRUCTION_LOCKED)
        return OPERATION_NATIVE;
    for (uint32_t i = instruction->rax_for_rsp; i < decoded->about.operand_count; i++)
        if (!copyable_operand(&decoded->about, &decoded->operands[i]))
            return OPERATION_NATIVE;
    switch (decoded->about.meta.isa_ext) {
    case ZYDIS_ISA_EXT_BASE:
    case ZYDIS_ISA_EXT_LONGMODE:
        return OPERATION_COPY;
    case ZYDIS_ISA_EXT_SSE:
    case ZYDIS_ISA_EXT_SSE2:
        return OPERATION_SSE_COPY;
    default:
        return OPERATION_NATIVE;
    }
}

/* The same instruction with [rsp + 8] as its memory operand. Returns the length. */
static uint32_t redirect(const ZydisDecodedInstruction *about, const uint8_t *bytes, uint8_t *copy)
{
    uint32_t size = 0, modrm = about->raw.modrm.offset;
    for (uint32_t i = 0; i < modrm; i++) {
        bool prefix = i < about->raw.prefix_count, rex = prefix && bytes[i] >> 4 == 4;
        if (!prefix || (bytes[i] != PREFIX_FS && bytes[i] != PREFIX_GS && bytes[i] != PREFIX_ADDRESS_SIZE))
            copy[size++] = rex ? bytes[i] & ~REX_INDEX_AND_BASE : bytes[i];
    }
    const uint8_t operand[] = {(bytes[modrm] & MODRM_REGISTER) | 0x44, 0x24, 8};
    uint32_t immediate_size = about->raw.imm[0].size / 8;
    memcpy(copy + size, operand, sizeof(operand));
    memcpy(copy + size + sizeof(operand), bytes + about->length - immediate_size, immediate_size);
    return size + sizeof(operand) + immediate_size;
}

/* As in `sub rsp, 8`. */
static bool adjusts_stack(const struct decoded *decoded)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];
    return is_register(first, ZYDIS_REGISTER_RSP) && first->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM &&
           decoded->about.operand_count_visible == 2 && decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

static void make_copy(struct instruction *instruction, const struct decoded *decoded, uint64_t copy[2])
{
    uint64_t words[4] = {instruction->bytes[0], instruction->bytes[1]};
    uint8_t *bytes = (uint8_t *)words;
    uint32_t size = instruction->length;
    instruction->rax_for_rsp = adjusts_stack(decoded);
    if (instruction->rax_for_rsp)
        bytes[decoded->about.raw.modrm.offset] ^= RSP ^ RAX;
    instruction->operation = copy_operation(instruction, decoded);
    if (instruction->operation != OPERATION_NATIVE && instruction->access_count)
        size = redirect(&decoded->about, (const uint8_t *)instruction->bytes, bytes);
    if (size > INSTRUCTION_LIMIT)
        instruction->operation = OPERATION_NATIVE;
    if (instruction->operation == OPERATION_NATIVE)
        return;
    bytes[size] = OPCODE_RET;
    /* QEMU translates the slot again after any write. */
    for (uint32_t i = 0; i <= size / 8; i++)
        if (copy[i] != words[i])
            copy[i] = words[i];
    instruction->copy = copy;
}

void plan(struct instruction *instruction, const struct decoded *decoded, uint64_t copy[2])
{
    switch (instruction->operation) {
    case OPERATION_MOVE:
    case OPERATION_LEA:
    case OPERATION_JCC:
    case OPERATION_BRANCH:
    case OPERATION_MOV_SS:
        if (take_operands(instruction, decoded))
            break;
        instruction->operation = OPERATION_NATIVE;
        if (decoded->about.mnemonic == ZYDIS_MNEMONIC_MOV)
            make_copy(instruction, decoded, copy);
        break;
    case OPERATION_COPY:
        make_copy(instruction, decoded, copy);
        break;
    case OPERATION_INT:
        instruction->immediate = decoded->about.operand_count_visible ? decoded->operands[0].imm.value.s : VECTOR_BP;
        break;
    default:
        break;
    }
}
