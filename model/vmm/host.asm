; The host's ways in and out, declared in host.h. It runs with the global interrupt flag clear but in host_window.

default rel
extern host_exception, start_other_cpu
global host_launch, host_load_tables, host_vmrun, host_window, host_call_copy
global host_interrupt_stubs, host_trampoline, host_trampoline_end, host_other_cpu_entry

HOST_CODE equ 0x08
HOST_DATA equ 0x10
STUB_SIZE equ 16
%define VECTOR_NMI 2
FIRST_INTERRUPT equ 32
FLAG_IF equ 1 << 9
MSR_EFER equ 0xc0000080
EFER_LME equ 1 << 8
EFER_NXE equ 1 << 11
EFER_SVME equ 1 << 12
CR0_PE_PG equ 1 | 1 << 31
CR4_PAE equ 1 << 5

%macro each 2-*
    %define %%operation %1
    %rep %0 - 1
        %rotate 1
        %%operation %1
    %endrep
%endmacro
%define PUSH_SAVED each push, rbx, rbp, r12, r13, r14, r15
%define POP_SAVED each pop, r15, r14, r13, r12, rbp, rbx

; Moves the guest's registers, all but RAX and RSP, from or to the array at RAX.
%macro guest_registers 1
    %assign %%offset 8
    %rep 15
        %xdefine %%name %[GPR_%[%%offset]]
        %ifnidn %%name, rsp
            %ifidn %1, load
                mov %%name, [rax + %%offset]
            %else
                mov [rax + %%offset], %%name
            %endif
        %endif
        %assign %%offset %%offset + 8
    %endrep
%endmacro
%assign offset 8
%macro name_register 1
    %xdefine GPR_%[offset] %1
    %assign offset offset + 8
%endmacro
each name_register, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15

section .text

host_launch:
    PUSH_SAVED
    pushfq
    cli
    mov cr3, rdi
    lea rdi, [.as_guest]
    xchg rsi, rsp
    call rdx
.as_guest:
    popfq
    POP_SAVED
    ret

host_load_tables:
    mov ecx, MSR_EFER
    rdmsr
    or eax, EFER_SVME | EFER_NXE ; the nested walk takes NXE from the host
    wrmsr
    clgi
    lidt [rdi]
    lea rax, [gdt]
    push rax
    push word gdt.end - gdt - 1
    lgdt [rsp]
    add rsp, 10
    mov eax, HOST_DATA
    mov ds, eax
    mov es, eax
    mov ss, eax
    pop rax
    push HOST_CODE
    push rax
    retfq

host_vmrun:
    PUSH_SAVED
    push rdi
    push rsi
    mov rax, rdi
    guest_registers load
    pop rax
    vmrun
    pop rax
    guest_registers store
    POP_SAVED
    ret

host_call_copy:
    PUSH_SAVED
    each push, rcx, rdi, rdx, qword [rcx + 8], qword [rcx] ; the operand is aligned for SSE
    push rsi
    popfq
    mov rax, rdi
    guest_registers load
    mov rax, [rax]
    call [rsp + 16]
    mov [rsp + 16], rax
    mov rax, [rsp + 24]
    guest_registers store
    each pop, rsi, rdi, qword [rax], rcx, rcx
    mov [rcx], rsi
    mov [rcx + 8], rdi
    pushfq
    pop rax
    POP_SAVED
    ret

; The stubs leave the vector in EAX and an NMI's mark in EDX.
host_window:
    xor eax, eax
    xor edx, edx
    test dil, dil
    jz .open
    sti
.open:
    test sil, sil
    jnz .wait
    stgi
    jmp .close
.wait:
    stgi
.halt:
    hlt
.close:
    clgi
    cli
    shl rdx, 32
    or rax, rdx
    ret

align STUB_SIZE
host_interrupt_stubs:
%assign vector 0
%rep 256
    %if vector == VECTOR_NMI
        mov edx, 1
        jmp near skip_halt
    %else
        mov eax, vector
        jmp near interrupt
    %endif
    align STUB_SIZE
    %assign vector vector + 1
%endrep

interrupt:
    cmp eax, FIRST_INTERRUPT
    jb exception
    and qword [rsp + 16], ~FLAG_IF
; What arrives just before the HLT must end it too.
skip_halt:
    lea rcx, [host_window.halt]
    cmp [rsp], rcx
    jne .return
    inc qword [rsp]
.return:
    iretq

exception:
    mov edi, eax
    mov rsi, rsp
    and rsp, -16
    call host_exception

struc arguments, 4096 - 26
    .cr3: resd 1
    .entry: resb 6
    .first_stack_top: resq 1
    .stack_stride: resq 1
endstruc

; ESI is the trampoline's page.
host_other_cpu_entry:
    mov esi, esi
    mov eax, 1
    cpuid
    shr ebx, 24
    mov edi, ebx
    imul rbx, [rsi + arguments.stack_stride]
    add rbx, [rsi + arguments.first_stack_top]
    mov rsp, rbx
    call start_other_cpu

; Copied to a page below 1 MiB, where a SIPI starts it. It goes from real mode straight to long mode.
bits 16
align 8
host_trampoline:
    mov ax, cs
    mov ds, ax
    movzx esi, ax
    shl esi, 4
    lea eax, [esi + gdt - host_trampoline]
    mov [gdt_register.base - host_trampoline], eax
    o32 lgdt [gdt_register - host_trampoline]
    mov eax, CR4_PAE
    mov cr4, eax
    mov eax, [arguments.cr3]
    mov cr3, eax
    mov ecx, MSR_EFER
    mov eax, EFER_LME
    xor edx, edx
    wrmsr
    mov eax, CR0_PE_PG
    mov cr0, eax
    jmp dword far [arguments.entry]

align 8
gdt:
    dq 0, 0x00af9b000000ffff, 0x00cf93000000ffff
.end:
gdt_register:
    dw gdt.end - gdt - 1
.base:
    dd 0
host_trampoline_end:
