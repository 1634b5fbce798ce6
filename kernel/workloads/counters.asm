; Loops for counting. Their tables give the number of instructions and branches, but not the registers or flags.

%include "kernel/workloads/workload.inc"

SLOT_QUIT equ 0
SLOT_BEFORE equ 32
SLOT_AFTER equ 33

%macro MAY_QUIT 0
    ACCESS IS_LOAD, 8 * SLOT_QUIT, 8, or r15, [rsi + 8 * SLOT_QUIT]
%endmacro

%macro MISS_CACHES 0
    PLAIN 0, clflush [rsi + 8 * 16]
    PLAIN 0, mfence
    LOAD rdi, 16
%endmacro

; One branch, which any predictor gets right
%macro counted 0
    STEP
    PLAIN 0, nop
%endmacro
WORKLOAD workload_counted, counted

; Nearly as many branches as instructions
%macro branchy 0
    %rep 4
        BRANCH_TAKEN
        BRANCH_UNTAKEN
        JUMP
    %endrep
    STEP
    PLAIN 0, nop
%endmacro
WORKLOAD workload_branchy, branchy

; Each kind of near branch, and of plain access
%macro varied 0
    BRANCH_TAKEN
    BRANCH_UNTAKEN
    LOAD rbx, 1
    STEP
    STORE rbx, 2
    CALL_RETURN
    JUMP_INDIRECT rbp
%endmacro
WORKLOAD workload_varied, varied

; A REP string counts once.
%macro string 0
    PLAIN 0, lea rdi, [rsi + 8 * STORE_SLOT]
    PLAIN 0, mov ecx, 5
    PLAIN IS_MICROCODED, rep stosb
    STEP
    PLAIN 0, nop
%endmacro
WORKLOAD workload_string, string

; For CPL 0 and the count of instructions alone
%macro far_return 0
    PLAIN 0, mov rbx, rsp
    PLAIN 0, push KERNEL_SS
    PLAIN 0, push rbx
    PLAIN 0, pushfq
    PLAIN 0, push KERNEL_CS
    PLAIN 0, lea rbx, [%%back]
    PLAIN 0, push rbx
    PLAIN IS_MICROCODED, iretq
%%back:
    STEP
    PLAIN 0, nop
%endmacro
WORKLOAD workload_iret, far_return

; A hypervisor completes each CPUID. They come first and in a row, so that a short period wraps on one. Any leaf will do.
%macro identify 0
    %rep 12
        PLAIN IS_MICROCODED, cpuid
    %endrep
    MAY_QUIT
    STEP
    PLAIN 0, nop
%endmacro
WORKLOAD workload_cpuid, identify

; Between two CPUIDs lies either no instruction or one, so a period of 1 is left with and without counted VM entries.
%macro identify_and_nop 0
    %rep 4
        PLAIN IS_MICROCODED, cpuid
        PLAIN IS_MICROCODED, cpuid
        PLAIN 0, nop
    %endrep
    STEP
    PLAIN 0, nop
%endmacro
WORKLOAD workload_cpuid_and_nop, identify_and_nop

; Reads the stopped counter with the MSR in EBX, writes it back, and reads it again by the RDPMC index in EBP.
%macro access_msr 0
    PLAIN 0, mov ecx, ebx
    PLAIN IS_MICROCODED, rdmsr
    PLAIN IS_MICROCODED, wrmsr
    PLAIN 0, mov ecx, ebp
    PLAIN IS_MICROCODED, rdpmc
    STEP
    PLAIN 0, nop
%endmacro
WORKLOAD workload_msr, access_msr

; Moves every event: each turn goes to memory, and takes a branch that hangs on a random bit. The NOP that the branch
; skips is left out of the table, which so gives the least number of instructions.
%macro restless 0
    MISS_CACHES
    PLAIN 0, imul rbx, rbx, 0x2c9277b5
    PLAIN 0, add rbx, 1
    PLAIN IS_BRANCH | IS_CONDITIONAL, js %%skipped
    nop
%%skipped:
    MAY_QUIT
    STEP
%endmacro
WORKLOAD workload_restless, restless

%macro READ_COUNTER 1
    PLAIN 0, lfence
    PLAIN 0, mov ecx, ebp
    PLAIN IS_MICROCODED, rdpmc
    ACCESS IS_STORE, 8 * %1, 4, mov [rsi + 8 * %1], eax
    ACCESS IS_STORE, 8 * %1 + 4, 4, mov [rsi + 8 * %1 + 4], edx
%endmacro

; Reads the counter with the RDPMC index in EBP before and after a trip to memory.
%macro read_twice 0
    READ_COUNTER SLOT_BEFORE
    MISS_CACHES
    READ_COUNTER SLOT_AFTER
    STEP
%endmacro
WORKLOAD workload_rdpmc, read_twice
