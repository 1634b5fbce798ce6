/* One instruction at a time: in the host where that is safe, else in the guest under the trap flag. */
#pragma once

#include "model/vmm/decode.h"

enum outcome {
    OUTCOME_RETIRED,
    OUTCOME_FAULTED,  /* the exception has been delivered */
    OUTCOME_DECLINED, /* nothing has changed, and the guest must run the instruction itself */
};

/* Runs the next instruction, unless an event comes first. */
void step(struct vcpu *vcpu);
/* Runs an instruction for the guest, and retires it. Returns false if the host cannot. */
bool complete(struct vcpu *vcpu, const struct instruction *instruction);

/* Retires an instruction whose effects the caller has emulated. */
void skip_instruction(struct vcpu *vcpu, const struct instruction *instruction);
/* The linear address of the instruction's first memory operand */
uint64_t get_operand_address(const struct vcpu *vcpu, const struct instruction *instruction);

/* The two ways of the host. Each finds `retired` filled in for an instruction that falls through, and corrects it. */
enum outcome interpret(struct vcpu *vcpu, const struct instruction *instruction, struct retired *retired);
enum outcome run_system_instruction(struct vcpu *vcpu, const struct instruction *instruction, struct retired *retired);
/* Does the rounds of a REP STOS or REP MOVS up to the end of a page, but never the last. Returns false for none. */
bool fill_ahead(struct vcpu *vcpu, const struct instruction *instruction, struct retired *retired);
