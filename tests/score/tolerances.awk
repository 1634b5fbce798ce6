# Joins the list of `rulebook --tolerances` with tolerances.txt, and prints the two rows of the score for each
# tolerance. Exits 1 if a tolerance has no line there, or a line has no tolerance.

function complain(text) {
    print "tolerances.txt: " text >"/dev/stderr"
    failed = 1
}

function get_model_arguments(cpu, faults,    path, line, text) {
    path = "tests/score/cpus/" cpu ".cpuid"
    text = "--model " ((getline line <path) > 0 ? path : cpu)
    close(path)
    gsub(/\+/, " --fault ", faults)
    return faults == "-" ? text : text " --fault " faults
}

NR == FNR {
    outcome[$1] = $2
    bound[$1] = $3
    pattern[$1] = "(" $4 ")"
    reason = $0
    sub(/^[^ ]+ [^ ]+ [^ ]+ [^ ]+ ?/, "", reason)
    gsub(/[^A-Za-z0-9]/, ".", reason)
    if (reason != "")
        pattern[$1] = pattern[$1] "..*reason=." reason
    next
}

/^[A-Z]/ {
    if (!($1 in outcome) || paired[$1]++)
        complain($1 " is no tolerance, or is listed twice")
    names_rule = $6 ~ /^[A-Z]/
    if (!names_rule && bound[$1] == "kind")
        complain($1 " is bounded in kind alone, and must name the rule that its gross run fails")
    print "within/" $1, outcome[$1], pattern[$1], get_model_arguments($2, $4), "--", $3
    print "gross/" $1, "fail", (names_rule ? $6 : ".*tolerance." $1 ".allows"), get_model_arguments($2, $5), "--",
        (NF > 5 + names_rule ? $NF : $3)
}

END {
    for (name in outcome)
        if (!paired[name])
            complain("the tolerance " name " has no pair of runs")
    exit failed
}
