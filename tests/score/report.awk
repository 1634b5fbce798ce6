# Prints the score from the results, which are lines of "NAME WANTED GOT INJECTED SECONDS BUILD RULE,...", and from
# docs/rules.md. Exits 1 if a target is missed.

FILENAME ~ /rules\.md$/ {
    if (split($0, cell, "`") >= 3 && $0 ~ /^\| `/)
        rules[++rule_count] = cell[2]
    next
}

{
    split($1, name, "/")
    part = name[1] == "defect" && $2 != "fail" ? "named" : $2 == "any" ? "uncovered" : name[1]
    right = $3 == ($2 == "any" ? "fail" : $2)
    runs[part]++
    good[part] += right
    stale += $6 != build
    if (!right)
        wrong[part] = wrong[part] sprintf("  %-52s wanted %s, got %s, injected=%s\n", $1, $2, $3, $4)
    for (i = split($7, fired, ","); i > 0; i--)
        seen[fired[i]] = 1
}

function row(part, text) {
    if (runs[part])
        printf "%-54s %5d %5d %6.1f%%\n", text, runs[part], good[part], 100 * good[part] / runs[part]
}

function list(part, title) {
    if (wrong[part])
        printf "\n%s:\n%s", title, wrong[part]
}

END {
    printf "%-54s %5s %5s\n", "", "runs", "right"
    row("defect", "Defects that must fail the run")
    row("named", "Defects that must be named in a note or as known")
    row("probe", "Probes that must give the verdict of one rule")
    row("mutation", "Mutations that break a rule, and must fail the run")
    row("uncovered", "Mutations that no rule covers (those that fail)")
    row("legal", "Legal behaviours that must give their verdict")
    row("within", "Violations within a tolerance, which must pass")
    row("gross", "Violations past a tolerance, which must fail")
    row("noise", "Noise seeds that must give no failure or error")
    list("defect", "Defects missed")
    list("named", "Defects not named")
    list("probe", "Probes missed")
    list("mutation", "Surviving mutations")
    list("legal", "Wrong verdicts on legal behaviour")
    list("within", "Wrong verdicts within a tolerance")
    list("gross", "Gross violations that did not fail")
    list("noise", "False alarms under noise")
    if (stale)
        printf "\n%d of these results are from an earlier build.\n", stale
    for (i = 1; whole && i <= rule_count; i++)
        if (!seen[rules[i]])
            wrong["rule"] = wrong["rule"] "  " rules[i] "\n"
    list("rule", "Rules that gave no finding in any run")
    if (whole && !wrong["rule"])
        printf "\nAll %d rules gave a finding in some run.\n", rule_count
    mistakes = wrong["defect"] wrong["named"] wrong["probe"] wrong["legal"] wrong["within"] wrong["gross"] wrong["noise"]
    exit mistakes != "" || good["mutation"] < 0.99 * runs["mutation"]
}
