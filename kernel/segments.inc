; Selectors of the kernel's GDT, and the way back from CPL 3.

KERNEL_CS equ 0x08
KERNEL_SS equ 0x10
USER_SS equ 0x18 | 3
USER_CS equ 0x20 | 3

; `int VECTOR_LEAVE_USER` goes on at the next instruction at CPL 0, with the registers, flags and stack as they were.
; The kernel's code and read-only data are readable at CPL 3.
VECTOR_LEAVE_USER equ 0x80
