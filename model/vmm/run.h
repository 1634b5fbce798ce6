/* The host's loop on each CPU. */
#pragma once

#include "model/guest.h"

_Noreturn void run_guest(struct vcpu *vcpu);
/* Runs the guest until its next exit. A guest that is `stepped` exits for every exception and interrupt too. */
void enter_guest(struct vcpu *vcpu, bool stepped);
void handle_exit(struct vcpu *vcpu);
