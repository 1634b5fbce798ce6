; The loops that the latency events sample. Their slots are multiples of 3, so no two operands differ in a single bit.
; LFENCE orders them, because MFENCE has memory micro-ops of its own that a latency event could pick.

%include "kernel/workloads/workload.inc"

; More than a cache line away from the other slots
FAR_SLOT equ 27

%macro FLUSH 0
    PLAIN 0, lfence
    PLAIN 0, clflush [rsi + 8 * FAR_SLOT]
    PLAIN 0, lfence
%endmacro

%macro near_loads 0
    LOAD rax, 0
    LOAD rcx, 3
    LOAD rdx, 6
    STEP
    LOAD rbx, 9
    LOAD rax, 12
%endmacro
WORKLOAD workload_near_loads, near_loads

%macro flushed_loads 0
    STEP
    FLUSH
    LOAD rbp, FAR_SLOT
%endmacro
WORKLOAD workload_flushed_loads, flushed_loads

; Most loads are below any threshold but the least.
%macro mixed_loads 0
    near_loads
    FLUSH
    LOAD rbp, FAR_SLOT
%endmacro
WORKLOAD workload_mixed_loads, mixed_loads

; NOT is the one locked operation that changes neither a register nor a flag.
%macro locked 0
    STEP
    ACCESS IS_LOAD | IS_STORE | IS_LOCKED, 8 * STORE_SLOT, 8, lock not qword [rsi + 8 * STORE_SLOT]
    ACCESS IS_LOAD | IS_STORE | IS_LOCKED, 8 * (STORE_SLOT + 3), 8, lock not qword [rsi + 8 * (STORE_SLOT + 3)]
%endmacro
WORKLOAD workload_locked, locked

%macro near_stores 0
    STORE rax, 0
    STORE rcx, 3
    STORE rdx, 6
    STEP
    STORE rbx, 9
    STORE r8, 12
%endmacro
WORKLOAD workload_near_stores, near_stores
