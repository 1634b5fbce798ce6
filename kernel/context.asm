; Switches between the firmware's page tables, stack and descriptor tables and the kernel's.

struc context
    .cr0: resq 1
    .cr3: resq 1
    .stack: resq 1
    .code_selector: resq 1
    .stack_selector: resq 1
    .data_selector: resq 1
    .gdt: resb 10
    .idt: resb 10
endstruc

%macro save 1
    mov rax, cr0
    mov [%1 + context.cr0], rax
    mov rax, cr3
    mov [%1 + context.cr3], rax
    mov [%1 + context.stack], rsp
    mov [%1 + context.code_selector], cs
    mov [%1 + context.stack_selector], ss
    mov [%1 + context.data_selector], ds
    sgdt [%1 + context.gdt]
    sidt [%1 + context.idt]
%endmacro

%macro load 1
    mov rax, [%1 + context.cr3]
    mov cr3, rax
    mov rsp, [%1 + context.stack]
    mov rax, [%1 + context.cr0]
    mov cr0, rax
    lgdt [%1 + context.gdt]
    lidt [%1 + context.idt]
    mov ss, [%1 + context.stack_selector]
    mov ds, [%1 + context.data_selector]
    mov es, [%1 + context.data_selector]
    lea rax, [rel %%loaded]
    push qword [%1 + context.code_selector]
    push rax
    retfq
%%loaded:
%endmacro

section .text

global context_call
context_call:
    push rbx
    mov rbx, rdi
    save rbx
    load rsi
    call rdx
    load rbx
    pop rbx
    ret
