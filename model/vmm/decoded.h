/* An instruction as Zydis describes it, for decode.c and plan.c. */
#pragma once

#include "model/vmm/decode.h"

#include <Zydis/Decoder.h>

struct decoded {
    ZydisDecodedInstruction about;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Fills in what the host needs to run the instruction, or else makes its operation OPERATION_NATIVE. */
void plan(struct instruction *instruction, const struct decoded *decoded, uint64_t copy[2]);

static inline bool is_gpr(ZydisRegister name)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(name);
    return class >= ZYDIS_REGCLASS_GPR8 && class <= ZYDIS_REGCLASS_GPR64;
}

static inline uint8_t register_number(ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP)
        return RIP_REGISTER;
    if (!is_gpr(name))
        return NO_REGISTER;
    return ZydisRegisterGetId(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
}

static inline bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}
