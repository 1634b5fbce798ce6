/* A payload that is a hypervisor, and tests what of VMX or SVM a healthy KVM never exercises. It writes KTAP. */
#pragma once

#include "tests/payload/support.h"

/* L2 sees L1's first 4 GiB, but for this page while map_page has unmapped it. */
extern uint8_t test_page[PAGE_SIZE];
/* The vector of the last #UD or #GP, whose handlers skip three bytes */
extern volatile uint64_t last_exception;

/* L2's code, in guest.asm. Each ends with CPUID. */
extern const char guest_cpuid[], guest_lmsw[], guest_smsw[], guest_xsetbv[], guest_int[], guest_jumps[];
/* Runs VMLAUNCH or VMRESUME. Returns RFLAGS after VMfail, or 0 after a VM exit, with L2's RAX in `guest_rax`. */
uint64_t enter_vmx_guest(bool resume, uint64_t *guest_rax);
void enter_svm_guest(void *vmcb);

void expect_equal(const char *name, uint64_t expected, uint64_t actual);
/* Returns a second stage whose entries have `flags`. */
uint64_t build_second_stage(uint64_t flags);
uint64_t *get_test_page_entry(void);
void map_test_page(bool mapped);

void test_vmx(void);
void test_svm(void);
