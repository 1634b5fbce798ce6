/* Which CPUs are threads of one core. */
#pragma once

#include "lib/profile.h"

/* How many low bits of an APIC id tell the threads of a core apart. */
uint32_t topology_thread_bits(struct cpuid (*read)(uint32_t leaf, uint32_t subleaf));
