#include "kernel/pmu/pebs.h"

#include "kernel/pmu/counters.h"
#include "kernel/pmu/lbr.h"
#include "kernel/pmu/reset.h"
#include "lib/msr.h"

/* Checked on both sides of the buffer. It is larger than any record that is asked for. */
#define FENCE_SIZE 2048
/* What the headers of fragments and null records may add to an architectural record */
#define FRAGMENT_ALLOWANCE 512
/* Far beyond the latency of a PMI, even through a hypervisor. The spins allow for a virtual CPU that did not run. */
#define PMI_WAIT_US    1000
#define PMI_WAIT_SPINS 200

#define PEBS_INDEX_UNIT 16
/* The general counters that the management area of format 4 has reset values for */
#define FORMAT_4_GENERAL_RESETS 8

struct debug_store {
    uint64_t branch_trace[4];
    uint64_t base, index, maximum, threshold;
    uint64_t resets[COUNTER_SLOTS];
};

struct rig {
    struct debug_store *area;
    uint8_t *buffer; /* linear */
    uint64_t physical;
    uint64_t moved;      /* the counters that may have changed since they were last written */
    uint64_t last_index; /* PEBS_INDEX as the last run left it */
    struct window *window;
    volatile uint32_t nmis;
    struct pebs_result result;
    struct scene scene; /* a copy, since the window may be reused while the result is being checked */
};

extern const uint8_t text_start[], text_end[];

static struct rig *own_rig(struct run *run)
{
    static const char key;
    struct rig *rig = run_memory(run, &key, sizeof(*rig));
    if (!rig->area) {
        /* The buffer is aligned to its size, as Linux does for architectural PEBS, with a page on each side. */
        uint8_t *memory =
            (uint8_t *)memory_take(2 * PEBS_BUFFER_LIMIT + PAGE_SIZE, PEBS_BUFFER_LIMIT) + PEBS_BUFFER_LIMIT;
        rig->physical = (uintptr_t)memory;
        rig->buffer =
            (uint8_t *)memory_map(memory - PAGE_SIZE, PEBS_BUFFER_LIMIT + 2 * PAGE_SIZE, MAP_UPPER_HALF) + PAGE_SIZE;
        rig->area = memory_map(memory - 2 * PAGE_SIZE, PAGE_SIZE, MAP_UPPER_HALF);
    }
    return rig;
}

/* Before format 5 the fixed counters' reset values follow those of eight general ones. */
static uint32_t reset_slot(const struct pmu *pmu, uint32_t counter)
{
    return is_fixed(counter) && pmu->pebs_format < 5 ? counter - FIXED(0) + FORMAT_4_GENERAL_RESETS : counter;
}

static void arm_debug_store(struct rig *rig, const struct pmu *pmu, const struct pebs_plan *plan)
{
    uint64_t base = (uintptr_t)rig->buffer;
    /* Where records have one size, the SDM asks for room for a whole number of them. */
    uint32_t spare = pmu->pebs_format < 4 ? plan->capacity % pebs_fixed_size(pmu->pebs_format) : 0;
    *rig->area = (struct debug_store){
        .base = base, .index = base, .maximum = base + plan->capacity - spare, .threshold = base + plan->threshold};
    for_each_bit (counter, plan->sampling)
        rig->area->resets[reset_slot(pmu, counter)] = plan->counters[counter].reset;
    msr_set(MSR_DS_AREA, (uintptr_t)rig->area);
    if (pmu->pebs_baseline)
        msr_set(MSR_PEBS_DATA_CFG, pebs_plan_data_cfg(plan));
    msr_set(MSR_PEBS_ENABLE, plan->sampling | plan->extra_enable);
}

static void arm_architectural(struct rig *rig, const struct pmu *pmu, const struct pebs_plan *plan)
{
    uint64_t threshold = round_up(plan->threshold, PEBS_INDEX_UNIT) & PEBS_INDEX_OFFSET;
    uint64_t index = PEBS_INDEX_ENABLE | threshold << PEBS_INDEX_THRESHOLD_SHIFT;
    msr_set(MSR_PEBS_BASE, rig->physical | next_bit(plan->capacity / PAGE_SIZE, 0));
    (index == rig->last_index ? msr_set : msr_write)(MSR_PEBS_INDEX, index);
    for_each_bit (counter, pmu->pebs_counters)
        msr_set(MSR_V6_CFG_C(counter), pebs_plan_cfg_c(plan, pmu, counter));
}

static bool runs_metrics(const struct pebs_plan *plan)
{
    return plan->groups & GROUP_METRICS && plan->counting & BIT(SLOTS_COUNTER);
}

/* A stopped counter that still holds its value is not written again. */
static void load_counters(struct rig *rig, const struct pmu *pmu, const struct pebs_plan *plan)
{
    uint64_t running = plan->sampling | plan->counting;
    for_each_bit (counter, running | plan->included) {
        if ((running | rig->moved) & BIT(counter))
            counter_write(pmu, counter, plan->counters[counter].start);
        else
            msr_set(counter_value_msr(pmu, counter), plan->counters[counter].start);
    }
    rig->moved = (rig->moved & ~plan->included) | running;
    if (runs_metrics(plan))
        msr_write(MSR_PERF_METRICS, 0);
}

/*
 * KVM keeps a counter's perf event while its event select is unchanged, and perf assigns hardware counters by the age
 * of the events. One start with other selects makes KVM create the general counters' events anew, in ascending order,
 * and after those of the fixed counters. Only counters that select CPL 3 alone run here, so nothing is counted.
 */
static void recreate_host_events(const struct pmu *pmu, const uint64_t selects[COUNTER_SLOTS])
{
    constexpr uint64_t mispredicted_branches = 0xc5;
    uint64_t other_selects[COUNTER_SLOTS] = {}, counters = 0;
    for_each_bit (counter, pmu->counters) {
        if (!selects[counter] || (is_fixed(counter) && selects[counter] & EVTSEL_OS))
            continue;
        other_selects[counter] = is_fixed(counter) ? selects[counter] : EVTSEL_EN | EVTSEL_USR | mispredicted_branches;
        counters |= BIT(counter);
    }
    pebs_pause(pmu);
    counters_program(pmu, other_selects);
    counters_enable(pmu, counters);
    counters_enable(pmu, 0);
}

static void program_counters(const struct pmu *pmu, const struct pebs_plan *plan)
{
    uint64_t selects[COUNTER_SLOTS] = {0};
    if (pmu->core->traits & CORE_NEEDS_FLUSH) {
        pebs_pause(pmu);
        counters_flush(pmu);
    }
    for_each_bit (counter, plan->sampling | plan->counting) {
        const struct pebs_counter *setup = &plan->counters[counter];
        bool adaptive = pmu->pebs_baseline && plan->adaptive & plan->sampling & BIT(counter);
        selects[counter] = setup->event.code | setup->control | EVTSEL_EN | (adaptive ? EVTSEL_ADAPTIVE : 0);
    }
    if (pmu->kvm && count_bits(plan->sampling | plan->counting) > 1)
        recreate_host_events(pmu, selects);
    counters_program(pmu, selects);
}

static bool count_nmi(void *context, const struct trap_frame *frame)
{
    struct rig *rig = context;
    rig->nmis++;
    rig->result.early_nmi |= rig->window->scene.code - 1 - frame->rip < WINDOW_START_SIZE;
    if (scene_holds(&rig->window->scene, frame->rip))
        window_stopped_early(rig->window);
    return true;
}

static void lay_window(const struct pmu *pmu, const struct pebs_plan *plan, struct window *window)
{
    uint64_t enables = plan->sampling | plan->counting | (runs_metrics(plan) ? GLOBAL_METRICS : 0);
    uint32_t lbr = plan->lbr_recording ? lbr_control_msr(pmu) : 0;
    window->start[0] = (struct window_write){lbr, lbr_recording(pmu)};
    window->start[lbr != 0] = (struct window_write){MSR_GLOBAL_CTRL, enables};
    if (plan->write_status)
        window->start[1] = (struct window_write){MSR_GLOBAL_STATUS_RESET, plan->cleared};
    window->stop[0] = (struct window_write){MSR_GLOBAL_CTRL, 0};
    window->stop[1] = (struct window_write){lbr, 0};
}

/* Any NMI stops the counters and the LBRs at once. So a workload can be long, and yet cost nothing after its record. */
static void catch_nmis(struct rig *rig, struct window *window)
{
    struct cpu *cpu = this_cpu();
    rig->nmis = 0;
    rig->window = window;
    rig->result.early_nmi = false;
    cpu->handler_context = rig;
    cpu->nmi_handler = count_nmi;
    cpu->nmi_writes[0].value = cpu->nmi_writes[1].value = 0;
    cpu->nmi_writes[1].index = window->stop[1].index;
    cpu->nmi_writes[0].index = window->stop[0].index;
    apic_write(APIC_LVTPC, LVT_NMI);
}

static uint32_t spoiled_words(const uint8_t *fence)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < FENCE_SIZE / 8; i++)
        count += ((const volatile uint64_t *)fence)[i] != POISON_WORD;
    return count;
}

static void await_pmi(const struct rig *rig)
{
    uint64_t deadline = time_us() + PMI_WAIT_US;
    for (uint32_t spins = 0; !rig->nmis && (spins < PMI_WAIT_SPINS || time_us() < deadline); spins++)
        __builtin_ia32_pause();
}

static uint64_t bytes_used(struct rig *rig, const struct pmu *pmu)
{
    if (pmu->pebs != PEBS_ARCH)
        return *(volatile uint64_t *)&rig->area->index - (uintptr_t)rig->buffer;
    rig->last_index = msr_read(MSR_PEBS_INDEX);
    return rig->last_index & PEBS_INDEX_OFFSET;
}

/* A record can land just after the counters stop, so the index is read once the counters have been. */
static void collect(struct rig *rig, const struct pmu *pmu, const struct pebs_plan *plan)
{
    struct pebs_result *result = &rig->result;
    uint64_t interrupting = 0;
    for_each_bit (counter, plan->sampling | plan->counting) {
        result->finals[counter] = counter_read(pmu, counter);
        interrupting |= plan->counters[counter].control & EVTSEL_INT;
    }
    result->used = bytes_used(rig, pmu);
    result->tsc_stop = rdtsc();
    uint32_t padding = pmu->pebs == PEBS_ARCH ? FRAGMENT_ALLOWANCE : 0;
    result->full = result->used + pebs_plan_size(plan, pmu, plan->sampling) + padding > plan->capacity;
    if (!rig->nmis && (result->used >= plan->threshold || interrupting))
        await_pmi(rig);
    this_cpu()->nmi_writes[0].index = 0;
    this_cpu()->nmi_handler = NULL;
    result->nmis = rig->nmis;
    result->status = counters_status(pmu);
    result->spoiled = spoiled_words(rig->buffer - FENCE_SIZE) + spoiled_words(rig->buffer + plan->capacity);
    if (plan->groups & GROUP_LBR && plan->adaptive && !plan->lbr_recording && result->used)
        lbr_read(pmu, pebs_plan_lbr_entries(plan), result->lbr);
}

void pebs_pause(const struct pmu *pmu)
{
    if (pmu->pebs == PEBS_DS)
        msr_set(MSR_PEBS_ENABLE, 0);
    for_each_bit (counter, pmu->pebs == PEBS_ARCH ? pmu->pebs_counters : 0)
        msr_set(MSR_V6_CFG_C(counter), 0);
}

const struct pebs_result *pebs_run(struct run *run, const struct pebs_plan *plan, struct window *window)
{
    const struct pmu *pmu = run->pmu;
    struct rig *rig = own_rig(run);
    struct pebs_result *result = &rig->result;

    memset(rig->buffer - FENCE_SIZE, (uint8_t)POISON_WORD, plan->capacity + 2 * FENCE_SIZE);
    if ((plan->groups | plan->other_groups) & GROUP_LBR)
        lbr_set_depth(pmu, plan->lbr_depth);
    program_counters(pmu, plan);
    load_counters(rig, pmu, plan);
    (pmu->pebs == PEBS_ARCH ? arm_architectural : arm_debug_store)(rig, pmu, plan);
    lay_window(pmu, plan, window);
    catch_nmis(rig, window);
    window_run(window);
    collect(rig, pmu, plan);

    if (result->used && plan->groups & GROUP_METRICS)
        rig->moved |= BIT(SLOTS_COUNTER);
    /* A counter that stopped between its wrap and its record would stay armed into the next case. */
    if (result->status & plan->sampling || plan->write_status || result->full)
        pebs_pause(pmu);
    counters_acknowledge(pmu, result->status & (pmu->counters | GLOBAL_METRICS | GLOBAL_ARCH_PEBS | GLOBAL_DS_BUFFER));

    rig->scene = window->scene;
    result->scene = &rig->scene;
    result->user = window->flags & WINDOW_USER;
    result->avx = window->avx;
    result->text_start = (uintptr_t)text_start;
    result->text_end = (uintptr_t)text_end;
    result->tsc_start = window->tsc_start;
    result->buffer = rig->buffer;
    return result;
}

void pebs_probe_counters_group(struct pmu *pmu)
{
    uint64_t saved, value;
    if (!pmu->pebs_baseline || pmu->pebs_format != 5 || pmu->family != 6 ||
        (pmu->model != 0xc5 && pmu->model != 0xc6) || !rdmsr_safe(MSR_PEBS_DATA_CFG, &saved))
        return;
    pmu->pebs_counters_group = wrmsr_safe(MSR_PEBS_DATA_CFG, GROUP_COUNTERS) && rdmsr_safe(MSR_PEBS_DATA_CFG, &value) &&
                               value == GROUP_COUNTERS;
    wrmsr_safe(MSR_PEBS_DATA_CFG, saved);
}

void pebs_reset(const struct pmu *pmu)
{
    if (pmu->pebs == PEBS_DS)
        msr_try_write(MSR_PEBS_ENABLE, 0);
    for_each_bit (counter, (pmu->pebs == PEBS_ARCH ? pmu->pebs_counters : 0) | pmu->reloadable)
        msr_try_write(MSR_V6_CFG_C(counter), 0);
    if (pmu->arch_lbr && pmu->lbr_depths)
        msr_try_write(MSR_ARCH_LBR_CTL, 0);
}
