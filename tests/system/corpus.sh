# shellcheck shell=bash
# Dumps of real processors, from `make test CORPUS=DIR`. DIR/cpus holds NAME.cpuid files and expected.tsv, whose header
# names the keys of the `pmu:` line.

# The line that a row of expected.tsv asks for
expected_line() {
    awk -F '\t' -v name="$1" '
        NR == 1 { split($0, keys) }
        $1 == name { for (i = 2; keys[i] != "evidence"; i++) printf " %s=%s", keys[i], $i }' "$CORPUS/cpus/expected.tsv"
}

check_dump() {
    local name=$1 line
    line=$(expected_line "$name")
    if [[ $line == *" gp_mask=0x0 "* ]]; then
        boot 77 --model "$CORPUS/cpus/$name.cpuid" -- level=quick
    else
        boot 0 --model "$CORPUS/cpus/$name.cpuid" -- level=quick
    fi
    expect_line "^# pmu: cpus=0$line( |.?$)"
    if [[ $line != *" pebs=none "* || $line =~ ibs_caps=0x[1-9a-f] ]]; then
        (($(value_of sampled '^# totals:') > 0)) || fail "$name: no record was checked"
    fi
}

# check_dumps N: the odd rows or the even ones, so that two tests share the work.
check_dumps() {
    [[ -n ${CORPUS:-} ]] || skip "no CORPUS was given"
    local name
    while read -r name; do
        check_dump "$name" </dev/null
    done < <(awk -v half="$1" 'NR > 1 && NR % 2 == half { print $1 }' "$CORPUS/cpus/expected.tsv")
}

test_odd_dumps_pass_with_their_pmu_line() {
    check_dumps 1
}

test_even_dumps_pass_with_their_pmu_line() {
    check_dumps 0
}

test_a_model_number_in_no_table_is_tested_by_what_it_enumerates() {
    [[ -n ${CORPUS:-} ]] || skip "no CORPUS was given"
    local name
    for name in skylake icelake-server pantherlake-e; do
        sed -E 's/^( *0x00000001 0x00: eax=)0x[0-9a-f]{8}/\10x000f06f1/' "$CORPUS/cpus/$name.cpuid" >"$SCRATCH/new.cpuid"
        boot 0 --model "$SCRATCH/new.cpuid" -- level=quick require=pebs
        expect_line '^# pmu: .* model=0xff .* core=unlisted'
    done
}

# list_events FILE: the events of one of Intel's lists that run on general counters, as tests/event_limits.c reads them.
list_events() {
    jq -r '
        def mask: [splits(", *") | tonumber? | pow(2; .)] | add // 0;
        def hex_bytes: [splits(", *") | ascii_downcase | ltrimstr("0x") | "0" + . | .[-2:]][];
        .Events[] | select((.UMaskExt // "0x00") | test("^0x0+$")) | select(.Counter | test("^[0-9]"))
        | "0x\(.UMask | hex_bytes)\(.EventCode | hex_bytes) \(.Counter | mask) \(.PEBScounters // .Counter | mask) \(.EventName)"
    ' "$1"
}

# DIR/perfmon is all or a part of github.com/intel/perfmon. Before Ice Lake its lists do not say which counters have PEBS.
test_the_core_tables_agree_with_intels_event_lists() {
    [[ -f ${CORPUS:-}/perfmon/mapfile.csv ]] || skip "no CORPUS with perfmon/mapfile.csv was given"
    local cpu file type native family model compared=0
    while IFS=, read -r cpu _ file _ type native _; do
        file=$CORPUS/perfmon$file
        grep -qs '"PEBScounters"' "$file" || continue
        IFS=- read -r _ family model _ <<<"$cpu"
        list_events "$file" | "$BUILD/event_limits" "$family" "0x$model" $((${type:-0} << 24 | ${native:-0})) ||
            fail "the tables of $cpu differ from $file"
        compared=$((compared + 1))
    done < <(grep -E '^GenuineIntel-[^,]*,[^,]*,[^,]*,(hybrid)?core,' "$CORPUS/perfmon/mapfile.csv" | sort -t, -u -k3,3)
    ((compared > 0)) || fail "$CORPUS/perfmon has no event list"
}
