; L2's code, the VM entries and the exception handlers that nested.h declares.

default rel
global handlers, last_exception, enter_vmx_guest, enter_svm_guest
global guest_cpuid, guest_lmsw, guest_smsw, guest_xsetbv, guest_int, guest_jumps

HOST_RSP equ 0x6c14
HOST_RIP equ 0x6c16

section .data
handlers: dq 6, invalid_opcode, 0, 13, general_protection, 0, 0x80, guest_cpuid, 0, 0, 0, 0
last_exception: dq 0

section .text

general_protection:
    add rsp, 8
    mov qword [last_exception], 13
    jmp skip_instruction
invalid_opcode:
    mov qword [last_exception], 6
skip_instruction:
    add qword [rsp], 3
    iretq

; L2 changes RAX, RCX and RDX only, since its CPUID always exits.
enter_vmx_guest:
    push rsi
    mov eax, HOST_RSP
    vmwrite rax, rsp
    mov eax, HOST_RIP
    lea rdx, [.exited]
    vmwrite rax, rdx
    test dil, dil
    jz .launch
    vmresume
    jmp .failed
.launch:
    vmlaunch
.failed:
    pushfq
    pop rax
    pop rsi
    ret
.exited:
    pop rsi
    mov [rsi], rax
    xor eax, eax
    ret

enter_svm_guest:
    mov rax, rdi
    clgi
    vmrun
    stgi
    ret

guest_lmsw:
    mov eax, 0xb
    lmsw ax
    cpuid
guest_smsw:
    smsw eax
    cpuid
guest_xsetbv:
    xor ecx, ecx
    xgetbv
    xsetbv
    cpuid
guest_int:
    int 0x80
    ud2
guest_jumps:
%rep 50
    jmp short $ + 2
%endrep
guest_cpuid:
    cpuid
