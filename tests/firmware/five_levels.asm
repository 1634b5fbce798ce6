; Puts a fifth level over the firmware's page tables. That needs paging off, and so a visit to 32-bit code.

CODE_32 equ 0x10 ; in EDK2's GDT
CR0_PAGING_BIT equ 31
CR4_LA57_BIT equ 12
PRESENT_WRITABLE equ 3

section .text

global enter_five_levels
enter_five_levels:
    pushfq
    cli
    mov rax, cr3
    or rax, PRESENT_WRITABLE
    mov [rdi], rax
    mov edx, cs
    lea rsi, [rel .back]
    lea rax, [rel .switch]
    push CODE_32
    push rax
    retfq
bits 32
.switch:
    mov ecx, cr0
    btr ecx, CR0_PAGING_BIT
    mov cr0, ecx
    mov eax, cr4
    bts eax, CR4_LA57_BIT
    mov cr4, eax
    mov cr3, edi
    bts ecx, CR0_PAGING_BIT
    mov cr0, ecx
    push edx
    push esi
    retf
bits 64
.back:
    popfq
    ret
