#!/usr/bin/env bash
# Runs the unit tests and every test_* function of tests/system/*.sh, two at a time.
# usage: tests/run.sh [GLOB]    where GLOB matches names such as unit.options or pebs.sweep_meets_its_budget
set -uo pipefail
cd "$(dirname "$0")/.." || exit 2
export BUILD=${BUILD:-build}
pattern=${1:-*}
results=$BUILD/tests
timeout_seconds=${TEST_TIMEOUT_SECONDS:-1500}

names() {
    local file
    for file in tests/unit/*.c; do
        echo "unit.$(basename "$file" .c)"
    done
    for file in tests/system/*.sh; do
        sed -n "s/^test_\([a-z0-9_]*\)() .*/$(basename "$file" .sh).\1/p" "$file"
    done
}

run_test() {
    local name=$1 started=$SECONDS outcome command status
    export SCRATCH=$results/$name
    rm -rf "$SCRATCH"
    mkdir -p "$SCRATCH"
    SCRATCH=$(realpath "$SCRATCH")
    if [[ $name == unit.* ]]; then
        command=("$BUILD/unit/${name#unit.}")
    else
        # shellcheck disable=SC2016 # the test's shell expands them
        command=(bash -euo pipefail -c 'source tests/common.sh; source "$1"; "$2"' test "tests/system/${name%%.*}.sh"
            "test_${name#*.}")
    fi
    # The test has a process group of its own, to which timeout passes signals on.
    timeout --kill-after 10 "$timeout_seconds" "${command[@]}" </dev/null >"$SCRATCH/output" 2>&1 &
    trap 'kill $!; exit' TERM HUP
    wait $!
    status=$?
    ((status == 0 || SECONDS - started < timeout_seconds)) || echo "timed out after $timeout_seconds s" >>"$SCRATCH/output"
    case $status in
    0) outcome=passed && echo "ok    $name ($((SECONDS - started)) s)" ;;
    77) outcome=skipped && echo "skip  $name: $(tail -n 1 "$SCRATCH/output")" ;;
    *) outcome=failed && printf 'FAIL  %s\n%s\n' "$name" "$(tail -n 40 "$SCRATCH/output" | sed 's/^/      /')" ;;
    esac
    echo "$outcome" >>"$tally"
}

tally=$(mktemp)
trap 'rm -f "$tally"' EXIT
trap 'jobs -rp | xargs -r kill; exit 130' INT TERM
for name in $(names); do
    # shellcheck disable=SC2053 # a glob is wanted
    [[ $name == $pattern ]] || continue
    while (($(jobs -rp | wc -l) >= ${JOBS:-2})); do
        wait -n
    done
    run_test "$name" &
done
wait

passed=$(grep -c passed "$tally") failed=$(grep -c failed "$tally") skipped=$(grep -c skipped "$tally")
echo "$passed passed, $failed failed$( ((skipped)) && echo ", $skipped skipped")"
((failed == 0 && passed > 0))
