/*
 * Prints docs/rules.md from the tables of rules and tolerances. `make docs` writes the page, and a test keeps it in
 * step. With --tolerances it prints "NAME OUTCOME BOUND RULE|... REASON" for the score, where BOUND is `kind` for a row
 * that limits neither size nor rate, and else `size-or-rate`.
 */
#include <stdio.h>

#include "lib/tolerance.h"

static const char rules_introduction[] =
    "# Rules\n"
    "\n"
    "Every check names one of these rules. `make docs` makes this page from `lib/rules/`, `lib/tolerances/` and "
    "`lib/errata/`.\n"
    "Sections are those of Intel's SDM, revision 089, in volume 3B unless another is named. Linux is version 7.3.\n"
    "\n"
    "| Standing | Rests on | A violation |\n"
    "|---|---|---|\n"
    "| ARCH | The vendor's manual | Fails the run, unless a [tolerance](#tolerances) covers it |\n"
    "| DRIVER | What Linux, KVM or a vendor's erratum depends on | The same |\n"
    "| UNSURE | Sources that are silent or disagree | Gives a note, within the bound of the rule's tolerance |\n"
    "\n"
    "| Mark | Meaning |\n"
    "|---|---|\n"
    "| count | An SMI or a foreign NMI can break the rule, so a disturbed case is run again |\n"
    "| measurement | The rule has no expected value. Its note reports what was measured. |\n"
    "\n"
    "| Rule | Standing | What must hold | Source |\n"
    "|---|---|---|---|\n";

static const char tolerances_introduction[] =
    "\n"
    "## Tolerances\n"
    "\n"
    "A tolerance turns a violation into `known` or a note, or lets a fixture retry the case. Each is bounded in kind, "
    "size\n"
    "and rate. Past the bound the run fails, with the reason `larger than tolerance NAME allows` or\n"
    "`more frequent than tolerance NAME allows`. `strict` fails on `known` too.\n"
    "\n"
    "| Bound | Meaning |\n"
    "|---|---|\n"
    "| Kind | The rules below, and the CPUs, field, counters and direction that the row in the source names |\n"
    "| Size | The distance from the expected range, unless the row names another measure. A percentage is of the "
    "expected value. A microcoded instruction is CPUID, RDMSR, WRMSR, RDPMC, IRET or a REP string. |\n"
    "| Rate | The share of one CPU's checks of that rule so far in one loop of one suite, plus %u violations. For a "
    "retry, the share of the cases that pass only after one. |\n"
    "\n"
    "| Tolerance | Gives | Rules | Reason | Size | Rate | Basis of the bound |\n"
    "|---|---|---|---|---|---|---|\n";

static const char *const outcome_names[] = {
    [OUTCOME_PASS] = "retry", [OUTCOME_NOTE] = "note", [OUTCOME_KNOWN] = "known"};

static void print_rule_names(const struct tolerance *row, const char *separator)
{
    for (uint32_t i = 0; i < row->rules.count; i++)
        printf("%s%s", i ? separator : "", rules[row->rules.values[i]].name);
}

static void print_size(const struct tolerance *row)
{
    const struct size_bound *size = &row->size;
    if (row->measure)
        printf(size->unbounded ? "%s" : "%s: ", row->measure);
    else if (size->unbounded)
        printf("any");
    if (size->bits)
        printf("bits 0x%lx", size->bits);
    else if (!size->unbounded)
        printf("%lu", size->amount);
    if (size->percent)
        printf(" + %u%%", size->percent);
    if (size->per_microcoded)
        printf(" + %u for each microcoded instruction", size->per_microcoded);
}

static void print_page(void)
{
    static const char *const standings[] = {[ARCH] = "ARCH", [DRIVER] = "DRIVER", [UNSURE] = "UNSURE"};
    static const char *const marks[] = {"count", "measurement"};
    printf("%s", rules_introduction);
    for (const struct rule *rule = rules; rule < rules + RULE_TOTAL; rule++) {
        printf("| `%s` | %s", rule->name, standings[rule->standing]);
        for_each_bit (flag, rule->flags)
            printf(", %s", marks[flag]);
        printf(" | %s | %s |\n", rule->text, rule->source);
    }
    printf(tolerances_introduction, TOLERANCE_BURST);
    for (const struct tolerance *row = tolerances; row < tolerances + TOLERANCE_TOTAL; row++) {
        printf("| %s | %s | ", row->name, outcome_names[row->outcome]);
        print_rule_names(row, ", ");
        printf(" | %s | ", row->why ?: "The rule is UNSURE");
        print_size(row);
        printf(" | %u%% | %s |\n", row->rate_percent, row->basis);
    }
}

static void print_tolerance_list(void)
{
    for (const struct tolerance *row = tolerances; row < tolerances + TOLERANCE_TOTAL; row++) {
        printf("%s %s %s ", row->name, outcome_names[row->outcome],
               row->size.unbounded && row->rate_percent == 100 ? "kind" : "size-or-rate");
        print_rule_names(row, "|");
        printf(" %s\n", row->why ?: "");
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--tolerances") == 0)
        print_tolerance_list();
    else
        print_page();
    return fflush(stdout) != 0;
}
