/* How a CPU comes under the model. */
#pragma once

#include "model/vmm/svm.h"

/* The entry for host_launch: the running firmware becomes the boot CPU's guest. */
_Noreturn void start_boot_cpu(uint64_t rip, uint64_t rsp);
/* Notes the state that host_launch changes. */
void capture_firmware_state(struct vmcb *vmcb);
