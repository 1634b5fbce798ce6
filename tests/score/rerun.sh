#!/usr/bin/env bash
# Checks that the "Repeat with" options of a log repeat its failures: those of the first failure of each rule.
# usage: tests/score/rerun.sh LOG RUN_SH_ARGUMENT...    where the arguments are those of LOG's run, up to any "--"
# The status is 0 if all repeat, 1 if one does not or LOG has none, and 2 on a usage error.
set -euo pipefail
[[ -r ${1-} ]] || { echo "usage: $0 LOG RUN_SH_ARGUMENT..." >&2 && exit 2; }
log=$1
shift
readonly RUN_TIMEOUT_SECONDS=900 run_script=${0%/*}/../../run.sh
output_directory=$(mktemp -d)
guest_pid=''
trap 'stop_guest; rm -rf "$output_directory"' EXIT
trap 'exit 130' INT TERM

stop_guest() {
    [[ -z $guest_pid ]] || { kill "$guest_pid" 2>/dev/null; wait "$guest_pid"; } || true
    guest_pid=''
}

# Prints "OUTCOME RULE CASE FIELD OPTION..." for the first failure of each rule that has options to rerun it.
list_reruns() {
    tr -d '\r' <"$log" | awk '
        function get_value(key) {
            match($0, " " key "=[^ ]*")
            return substr($0, RSTART + length(key) + 2, RLENGTH - length(key) - 2)
        }
        /^# (fail|error): rule=/ {
            rule = get_value("rule")
            failure = substr($2, 1, length($2) - 1) " " rule " " get_value("case") " " get_value("field")
        }
        /^# why: / && match($0, / rerun="[^"]*"/) && !seen[rule]++ {
            print failure, substr($0, RSTART + length(" rerun=\""), RLENGTH - length(" rerun=\"\""))
        }'
}

# has_failure OUTCOME RULE CASE_GLOB FIELD: whether the rerun has logged it.
has_failure() {
    local line pattern="# $1: rule=$2 case=$3 cpus=* field=$4 *"
    while read -r line; do
        # shellcheck disable=SC2053 # it is a glob
        [[ $line != $pattern ]] || return 0
    done < <(grep -as "^# $1: " "$output_directory/results.ktap")
    return 1
}

rerun_count=0 status=0
while read -r outcome rule case_id field option_text; do
    read -ra options <<<"$option_text"
    # A group is shown by its first case, which may be another of the suite if more than one case runs.
    [[ $option_text != *' preceding=on'* && $option_text == "case=$case_id "* ]] || case_id="${case_id%%/*}*"
    rm -f "$output_directory/results.ktap"
    "$run_script" --out "$output_directory" --timeout $RUN_TIMEOUT_SECONDS "$@" -- exit=poweroff "${options[@]}" \
        </dev/null >"$output_directory/printed" 2>&1 &
    guest_pid=$!
    while kill -0 "$guest_pid" 2>/dev/null && ! has_failure "$outcome" "$rule" "$case_id" "$field"; do
        sleep 0.3
    done
    stop_guest
    rerun_count=$((rerun_count + 1))
    if has_failure "$outcome" "$rule" "$case_id" "$field"; then
        echo "repeated: $rule with $option_text"
    else
        echo "NOT repeated: $rule with $option_text"
        status=1
    fi
done < <(list_reruns)
((rerun_count)) || { echo "$log has no failure with rerun options" && status=1; }
exit $status
