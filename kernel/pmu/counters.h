/*
 * One interface to the counters of both vendors. Every counter, a fixed one too, is programmed with a value in the
 * layout of an event select. Controls are written only when they change.
 */
#pragma once

#include "lib/counter_msr.h"
#include "lib/pmu.h"

/* A general counter's event select, or FIXED_CTR_CTRL. From version 6 on these two give the 0x19xx addresses. */
uint32_t counter_control_msr(const struct pmu *pmu, uint32_t counter);
/* The address that takes the widest value. */
uint32_t counter_value_msr(const struct pmu *pmu, uint32_t counter);
/* On Intel, whether the addresses from before version 6 are promised. From then on, they are for leaf 0xA alone. */
static inline bool counter_has_old_msrs(const struct pmu *pmu, uint32_t counter)
{
    return pmu->version < 6 || pmu->common_counters & BIT(counter);
}

/* The counter's ECX for RDPMC. */
uint32_t counter_rdpmc_index(uint32_t counter);
/* What a select means in the counter's control MSR. A fixed counter takes EN, OS, USR, INT and the adaptive bit. */
uint64_t counter_control(uint32_t counter, uint64_t select);
/* Whether the counter's own control enables it. A control that faults does not. */
bool counter_is_enabled(const struct pmu *pmu, uint32_t counter);

/* Programs every counter from its slot. */
void counters_program(const struct pmu *pmu, const uint64_t selects[COUNTER_SLOTS]);
/* Gives `select` to the counters of the mask, and disables all others. */
void counters_select(const struct pmu *pmu, uint64_t counters, uint64_t select);

/* Writes the value, cut to the counter's width. Without full-width writes, bit 31 fills a general counter's top. */
void counter_write(const struct pmu *pmu, uint32_t counter, uint64_t value);
uint64_t counter_read(const struct pmu *pmu, uint32_t counter);

/* Whether there are global control and status registers. Without them, the rest does nothing and gives 0. */
static inline bool counters_global(const struct pmu *pmu)
{
    return pmu->version >= 2;
}

uint32_t counters_global_msr(const struct pmu *pmu);
uint32_t counters_status_msr(const struct pmu *pmu);
uint32_t counters_acknowledge_msr(const struct pmu *pmu);
void counters_enable(const struct pmu *pmu, uint64_t counters);
uint64_t counters_status(const struct pmu *pmu);
/* Clears those status bits. Pass only bits that were read, or that enumerated counters own. */
void counters_acknowledge(const struct pmu *pmu, uint64_t status);
/* From version 4 on, and with PerfMonV2 */
void counters_set_status(const struct pmu *pmu, uint64_t status);
/* Clears every status bit, without a fault. The counters must be stopped and disabled. */
void counters_clear_status(const struct pmu *pmu);

/* Intel erratum AAJ91: without this, a counter of Nehalem or Westmere may count cycles or nothing once programmed. */
void counters_flush(const struct pmu *pmu);
/*
 * Sets or clears FREEZE_WHILE_SMM, where the CPU has it. While it is set, RSM sets the enable bits of the global
 * control rather than restoring them (SDM 21.8.1). So it is clear between cases, where no one would notice an SMI.
 */
void counters_freeze_in_smm(const struct pmu *pmu, bool freeze);
/* DEBUGCTL after counters_freeze_in_smm(pmu, true). */
uint64_t counters_debug_control(const struct pmu *pmu);
