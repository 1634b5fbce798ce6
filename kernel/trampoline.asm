; From a SIPI to C. The first part is copied to a page below 1 MiB, and goes from real mode straight to long mode.

%include "kernel/segments.inc"

extern startup_main, startup_stacks

MSR_EFER equ 0xc0000080
CR0_PAGING equ 0x80000011 ; this also enables the caches
FIRST_STACK_SIZE equ 2048 ; as in startup.c

%define in_page(label) ((label) - trampoline_start)

section .rodata

global trampoline_start, trampoline_fields, trampoline_end
bits 16
align 16
trampoline_start:
    cli
    mov ax, cs
    mov ds, ax
    o32 lgdt [in_page(gdt_pointer)]
    mov eax, [in_page(cr4_value)]
    mov cr4, eax
    mov eax, [in_page(cr3_value)]
    mov cr3, eax
    mov ecx, MSR_EFER
    rdmsr
    or eax, [in_page(efer_bits)]
    wrmsr
    mov eax, CR0_PAGING
    mov cr0, eax
    jmp dword far [in_page(long_mode_pointer)]

bits 64
long_mode:
    jmp [rel entry]

align 8, db 0
gdt:
    dq 0, 0x00af9b000000ffff

trampoline_fields:
cr3_value: dd 0
cr4_value: dd 0
efer_bits: dd 0
gdt_pointer:
    dw trampoline_fields - gdt - 1
    dd in_page(gdt)
long_mode_pointer:
    dd in_page(long_mode)
    dw KERNEL_CS
entry: dq 0
trampoline_end:

section .text

global startup_entry
startup_entry:
    mov eax, FIRST_STACK_SIZE
    lock xadd [rel startup_stacks], rax
    lea rsp, [rax + FIRST_STACK_SIZE]
    call startup_main
.not_wanted:
    hlt
    jmp .not_wanted
