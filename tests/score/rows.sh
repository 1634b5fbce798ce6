# shellcheck shell=bash disable=SC2153 # the settings are those of score.sh
# The runs that make up the score. To be sourced. A row is "NAME WANTED RULE RUN_SH_ARGUMENT... -- OPTION...".
# WANTED is a verdict of --list-faults, or `any` for a mutation that no rule covers. RULE is a regex for the rule that
# must give it, and for a skip that of the reason. Spaces in it are written as dots.

MUTATIONS=520
NOISE_SEEDS=200

fault_rows() {
    "$BUILD/pmumodel" --list-faults | awk -v kind="$1" '$2 == kind {
        split(match($0, /; (rule|skips) /) ? substr($0, RSTART + RLENGTH) : ".*", part, " with ")
        gsub(/ /, ".", part[1])
        print kind "/" $1, $3, part[1], "--fault", $1, "--", part[2]
    }'
}

probe_rows() {
    local row
    fault_rows probe
    grep '^[a-z]' tests/score/probes.txt | while read -r row; do
        echo "probe/${row/BUILD/"$BUILD"}"
    done
}

# Fails if a tolerance lacks its pair of runs.
tolerance_rows() {
    "$BUILD/rulebook" --tolerances | awk -f tests/score/tolerances.awk - tests/score/tolerances.txt
}

mutation_rows() {
    awk -v seed="$SEED" -v count=$MUTATIONS -f tests/score/draw.awk tests/score/bits.txt |
        awk '{ print "mutation/" $1 "/" $2, $3 == "-" ? "any" : "fail", ".*", "--model", $1, "--fault", $2, "--" }'
}

noise_rows() {
    local cpus cpu seed wanted
    mapfile -t cpus < <("$BUILD/pmumodel" --list-models | cut -d' ' -f1)
    for ((seed = (SEED - 1) * NOISE_SEEDS + 1; seed <= SEED * NOISE_SEEDS; seed++)); do
        cpu=${cpus[seed % ${#cpus[@]}]} wanted=pass
        [[ $cpu != *nopmu ]] || wanted=untested
        echo "noise/$cpu/$seed $wanted .* --model $cpu --noise $seed --"
    done
}

# Keeps the rows that ONLY matches, and of those SLICE, picked by the seed.
chosen() {
    local name rest
    while read -r name rest; do
        # shellcheck disable=SC2053 # a glob is wanted
        [[ $name != $ONLY ]] || echo "$name $rest"
    done | if [[ -n $SLICE ]]; then
        shuf -n "$SLICE" --random-source=<(for ((i = 0; i < 200; i++)); do sha512sum <<<"$SEED $i"; done)
    else
        cat
    fi
}

rows() {
    fault_rows defect | chosen
    probe_rows | chosen
    mutation_rows | chosen
    fault_rows legal | chosen
    tolerance_rows | chosen
    noise_rows | chosen
}
