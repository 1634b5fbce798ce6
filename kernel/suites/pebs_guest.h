/*
 * The limits of PEBS under KVM, from Linux's arch/x86/kvm/pmu.c and intel_guest_get_msrs(). The host turns a guest's
 * PEBS counter off, in silence, when it backs it with a counter of another number. It hands out its lowest counter
 * first, so one event on that counter and on all below it makes it map them one to one.
 */
#pragma once

#include "kernel/suites/pebs_case.h"

/* The instructions of a window with `write_status`, up to and including that WRMSR */
constexpr uint64_t EVENTS_TO_STATUS_WRITE = 2 + WINDOW_STOP_LOADS;

/*
 * Changes a plan so that its counters work under this hypervisor, and leaves out those that stay silent, each as a
 * known limit. Returns whether any is left. If no counter of the CPU gives a record, nothing is excused.
 */
bool pebs_guest_adapt(struct run *run, struct pebs_plan *plan);
/* Turns a finding of a case that has run into a known limit of the hypervisor, or names its likely cause. NULL is no
 * finding. */
void pebs_guest_excuse(struct run *run, const struct pebs_case *test, struct finding *finding);
/* Call after each run, so that the next case starts without the overflows that KVM hides. */
void pebs_guest_note_overflows(struct run *run, const struct pebs_case *test);
