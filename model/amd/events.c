/* The events that AMD's cores count, and the ways in which they count too many. */
#include "model/amd/state.h"

#define SMI_ODDS            400000U /* instructions */
#define HOST_INTERRUPT_ODDS 20000U
#define OVERCOUNT_ODDS      8192U
#define BULLDOZER_CYCLES    3U /* family 15h counts cycles on its first three counters alone */

static const struct {
    uint32_t code;
    uint32_t unit_mask; /* one of these bits must be set, unless there are none */
    uint32_t first_family;
    enum amd_event event;
} encodings[] = {
    {0x02b, 0, 0, AMD_SMIS},
    {0x02c, 0, 0x17, AMD_INTERRUPTS},
    {0x076, 0, 0, AMD_CYCLES},
    {0x0c0, 0, 0, AMD_INSTRUCTIONS},
    {0x0c1, 0, 0, AMD_OPS},
    {0x0c2, 0, 0, AMD_BRANCHES},
    {0x0c3, 0, 0, AMD_MISPREDICTS},
    {0x0c4, 0, 0, AMD_TAKEN},
    {0x0c6, 0, 0, AMD_FAR_TRANSFERS},
    {0x0c8, 0, 0, AMD_RETURNS},
    {0x0d1, 0, 0x17, AMD_CONDITIONALS},
    {0x18e, 0x07, 0x19, AMD_FETCHES}, /* instruction cache hits */
    {0x1cf, 0x03, 0, AMD_TAGGED_OPS},
    {0x1d0, 0, 0x17, AMD_FUSED},
    {0x28f, 0x03, 0x19, AMD_FETCHES}, /* op cache hits */
};

enum amd_event amd_find_event(const struct amd *amd, uint32_t pair, uint32_t code, uint32_t unit_mask)
{
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        if (encodings[i].code != code || amd->part.family < encodings[i].first_family ||
            (encodings[i].unit_mask && !(encodings[i].unit_mask & unit_mask)))
            continue;
        bool barred = amd->part.family == 0x15 && encodings[i].event == AMD_CYCLES && pair >= BULLDOZER_CYCLES;
        return barred ? AMD_NO_EVENT : encodings[i].event;
    }
    return AMD_NO_EVENT;
}

static bool counts_entries(struct faults *faults)
{
    return fault_acts(faults, FAULT_VMRUN_COUNTS_AS_BRANCH) || faults->on[FAULT_KVM_MISSES_WRAP_ON_ENTRY] ||
           noise_strikes(faults, 1);
}

/* Code that the guest cannot see: an SMI handler, or the VMRUN that resumes it. */
static void add_hidden_code(struct amd *amd, struct burst *burst)
{
    struct faults *faults = &amd->faults;
    uint32_t instructions = 0, branches = 0;
    if (!amd->part.guest && noise_strikes(faults, SMI_ODDS)) {
        instructions = 2000 + chance(faults, 2000);
        branches = instructions / 5;
        burst->events[AMD_SMIS]++;
    } else if (amd->part.guest && (burst->emulated || chance(faults, HOST_INTERRUPT_ODDS) == 0) &&
               counts_entries(faults)) {
        instructions = branches = 1;
    }
    burst->events[AMD_CYCLES] += instructions;
    burst->events[AMD_OPS] += instructions;
    burst->events[AMD_INSTRUCTIONS] += instructions + noise_strikes(faults, OVERCOUNT_ODDS);
    burst->events[AMD_BRANCHES] += branches;
    burst->events[AMD_TAKEN] += branches;
}

void amd_count_step(struct amd *amd, const struct step *step, bool tagged)
{
    const struct retired *instruction = step->instruction;
    bool emulated = instruction->classes & INSTRUCTION_EMULATED;
    bool erratum_1292 = amd_is_zen(amd) && (amd->part.family < 0x19 || amd_is_milan(amd));
    struct burst burst = {
        .events =
            {
                [AMD_CYCLES] = step->cycles,
                [AMD_INSTRUCTIONS] = !(emulated && fault_acts(&amd->faults, FAULT_EMULATED_INSN_UNCOUNTED)),
                [AMD_OPS] = step->ops,
                [AMD_BRANCHES] = instruction->branch != BRANCH_NONE,
                [AMD_CONDITIONALS] = instruction->branch == BRANCH_CONDITIONAL,
                [AMD_TAKEN] = instruction->branch != BRANCH_NONE && instruction->taken,
                [AMD_MISPREDICTS] = step->mispredicted,
                [AMD_FAR_TRANSFERS] = instruction->branch == BRANCH_FAR,
                [AMD_RETURNS] = instruction->branch == BRANCH_RETURN,
                [AMD_FUSED] = step->fused,
                [AMD_FETCHES] = step->fetched,
                [AMD_TAGGED_OPS] = tagged,
            },
        .cpl = instruction->cpl,
        .emulated = emulated,
        .speculative_lock = erratum_1292 && instruction->classes & INSTRUCTION_LOCKED && chance(&amd->faults, 16) == 0,
    };
    if (instruction->branch == BRANCH_CONDITIONAL && fault_acts(&amd->faults, FAULT_AMD_CONDITIONALS_COUNT_TWICE)) {
        burst.events[AMD_INSTRUCTIONS]++;
        burst.events[AMD_BRANCHES]++;
    }
    uint32_t weight = draw_retired_weight(&amd->faults);
    burst.events[AMD_INSTRUCTIONS] *= weight;
    burst.events[AMD_BRANCHES] *= weight;
    add_hidden_code(amd, &burst);
    amd_count(amd, &burst);
}

/* VMRUN retires in guest mode, as a taken branch. */
void amd_count_vmrun(struct amd *amd, uint8_t cpl)
{
    const struct burst burst = {
        .events = {[AMD_CYCLES] = 1, [AMD_INSTRUCTIONS] = 1, [AMD_OPS] = 1, [AMD_BRANCHES] = 1, [AMD_TAKEN] = 1},
        .cpl = cpl,
    };
    if (counts_entries(&amd->faults))
        amd_count(amd, &burst);
}

/* An interrupt retires like a far call of the code that it interrupts. */
void amd_count_transfer(struct amd *amd, const struct transfer *transfer)
{
    struct burst burst = {
        .events =
            {
                [AMD_CYCLES] = 100,
                [AMD_INSTRUCTIONS] = 1,
                [AMD_OPS] = 40,
                [AMD_BRANCHES] = 1,
                [AMD_TAKEN] = 1,
                [AMD_FAR_TRANSFERS] = 1,
                [AMD_INTERRUPTS] = !transfer->exception,
            },
        .cpl = transfer->cpl,
    };
    amd_count(amd, &burst);
}
