#include "model/host/switches.h"

#include "model/faults.h"
#include "model/host/cpus.h"
#include "model/host/hint.h"
#include "model/host/machine.h"
#include "model/host/needs.h"

#include <err.h>
#include <stdio.h>
#include <unistd.h>

#define DEFAULT_CPUS "lunarlake-p,lunarlake-e"
#define DEFECT       "defect"
#define PROBE        "probe"
#define LEGAL        "legal"

static const struct fault_row {
    const char *name, *kind, *verdict, *cpus;
    uint64_t needs;
    const char *text;
} rows[FAULT_TOTAL] = {
#define FAULT(id, ...) [id] = {__VA_ARGS__},
#include "model/faults.def"
#undef FAULT
};

static const char *const mutation_prefixes[] = {
    [SWITCH_RECORD] = "record:", [SWITCH_READ] = "read:", [SWITCH_DROP] = "drop:"};

void list_faults(void)
{
    if (isatty(STDOUT_FILENO))
        printf("%-35s %-6s %-5s %s\n", "ID", "KIND", "GIVES", "WHAT THE MODEL DOES");
    for (const struct fault_row *row = rows; row < rows + FAULT_TOTAL; row++)
        printf("%-35s %-6s %-5s %s\n", row->name, row->kind, row->verdict, row->text);
}

static const char *fault_name(uint32_t index)
{
    return index < FAULT_TOTAL ? rows[index].name : NULL;
}

static uint32_t number_in(const char *fault, const char *from, const char *to, const char *what, uint32_t highest)
{
    uint64_t value;
    if (!parse_number(from, (size_t)(to - from), &value) || value > highest)
        errx(EXIT_USAGE, "--fault %s: %s must be a number from 0 to %u", fault, what, highest);
    return (uint32_t)value;
}

static void parse_mutation(struct fault_switch *parsed, const char *fault, const char *end)
{
    const char *target = fault + strlen(mutation_prefixes[parsed->kind]), *dot = memchr(target, '.', end - target);
    bool record = parsed->kind == SWITCH_RECORD;
    if (!dot)
        errx(EXIT_USAGE, "--fault %s: write it as %s%s.BIT", fault, mutation_prefixes[parsed->kind],
             record ? "OFFSET" : "MSR");
    parsed->target = number_in(fault, target, dot, record ? "the offset" : "the MSR", UINT32_MAX);
    parsed->bit = number_in(fault, dot + 1, end, "the bit", 63);
    if (record && parsed->target % sizeof(uint64_t))
        errx(EXIT_USAGE, "--fault %s: the offset must be a multiple of 8", fault);
}

/* Takes the suffix that starts with `separator` off the text before `*end`. Returns its number, or `absent`. */
static uint32_t parse_suffix(const char *fault, const char **end, char separator, const char *what, uint32_t highest,
                             uint32_t absent)
{
    const char *start = memchr(fault, separator, *end - fault), *stop = *end;
    if (!start)
        return absent;
    *end = start;
    return number_in(fault, start + 1, stop, what, highest);
}

/* ID[=AMOUNT][/ODDS][@CPU] */
static struct fault_switch parse_switch(const char *fault)
{
    const char *end = fault + strlen(fault);
    struct fault_switch parsed = {.cpu = parse_suffix(fault, &end, '@', "the CPU", CONFIG_CPUS - 1, CONFIG_EVERY_CPU)};
    parsed.odds = parse_suffix(fault, &end, '/', "the odds", INT32_MAX, 0);
    parsed.amount = parse_suffix(fault, &end, '=', "the amount", INT32_MAX, 0);
    for (parsed.kind = SWITCH_DROP; parsed.kind != SWITCH_NAMED; parsed.kind--) {
        if (starts_with(fault, mutation_prefixes[parsed.kind])) {
            parse_mutation(&parsed, fault, end);
            return parsed;
        }
    }
    for (; parsed.target < FAULT_TOTAL; parsed.target++)
        if (!strncmp(fault, rows[parsed.target].name, end - fault) && !rows[parsed.target].name[end - fault])
            return parsed;
    errx(EXIT_USAGE, "unknown fault '%s'%s; see --list-faults, or use record:OFFSET.BIT, read:MSR.BIT or drop:MSR.BIT",
         fault, hint(fault, fault_name));
}

/* Whether a CPU that the switch is for can show it. If none can, `why` has the reason. */
static bool fit_switch(const struct model_config *config, struct fault_switch *chosen, struct text *why)
{
    const char *reason = NULL;
    for (uint32_t cpu = 0; cpu < config->cpu_count; cpu++) {
        if (chosen->cpu != CONFIG_EVERY_CPU && chosen->cpu != cpu)
            continue;
        if (chosen->kind == SWITCH_NAMED) {
            uint64_t met =
                needs_met(config_profile(config, cpu)) | (cpu ? NEED_OTHER_CPU : 0) | (config->nested ? NEED_GUEST : 0);
            uint64_t lacking = rows[chosen->target].needs & ~met;
            reason = lacking ? describe_need(lacking) : NULL;
        } else {
            reason = fit_mutation(config_profile(config, cpu), chosen);
        }
        if (!reason)
            return true;
    }
    if (reason)
        text_add(why, "%s%s", chosen->kind == SWITCH_NAMED ? "it needs " : "", reason);
    else
        text_add(why, "there is no CPU %u among %u; see --smp", chosen->cpu, config->cpu_count);
    return false;
}

struct request {
    uint32_t cpu_count;
    char *const *faults;
    bool own_choice; /* the user named no CPU */
};

static bool try_machine(struct model_config *config, const char *cpus, const struct request *request, struct text *why)
{
    uint64_t granted = 0;
    choose_cpus(config, cpus, request->cpu_count);
    for (const struct fault_switch *at = config->switches; at < config->switches + config->switch_count; at++)
        if (at->kind == SWITCH_NAMED)
            granted |= rows[at->target].needs &
                       (request->own_choice && !strcmp(cpus, rows[at->target].cpus) ? UINT64_MAX : NEEDS_GRANTED);
    if (config->nested) /* the hypervisor is real, and the fault acts below it */
        granted &= ~NEED_GUEST;
    for (uint32_t type = 0; type < config->profile_count; type++)
        grant_needs(&config->profiles[type], granted);

    for (uint32_t i = 0; i < config->switch_count; i++) {
        *why = text_in(why->data, why->capacity);
        text_add(why, "%s cannot show %s: ", cpus, request->faults[i]);
        if (!fit_switch(config, &config->switches[i], why))
            return false;
    }
    return true;
}

/* The CPU of each named fault is tried, then every other. The reason that counts is the first. */
static bool find_machine(struct model_config *config, const struct request *request, struct text *why)
{
    char ignored[1];
    struct text unsaid = TEXT_IN(ignored), *reason = why;
    for (uint32_t i = 0; i < config->switch_count; i++) {
        if (config->switches[i].kind != SWITCH_NAMED)
            continue;
        if (try_machine(config, rows[config->switches[i].target].cpus, request, reason))
            return true;
        reason = &unsaid;
    }
    if (reason == why)
        return try_machine(config, DEFAULT_CPUS, request, why);
    for (uint32_t i = 0; config->switch_count > 1 && builtin_name(i); i++)
        if (try_machine(config, builtin_name(i), request, reason))
            return true;
    return false;
}

void choose_machine(struct model_config *config, const char *models, uint32_t cpu_count, char *const *faults,
                    uint32_t fault_count)
{
    char message[1024];
    struct text why = TEXT_IN(message);
    struct request request = {cpu_count, faults, !models};
    for (config->switch_count = 0; config->switch_count < fault_count; config->switch_count++)
        config->switches[config->switch_count] = parse_switch(faults[config->switch_count]);
    if (!(models ? try_machine(config, models, &request, &why) : find_machine(config, &request, &why)))
        errx(EXIT_USAGE, "%s", message);
    /* Last, so that the other faults of a hypervisor still find a guest. */
    for (uint32_t i = 0; i < fault_count; i++)
        if (config->switches[i].kind == SWITCH_NAMED && config->switches[i].target == FAULT_HYPERVISOR_BIT_HIDDEN)
            for (uint32_t type = 0; type < config->profile_count; type++)
                hide_hypervisor(&config->profiles[type]);
}
