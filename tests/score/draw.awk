# Draws `count` different mutations from bits.txt by `seed`, as "CPU FAULT RULE". The fields take turns, so that a long
# group such as the XMM registers does not crowd out a single enable bit.

# Park and Miller's generator gives the same numbers in every awk.
function below(bound) {
    state = state * 16807 % 2147483647
    return int(state / 2147483647 * bound)
}

function hex(text,    value, i) {
    for (i = 3; i <= length(text); i++)
        value = value * 16 + index("0123456789abcdef", substr(text, i, 1)) - 1
    return value + 0
}

/^[a-z]/ {
    cpu[++fields] = $1
    rule[fields] = $5
    if (split($3, range, "[-/]") == 1) {
        range[2] = range[1]
        range[3] = 1
    }
    spans = split($4, span, ",")
    for (target = hex(range[1]); target <= hex(range[2]); target += range[3])
        for (i = 1; i <= spans; i++)
            for (bit = ends[split(span[i], ends, "-")] + 0; bit >= ends[1] + 0; bit--)
                if (!listed[$1, $2, target, bit]++) {
                    fault[fields, left[fields]++] = sprintf("%s:0x%x.%d", $2, target, bit)
                    total++
                }
}

END {
    state = seed % 2147483646 + 1
    below(below(below(1)))
    for (field = 1; drawn < count + 0 && drawn < total; field = field % fields + 1) {
        if (!left[field])
            continue
        pick = below(left[field]--)
        print cpu[field], fault[field, pick], rule[field]
        fault[field, pick] = fault[field, left[field]]
        drawn++
    }
}
