#!/usr/bin/env bash
# Runs pmutest against the model's faults, mutations and noise, and prints what it caught. docs/score.md has the settings.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tests/score/rows.sh
export BUILD=${BUILD:-build}
: "${JOBS:=$(nproc)}" "${SEED:=1}" "${ONLY:=*}" "${SLICE:=}" "${OPTIONS:=}" "${KEEP:=}" "${RESULTS:=$BUILD/score}"
RUN_SECONDS=900
build=$({ cat "$BUILD"/{pmutest.efi,model.efi,pmumodel} && echo "$OPTIONS"; } | cksum | cut -d' ' -f1)

# Returns the status of run.sh. A run that is to fail is ended once it has, and gives 1.
run_guest() {
    local folder=$1 wanted=$2 rule=$3 guest
    shift 3
    # shellcheck disable=SC2086 # a list of words
    ./run.sh --out "$folder" --timeout $RUN_SECONDS "$@" $OPTIONS >"$folder/printed" 2>&1 &
    guest=$!
    trap 'kill $guest 2>/dev/null; exit 130' INT TERM
    while [[ $wanted == fail || $wanted == any ]] && sleep 0.3 && kill -0 $guest 2>/dev/null; do
        if grep -aqs '^not ok ' "$folder/results.ktap" && grep -aqE "^# fail: rule=${rule}[ \"]" "$folder/results.ktap"; then
            kill $guest 2>/dev/null
            wait $guest
            return 1
        fi
    done
    wait $guest
}

# verdict_of STATUS LOG RULE WANTED
verdict_of() {
    case $1/$4 in
    0/note | 0/known) grep -aqE "^# $4: rule=${3}[ \"]" "$2" && echo "$4" || echo pass ;;
    0/skip) grep -aqE "(^# skip: |# SKIP ).*$3" "$2" && echo skip || echo pass ;;
    0/retry) grep -aqE '^# totals: .* retries=' "$2" && echo retry || echo pass ;;
    0/*) echo pass ;;
    1/*) grep -aqE "^# fail: rule=${3}[ \"]" "$2" && echo fail || echo other-rule ;;
    99/error) grep -aq "^# error: rule=$3 " "$2" && echo error || echo broken ;;
    77/*) echo untested ;;
    2/*) echo refused ;;
    *) echo error ;;
    esac
}

# check_rerun DIRECTORY RUN_SH_ARGUMENT... -- OPTION...: whether the "Repeat with" options repeat the logged failures.
check_rerun() {
    local directory=$1 arguments=()
    while (($# > 1)); do
        shift
        [[ $1 != -- ]] || break
        arguments+=("$1")
    done
    tests/score/rerun.sh "$directory/results.ktap" "${arguments[@]}" >"$directory/rerun" 2>&1
}

run_row() {
    local name=$1 wanted=$2 folder=$RESULTS/$1 status=0 started=$SECONDS got injected fired
    rm -rf "$folder"
    mkdir -p "$folder"
    run_guest "$folder" "${@:2}" || status=$?
    touch "$folder"/{results.ktap,model.log}
    got=$(verdict_of $status "$folder/results.ktap" "$3" "$wanted")
    if [[ $name == defect/* && $got == fail && $wanted == fail ]]; then
        check_rerun "$folder" "${@:4}" || got=not-repeated
    fi
    injected=$(sed -n 's/.*injected=\([0-9]*\).*/\1/p' "$folder/model.log" | tail -n 1)
    fired=$(sed -nE 's/^# (fail|known|note|error): rule=([^ ]*).*/\2/p' "$folder/results.ktap" | sort -u | paste -sd,)
    rm -f "$folder"/{junit.xml,report.html}
    echo "$name $wanted $got ${injected:--} $((SECONDS - started)) $build ${fired:--}" >"$folder/result"
    echo "$name: $got ($((SECONDS - started)) s)" >&2
}

# With KEEP, an earlier build's result stands too, unless it was a wrong one.
is_cached() {
    local wanted got made_by
    read -r _ wanted got _ _ made_by _ 2>/dev/null <"$RESULTS/$1/result" || return 1
    [[ $wanted == "$2" && ($made_by == "$build" || (-n $KEEP && ($got == "$wanted" || $wanted == any))) ]]
}

tolerance_rows >/dev/null
mapfile -t all < <(rows)
((${#all[@]})) || { echo "score: no run matches ONLY=$ONLY" >&2 && exit 2; }
trap 'jobs -rp | xargs -r kill 2>/dev/null; wait; exit 130' INT TERM
results=()
for row in "${all[@]}"; do
    read -ra words <<<"$row"
    results+=("$RESULTS/${words[0]}/result")
    ! is_cached "${words[@]}" || continue
    while (($(jobs -rp | wc -l) >= JOBS)); do
        wait -n || true
    done
    run_row "${words[@]}" </dev/null &
done
wait
awk -v build="$build" -v whole="$([[ $ONLY$SLICE != '*' ]] || echo 1)" -f tests/score/report.awk docs/rules.md "${results[@]}"
