; Macros that assemble a loop together with the table that lib/workload.h describes:
;
;   %macro short_loop 0
;       STEP
;       LOAD rbx, 0
;   %endmacro
;   WORKLOAD workload_short, short_loop     ; extern const struct workload workload_short;
;
; A body has one STEP, and no other instruction of it may change the flags, RSI, R14 or R15. WORKLOAD closes the loop
; with a conditional branch, which a core would fuse with a STEP just before it.

%include "kernel/segments.inc"

bits 64
default rel

IS_LOAD equ 1 << 0
IS_STORE equ 1 << 1
IS_BRANCH equ 1 << 2
IS_TAKEN equ 1 << 3
IS_CONDITIONAL equ 1 << 4
IS_CALL equ 1 << 5
IS_RETURN equ 1 << 6
IS_INDIRECT equ 1 << 7
IS_LOCKED equ 1 << 8
IS_SHADOW equ 1 << 9
IS_MARKED equ 1 << 10
IS_MICROCODED equ 1 << 11

EFFECT_NONE equ 0
EFFECT_LOAD equ 1
EFFECT_LOAD_VECTOR equ 2
EFFECT_CONSTANT equ 3
EFFECT_CODE equ 4
EFFECT_STEP equ 5
EFFECT_LOAD_VEX equ 6

STORE_SLOT equ 32

%assign number 0
%macro NUMBER_REGISTERS 1-*
    %rep %0
        %xdefine number_of_%1 number
        %assign number number + 1
        %rotate 1
    %endrep
%endmacro
NUMBER_REGISTERS rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15

extern window_leave

; TABULATE start, end, flags, operand, size, effect, register
%macro TABULATE 7
    %if tabulate
        [section .rodata]
        dw %1 - loop_start, %3, %4
        db %2 - %1, %5, %6, %7
        __?SECT?__
        %assign rows rows + 1
    %endif
%endmacro

; ROW flags, operand, size, effect, register, instruction
%macro ROW 6+
%%start:
    %6
%%end:
    TABULATE %%start, %%end, %1, %2, %3, %4, %5
%endmacro

; An instruction that changes no register, or none that a suite checks: PLAIN flags, instruction
%macro PLAIN 2+
    ROW %1, 0, 0, EFFECT_NONE, 0, %2
%endmacro

; The same with a memory operand: ACCESS flags, offset from RSI, size, instruction
%macro ACCESS 4+
    ROW %1, %2, %3, EFFECT_NONE, 0, %4
%endmacro

%macro STEP 0
    ROW 0, 0, 0, EFFECT_STEP, 0, add r15, r14
%endmacro

; LOAD register, slot from 0 to 31
%macro LOAD 2
    ROW IS_LOAD, 8 * (%2), 8, EFFECT_LOAD, number_of_%1, mov %1, [rsi + 8 * (%2)]
%endmacro

; LOAD_VECTOR number, slot
%macro LOAD_VECTOR 2
    ROW IS_LOAD, 8 * (%2), 8, EFFECT_LOAD_VECTOR, %1, movq xmm%1, [rsi + 8 * (%2)]
%endmacro

%macro LOAD_VECTOR_VEX 2
    ROW IS_LOAD, 8 * (%2), 8, EFFECT_LOAD_VEX, %1, vmovq xmm%1, [rsi + 8 * (%2)]
%endmacro

; STORE register, slot from 0 to 31
%macro STORE 2
    ACCESS IS_STORE, 8 * (STORE_SLOT + %2), 8, mov [rsi + 8 * (STORE_SLOT + %2)], %1
%endmacro

; CONSTANT register, value below 65,536
%macro CONSTANT 2
    ROW 0, %2, 0, EFFECT_CONSTANT, number_of_%1, mov %1, %2
%endmacro

; Taken branches leap a trap, so that the target is not the fall-through.
%macro JUMP 0
    PLAIN IS_BRANCH | IS_TAKEN, jmp short %%target
    int3
%%target:
%endmacro

%macro JUMP_INDIRECT 1
    ROW 0, %%target - loop_start, 0, EFFECT_CODE, number_of_%1, lea %1, [%%target]
    PLAIN IS_BRANCH | IS_TAKEN | IS_INDIRECT, jmp %1
    int3
%%target:
%endmacro

; The carry flag is clear from the loop's start up to the STEP, so these two belong there.
%macro BRANCH_TAKEN 0
    PLAIN IS_BRANCH | IS_TAKEN | IS_CONDITIONAL, jnc short %%target
    int3
%%target:
%endmacro

%macro BRANCH_UNTAKEN 0
    PLAIN IS_BRANCH | IS_CONDITIONAL, jc loop_start - 1
%endmacro

; A call, the return, and a jump over the return. Given a register, the call goes through it.
%macro CALL_RETURN 0-1
    %if %0
        ROW 0, %%callee - loop_start, 0, EFFECT_CODE, number_of_%1, lea %1, [%%callee]
        ROW IS_BRANCH | IS_TAKEN | IS_CALL | IS_INDIRECT | IS_STORE, 0, 8, EFFECT_NONE, 0, call %1
    %else
        ROW IS_BRANCH | IS_TAKEN | IS_CALL | IS_STORE, 0, 8, EFFECT_NONE, 0, call %%callee
    %endif
%%back:
    jmp short %%after
%%callee:
    ROW IS_BRANCH | IS_TAKEN | IS_RETURN | IS_LOAD, 0, 8, EFFECT_NONE, 0, ret
%%after:
    TABULATE %%back, %%callee, IS_BRANCH | IS_TAKEN, 0, 0, EFFECT_NONE, 0
%endmacro

%macro POP_WRITE 0
    pop rcx
    pop rax
    pop rdx
%endmacro

; WINDOW label, body, user. window.c knows the size of the code before the label, and window.h what runs after the loop.
%macro WINDOW 3
    %xdefine loop_start %1
    align 64, int3
    wrmsr
    POP_WRITE
    wrmsr
    %if %3
        iretq
    %endif
%1:
    %2
    PLAIN IS_BRANCH | IS_TAKEN | IS_CONDITIONAL, jnc %1
    %if %3
        int VECTOR_LEAVE_USER
    %endif
    POP_WRITE
    wrmsr
    POP_WRITE
    jrcxz %%stopped
    wrmsr
%%stopped:
    jmp window_leave wrt ..plt
%endmacro

%macro WORKLOAD 2
    section .rodata
    align 2, db 0
%1_table:
    section .text
    %assign rows 0
    %assign tabulate 1
    WINDOW %1_kernel, %2, 0
    %assign tabulate 0
    WINDOW %1_user, %2, 1
    section .data
    align 8, db 0
    global %1:data hidden
%1:
    dq %1_kernel, %1_user, %1_table, rows
%endmacro
