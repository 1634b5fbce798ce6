# shellcheck shell=bash
# What a system test can call. It runs from the top folder under `set -e`, and SCRATCH is an empty folder of its own.

LOG=$SCRATCH/out/results.ktap

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*"
    exit 77
}

# expect_status STATUS COMMAND...: what the command printed is left in $SCRATCH/printed.
expect_status() {
    local wanted=$1 status=0
    shift
    "$@" >"$SCRATCH/printed" 2>&1 || status=$?
    ((status == wanted)) || fail "$(tail -n 30 "$SCRATCH/printed")"$'\n'"exit status $status, not $wanted: $*"
}

# boot STATUS RUN_SH_ARGUMENT...: a whole run, whose log is left in $LOG.
boot() {
    expect_status "$1" ./run.sh --out "$SCRATCH/out" "${@:2}"
}

# expect_line REGEX [FILE] and refuse_line REGEX [FILE] look in $LOG unless told otherwise.
expect_line() {
    grep -aqE -- "$1" "${2:-$LOG}" || fail "$(tail -n 20 "${2:-$LOG}")"$'\n'"no line of ${2:-$LOG} matches: $1"
}

refuse_line() {
    local status=0
    grep -aE -- "$1" "${2:-$LOG}" || status=$?
    ((status != 0)) || fail "a line of ${2:-$LOG} matches: $1"
    ((status == 1)) || fail "cannot search ${2:-$LOG} for: $1"
}

# value_of KEY REGEX [FILE]: the value of KEY on the last line that matches.
value_of() {
    grep -aE -- "$2" "${3:-$LOG}" | tail -n 1 | tr -d '\r' | grep -oE "(^| )$1=[^ ]*" | cut -d= -f2-
}
