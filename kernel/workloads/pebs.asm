; The loops that PEBS samples. No arithmetic follows a load of its operand, and no branch follows arithmetic, so no core
; fuses two of their instructions. Most instructions change a register, so that a neighbour's state does not pass.

%include "kernel/workloads/workload.inc"

; A taken branch in every four instructions, to fill the LBRs within a short period.
%macro mixed_with 1
    LOAD rax, 0
    LOAD rcx, 1
    JUMP
    LOAD rdx, 2
    STORE rbx, 0
    BRANCH_TAKEN
    LOAD rax, 3
    BRANCH_UNTAKEN
    %1 5, 4
    STEP
    %1 5, 5
%endmacro
%macro mixed 0
    mixed_with LOAD_VECTOR
%endmacro
WORKLOAD workload_mixed, mixed
; For WINDOW_AVX
%macro mixed_vex 0
    mixed_with LOAD_VECTOR_VEX
%endmacro
WORKLOAD workload_mixed_vex, mixed_vex

; Loops that are dense in one event, yet have other instructions for a wrong eventing IP to fall on.
%macro loads 0
    LOAD rax, 0
    LOAD rcx, 1
    LOAD rdx, 2
    LOAD rbx, 3
    STEP
    LOAD rax, 4
    LOAD rcx, 5
    LOAD rdx, 6
    LOAD rbx, 7
%endmacro
WORKLOAD workload_loads, loads

%macro stores 0
    STORE rax, 0
    STORE rcx, 1
    STORE rdx, 2
    STORE rbx, 3
    STEP
    STORE r8, 4
    STORE r9, 5
    STORE r10, 6
    STORE r11, 7
%endmacro
WORKLOAD workload_stores, stores

%macro branches 0
    BRANCH_TAKEN
    JUMP
    BRANCH_TAKEN
    CONSTANT rbx, 0x1111
    BRANCH_UNTAKEN
    BRANCH_TAKEN
    STEP
    JUMP
%endmacro
WORKLOAD workload_branches, branches

; One of each kind of instruction. Only instruction and branch events are exact on it.
%macro kinds 0
    LOAD rax, 0
    BRANCH_UNTAKEN
    CONSTANT rbx, 0x1111
    CALL_RETURN
    STORE rax, 0
    JUMP_INDIRECT rbp
    LOAD_VECTOR 9, 1
    BRANCH_TAKEN
    PLAIN 0, nop
    CALL_RETURN rbp
    STEP
    LOAD_VECTOR 9, 2
    CONSTANT rbx, 0x2222
%endmacro
WORKLOAD workload_kinds, kinds

; For CPL 0 alone. Its one load is the MOV to SS, and STI's shadow covers the CLI. A turn has seven instructions, so
; that records which are 257 or 258 apart fall on each of them.
%macro shadows 0
    CONSTANT rbx, KERNEL_SS
    STORE rbx, 0
    ACCESS IS_LOAD | IS_SHADOW, 8 * STORE_SLOT, 2, mov ss, [rsi + 8 * STORE_SLOT]
    STEP
    PLAIN IS_SHADOW, sti
    PLAIN 0, cli
%endmacro
WORKLOAD workload_shadows, shadows
