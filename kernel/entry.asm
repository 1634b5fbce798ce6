; The ways into the kernel, and the few routines that a trap handler must know by address.

%include "kernel/segments.inc"

extern trap_dispatch

NMI_WRITES equ 8 ; in struct cpu
VECTOR_NMI equ 2
WAKE_CLASS equ 0xd ; of VECTOR_WAKE
FRAME_CS equ 8
FRAME_SS equ 32
; #DF, #TS, #NP, #SS, #GP, #PF, #AC, #CP, #VC and #SX push an error code.
%assign WITH_ERROR_CODE 1 << 8 | 0x1f << 10 | 1 << 17 | 1 << 21 | 3 << 29

%macro push_all 1-*
    %rep %0
        push %1
        %rotate 1
    %endrep
%endmacro

%macro pop_all 1-*
    %rep %0
        %rotate -1
        pop %1
    %endrep
%endmacro

%define FRAME_REGISTERS rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
%define CALLEE_SAVED rbx, rbp, r12, r13, r14, r15

section .text

align 16
global trap_stubs
trap_stubs:
%assign vector 0
%rep 256
    %if vector >= 32 || !(WITH_ERROR_CODE >> (vector & 31) & 1)
        push 0
    %endif
    push vector
    jmp trap_common
    align 16
    %assign vector vector + 1
%endrep

; Counters still run here, so the writes that stop them come first, with no branch taken.
global nmi_entry
nmi_entry:
    push_all rax, rcx, rdx
    mov ecx, [gs:NMI_WRITES]
    jrcxz .stopped
    mov eax, [gs:NMI_WRITES + 4]
    mov edx, 0
    wrmsr
    mov ecx, [gs:NMI_WRITES + 8]
    jrcxz .stopped
    mov eax, [gs:NMI_WRITES + 12]
    wrmsr
.stopped:
    pop_all rax, rcx, rdx
    push 0
    push VECTOR_NMI
trap_common:
    push_all FRAME_REGISTERS
    cld
    mov rdi, rsp
    call trap_dispatch
    pop_all FRAME_REGISTERS
    add rsp, 16
    iretq

global leave_user_entry
leave_user_entry:
    mov qword [rsp + FRAME_CS], KERNEL_CS
    mov qword [rsp + FRAME_SS], KERNEL_SS
    iretq

; A #GP between probes_start and probes_end goes on at probe_failed.
global probes_start, probes_end, probe_failed, rdmsr_safe, wrmsr_safe, rdpmc_safe

%macro read_probe 1
    mov ecx, edi
    %1
    mov [rsi], eax
    mov [rsi + 4], edx
    mov eax, 1
    ret
%endmacro

probes_start:
rdmsr_safe:
    read_probe rdmsr
rdpmc_safe:
    read_probe rdpmc
wrmsr_safe:
    mov ecx, edi
    mov eax, esi
    mov rdx, rsi
    shr rdx, 32
    wrmsr
    mov eax, 1
    ret
probes_end:
probe_failed:
    xor eax, eax
    ret

; A #GP in the work goes on at guarded_call_failed, on the stack that was saved.
global guarded_call, guarded_call_failed
guarded_call:
    push_all CALLEE_SAVED
    pushfq
    mov [rdx], rsp
    mov rax, rdi
    mov rdi, rsi
    call rax
    pop rcx
    mov eax, 1
    pop_all CALLEE_SAVED
    ret
guarded_call_failed:
    popfq
    xor eax, eax
    pop_all CALLEE_SAVED
    ret

%macro admit_wake 0
    mov eax, WAKE_CLASS - 1
    mov cr8, rax
    sti
%endmacro

global halt_until_woken, halt_instruction, take_pending_interrupts
take_pending_interrupts:
    admit_wake
    nop
    jmp hold_off_wake
halt_until_woken:
    admit_wake
halt_instruction:
    hlt
hold_off_wake:
    cli
    mov eax, WAKE_CLASS
    mov cr8, rax
    ret
