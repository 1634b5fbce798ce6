; The way into a workload and out of it. window.c lays out the stack that both pop.

bits 64
default rel
section .text

; void window_enter(uint64_t *stack, uint64_t *saved_stack, const uint64_t vectors[16][4], bool avx)
global window_enter:function hidden
window_enter:
    push rbx
    push rbp
    push r12
    push r13
    push r14
    push r15
    pushfq
    mov [rsi], rsp
    test cl, cl
    jz .sse
%assign n 0
%rep 16
    vmovdqu ymm%[n], [rdx + 32 * n]
%assign n n + 1
%endrep
    jmp .general
.sse:
%assign n 0
%rep 16
    movdqu xmm%[n], [rdx + 32 * n]
%assign n n + 1
%endrep
.general:
    mov rsp, rdi
    pop rax
    pop rcx
    pop rdx
    pop rbx
    pop rbp                     ; the place of RSP
    pop rbp
    pop rsi
    pop rdi
%assign n 8
%rep 8
    pop r%[n]
%assign n n + 1
%endrep
    popfq
    ret

global window_leave:function hidden
window_leave:
    pop rsp
    popfq
    pop r15
    pop r14
    pop r13
    pop r12
    pop rbp
    pop rbx
    ret
