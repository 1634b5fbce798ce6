/* What an instruction costs in cycles and slots, and which events it causes. */
#include "model/intel/pmu.h"

#define MISPREDICT_CYCLES 15U
#define MICROCODE_CYCLES  30U
#define TAKEN_BUBBLES     1U /* slots */
#define CRYSTAL_DIVIDER   104U
#define MODEL_CLEARWATER  0xddU

/* The periods at which a fault or the noise loses or invents an event */
#define DROPPED_INSTRUCTION_PERIOD 100000U
#define FALSE_MISS_PERIOD          4U
#define LOST_EVENT_PERIOD          61U

static bool comes_round(uint32_t *phase, uint32_t period)
{
    *phase = (*phase + 1) % period;
    return !*phase;
}

/* Hardware follows only some loads, picked at random. */
static void tag_load(struct intel_pmu *pmu, struct step *step)
{
    if (step->load.outcome.latency > control(pmu, REG_LATENCY_THRESHOLD) &&
        !chance(&pmu->faults, 2 + noise(&pmu->faults, 3)))
        step->amounts[SIGNAL_SLOW_LOADS] = 1;
}

static void access_memory(struct intel_pmu *pmu, struct step *step, const struct memory_access *access)
{
    uint32_t *amounts = step->amounts;
    struct mapping mapping;
    if (!guest_translate(pmu->vcpu, access->linear, &mapping))
        return;
    struct data_access done = {access->linear, cache_access(&pmu->caches, access->linear, mapping.physical,
                                                            access->store, is_uncached(&mapping))};
    enum data_source source = done.outcome.source;
    if (noise_strikes(&pmu->faults, 16))
        done.outcome.latency += chance(&pmu->faults, 500);
    amounts[SIGNAL_LLC_REFERENCES] += source >= FROM_L3 && source != FROM_UNCACHED;
    amounts[SIGNAL_LLC_MISSES] += source == FROM_MEMORY;
    bool offcore = source >= FROM_L3 && !acts(pmu, FAULT_OFFCORE_EVENTS_DEAD);
    amounts[SIGNAL_OFFCORE_0] += offcore && control(pmu, REG_OFFCORE_0);
    amounts[SIGNAL_OFFCORE_1] += offcore && control(pmu, REG_OFFCORE_1);
    if (access->store && !amounts[SIGNAL_STORES]++)
        step->store = done;
    if (access->load && !amounts[SIGNAL_LOADS]++) {
        step->load = done;
        amounts[source == FROM_L1 ? SIGNAL_L1_HITS : SIGNAL_L1_MISSES] = 1;
        tag_load(pmu, step);
    }
}

static void count_branch(struct intel_pmu *pmu, struct step *step)
{
    const struct retired *branch = step->instruction;
    uint32_t *amounts = step->amounts;
    amounts[SIGNAL_BRANCHES] = 1;
    amounts[SIGNAL_TAKEN] = branch->taken;
    amounts[SIGNAL_CONDITIONAL] = branch->branch == BRANCH_CONDITIONAL;
    amounts[SIGNAL_TAKEN_CONDITIONAL] = branch->branch == BRANCH_CONDITIONAL && branch->taken;
    amounts[SIGNAL_MISPREDICTS] = was_mispredicted(&pmu->predictor, branch);
}

/* Every slot of every cycle goes to one of the four top-down classes. */
static void count_cycles(struct intel_pmu *pmu, struct step *step)
{
    const struct retired *instruction = step->instruction;
    uint32_t *amounts = step->amounts, width = pmu->part.core->slots;
    bool microcoded =
        instruction->classes & (INSTRUCTION_EMULATED | INSTRUCTION_LOCKED) || instruction->branch == BRANCH_FAR;
    uint32_t recovery = amounts[SIGNAL_MISPREDICTS] * MISPREDICT_CYCLES;
    uint32_t warm =
        (microcoded ? MICROCODE_CYCLES : 1) + recovery + amounts[SIGNAL_L1_MISSES] * step->load.outcome.latency;
    uint32_t cycles = warm * cold_factor(&pmu->predictor, &pmu->faults, instruction->ip);

    amounts[SIGNAL_CYCLES] = amounts[SIGNAL_REFERENCE_CYCLES] = cycles;
    amounts[SIGNAL_SLOTS] = cycles * width;
    amounts[SIGNAL_MICRO_OPS] = amounts[SIGNAL_RETIRING] = microcoded ? MICROCODE_CYCLES : 1;
    amounts[SIGNAL_BAD_SPECULATION] = recovery * width;
    amounts[SIGNAL_FRONTEND_BOUND] = (cycles - warm) * width + instruction->taken * TAKEN_BUBBLES;
    amounts[SIGNAL_BACKEND_BOUND] = amounts[SIGNAL_SLOTS] - amounts[SIGNAL_RETIRING] - amounts[SIGNAL_BAD_SPECULATION] -
                                    amounts[SIGNAL_FRONTEND_BOUND];
    amounts[SIGNAL_FRONTEND] = pmu->previous.taken && control(pmu, REG_FRONTEND);
}

static void miscount_retirement(struct intel_pmu *pmu, struct step *step)
{
    const struct retired *instruction = step->instruction;
    uint32_t *amounts = step->amounts;
    bool exits = pmu->part.guest && instruction->classes & INSTRUCTION_EMULATED;
    if (exits && acts(pmu, FAULT_EMULATED_INSN_UNCOUNTED))
        amounts[SIGNAL_INSTRUCTIONS] = 0;
    if (comes_round(&pmu->instruction_phase, DROPPED_INSTRUCTION_PERIOD) && acts(pmu, FAULT_INSN_COUNT_DROPS_EVENTS))
        amounts[SIGNAL_INSTRUCTIONS] = 0;
    if (amounts[SIGNAL_BRANCHES] && !amounts[SIGNAL_MISPREDICTS] && comes_round(&pmu->branch_phase, FALSE_MISS_PERIOD))
        amounts[SIGNAL_MISPREDICTS] = get_amount(pmu, FAULT_BRANCH_MISS_OVERCOUNT, 1);
    if (instruction->classes & INSTRUCTION_CPUID)
        amounts[SIGNAL_BRANCHES] += get_amount(pmu, FAULT_CPUID_COUNTS_AS_BRANCH, 1);
    if ((exits || instruction->branch == BRANCH_FAR) && acts(pmu, FAULT_ATOM_RETIRED_OVERCOUNT)) {
        uint32_t extra = exits ? 2 : 1; /* the exit and the entry */
        amounts[SIGNAL_INSTRUCTIONS] += extra;
        amounts[SIGNAL_BRANCHES] += pmu->part.model == MODEL_CLEARWATER ? 0 : extra;
    }
}

/* Each kind of event is lost so regularly that no long count of it can come out exact by luck. */
static void lose_event(struct intel_pmu *pmu, struct step *step, enum signal signal)
{
    if (step->amounts[signal] && comes_round(&pmu->loss_phases[signal], LOST_EVENT_PERIOD)) {
        step->amounts[signal]--;
        pmu->faults.injected++;
    }
}

static void miscount(struct intel_pmu *pmu, struct step *step)
{
    static const enum signal retired[] = {SIGNAL_INSTRUCTIONS, SIGNAL_BRANCHES, SIGNAL_LOADS, SIGNAL_STORES};
    miscount_retirement(pmu, step);
    uint32_t weight = draw_retired_weight(&pmu->faults);
    for (size_t i = 0; weight != 1 && i < COUNT_OF(retired); i++)
        step->amounts[retired[i]] *= weight;
    if (acts(pmu, FAULT_REF_CYCLES_AT_CRYSTAL_RATE)) {
        pmu->crystal_phase += step->amounts[SIGNAL_CYCLES];
        step->amounts[SIGNAL_REFERENCE_CYCLES] = pmu->crystal_phase / CRYSTAL_DIVIDER;
        pmu->crystal_phase %= CRYSTAL_DIVIDER;
    }
    if (pmu->leeway.loses_memory_events) {
        lose_event(pmu, step, SIGNAL_LOADS);
        lose_event(pmu, step, SIGNAL_STORES);
        lose_event(pmu, step, SIGNAL_TAKEN);
    }
}

void execute(struct intel_pmu *pmu, struct step *step)
{
    const struct retired *instruction = step->instruction;
    step->amounts[SIGNAL_INSTRUCTIONS] = 1;
    for (uint32_t i = 0; i < instruction->access_count; i++)
        access_memory(pmu, step, &instruction->accesses[i]);
    step->amounts[SIGNAL_SAMPLED_STORES] = step->amounts[SIGNAL_STORES];
    if (instruction->classes)
        maintain_caches(&pmu->caches, pmu->vcpu, instruction);
    if (instruction->branch != BRANCH_NONE)
        count_branch(pmu, step);
    count_cycles(pmu, step);
    miscount(pmu, step);
}
