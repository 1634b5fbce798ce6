/* The kernel's address space, for the rest of the machine code. */
#pragma once

#include "kernel/machine.h"

extern const char ImageBase[];

uint32_t paging_levels(void);
/* Builds the page tables, with the image and the kernel's memory in them, and returns the value for CR3. */
uint64_t memory_start(void);
/* Maps a range at its physical address, with the flags of page_table.h. */
void *memory_identity(uint64_t address, size_t size, uint64_t flags);
/* The same for a device's registers. */
volatile void *memory_device(uint64_t address, size_t size);
/* The top of a new stack between two unmapped pages. */
uint64_t memory_stack(size_t size);
