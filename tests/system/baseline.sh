# shellcheck shell=bash
# pmureport diff, and run.sh --baseline.
source tests/fixtures/logs.sh

# worse REGEX SED_ARGUMENT...: the passing log, so changed, is worse than itself.
worse() {
    passing_log "${@:2}" | report 1 diff "$PASSING" -
    printed "$1"
}

test_each_regression_is_named() {
    report 0 diff "$PASSING" "$PASSING"
    worse 'new failure in pebs.sweep@big: PEBS-IP' -f tests/fixtures/made-up-failure.sed
    worse 'new skip of pebs.sweep@big: no PEBS' -e 's/^ok 5.*/& # SKIP no PEBS/'
    worse 'new skip in pebs.sweep@big' -e '/^ok 5/i # skip: case=pebs.sweep/gp7 count=3 reason="in use"'
    worse 'new known limit in pebs.sweep@big: PEBS-RECORD' -e '/^ok 5/i # known: rule=PEBS-RECORD reason=KVM'
    worse 'lost feature adaptive on big' -e 's/,adaptive$//'
    worse 'bit 7 of gp_mask' -e 's/gp_mask=0xff/gp_mask=0x7f/'
    worse 'counter gp1 is no longer sampled in pebs.sweep@big' -e 's/sources=gp0,gp1/sources=gp0/'
    worse 'lost test pebs.precision@big' -e 's/pebs.precision/pebs.other/'
    worse 'incomplete run: the log is cut off' -e '/^# totals/d'
    worse 'incomplete run' -e d
}

test_accepted_failures_pass_and_changes_show() {
    failing_log >"$SCRATCH/accepted"
    report 0 diff "$SCRATCH/accepted" "$PASSING"
    failing_log -e s/0x1004/0x1008/ -e s/microcode=0x11/microcode=0x12/ | report 0 diff "$SCRATCH/accepted" -
    printed "microcode from '0x11' to '0x12'"
    failing_log -e s/PEBS-IP/PEBS-SIZE/ -e 's/firmware="1.2/firmware="1.3/' | report 1 diff "$SCRATCH/accepted" -
    printed 'new failure .* PEBS-SIZE'
    printed 'changed: machine firmware'
    failing_log -e '/^# covered/i # why: text="All that is left of a second failure"' |
        report 1 diff "$SCRATCH/accepted" -
}

# compare_failures STATUS BASELINE_EDIT NEW_EDIT: compares two failing logs, each changed by a sed script.
compare_failures() {
    failing_log -e "$2" >"$SCRATCH/accepted"
    failing_log -e "$3" | report "$1" diff "$SCRATCH/accepted" -
}

test_failure_on_more_cpus_or_counters_is_worse() {
    compare_failures 1 '' 's/cpus=2 field/cpus=1-2 field/'
    printed 'failure on more CPUs \(now 1-2\) in pebs.sweep@big: PEBS-IP'
    compare_failures 1 '' 's/cpus=2 field/cpus=3 field/'
    compare_failures 0 's/cpus=2 field/cpus=0,2-3 field/' ''
    compare_failures 1 '' 's/count=9/& counters=gp1,gp2/'
    printed 'failure on more counters \(gp2\)'
    compare_failures 0 's/count=9/& counters=gp1,gp2/' ''
}

test_failure_with_other_parameters_is_worse() {
    local scope='/^# why/a # scope: parameters='
    compare_failures 1 "$scope\"event:branches event:loads\"" "$scope\"event:branches event:instructions\""
    printed 'failure with other parameters \(event:instructions\)'
    compare_failures 0 "$scope\"event:branches event:loads\"" "${scope}event:loads"
    compare_failures 1 '' 's|pebs.sweep/gp1|pebs.sweep/together/gp1|'
    printed 'failure in other cases \(pebs.sweep/together'
}

test_parameters_are_compared_without_scope_lines() {
    local branches='s|/basic|/branches|; s/common=gp1/common=branches/'
    compare_failures 0 "$branches" "$branches"
    compare_failures 1 "$branches" "${branches//branches/instructions}"
    compare_failures 1 "$branches" 's|/basic|/branches|; s/common=gp1//'
    compare_failures 0 's|/basic|/branches|; s/common=gp1//' "$branches"
    compare_failures 1 's/count=9/count=1/; s|/basic|/branches|' 's/count=9/count=1/; s|/basic|/instructions|'
}

test_clearly_higher_rate_is_worse() {
    compare_failures 1 's|count=9|& rate=4/50|' 's|count=9|& rate=50/50|'
    printed 'failure at a higher rate \(50/50, was 4/50\)'
    compare_failures 0 's|count=9|& rate=4/50|' 's|count=9|& rate=9/50|'
    compare_failures 0 's|count=9|& rate=50/50|' 's|count=9|& rate=4/50|'
    compare_failures 0 's|count=9|& rate=80000/1000000|' 's|count=9|& rate=86000/1000000|'
    compare_failures 1 '' 's/count=9/count=90/'
    printed 'failure in more cases \(90 of 900, was 9 of 900\)'
}

# expect_no_fix STATUS SED_SCRIPT: the passing log, so changed, shows no fix of the failure in $SCRATCH/accepted.
expect_no_fix() {
    passing_log -e "$2" | report "$1" diff "$SCRATCH/accepted" -
    refuse_line fixed: "$SCRATCH/printed"
    printed 'not retested: PEBS-IP in pebs.sweep@big'
}

test_fix_is_listed_only_if_it_was_retested() {
    failing_log >"$SCRATCH/accepted"
    report 0 diff "$SCRATCH/accepted" "$PASSING"
    printed '^  fixed: PEBS-IP in pebs.sweep@big$'
    expect_no_fix 1 's/^# options:/& cpus=0/; s/cpus=0-3/cpus=0/'
    printed 'partial run: cpus=0 leaves out'
    expect_no_fix 1 's|^# options:|& case=pebs.sweep/gp0|'
    expect_no_fix 0 's/level=standard/level=quick/'
    expect_no_fix 0 's/cpus=0-3/cpus=0-1/'
    expect_no_fix 1 's/^ok 5.*/& # SKIP no PEBS/'
    failing_log -e 's|^# why:|& repeated=3/16|' >"$SCRATCH/accepted"
    expect_no_fix 0 ''
    failing_log -e 's|count=9|& rate=4/50|' >"$SCRATCH/accepted"
    expect_no_fix 0 ''
    passing_log -e 's/^# options:/& loops=500/' | report 0 diff "$SCRATCH/accepted" -
    printed 'fixed: PEBS-IP'
}

test_skips_match_by_case_and_not_by_reason() {
    local skip='/^ok 5/i # skip: case=pebs.sweep/gp7 count=3 reason='
    passing_log -e "${skip}old" >"$SCRATCH/accepted"
    passing_log -e "${skip}new" -e 's/no IBS on this part/reworded/' | report 0 diff "$SCRATCH/accepted" -
    passing_log -e "${skip/gp7 count=3/gp7/start:-2 count=4}old" | report 0 diff "$SCRATCH/accepted" -
    passing_log -e "${skip/gp7/gp6}old" | report 1 diff "$SCRATCH/accepted" -
    passing_log -e "${skip/=3/=30}old" -e 's/cases=900/cases=873/; s/cases=1036/cases=1009/' | report 1 diff "$SCRATCH/accepted" -
    printed 'more skipped cases in pebs.sweep@big'
}

test_upgrade_is_worse_only_if_something_fails_or_is_lost() {
    local upgrade='s/version=0.1.0/version=9.0.0/' suite='s/^1..5/1..6/; /^# features/i'
    local skip='/^ok 5/i # skip: case=pebs.sweep/new count=3 reason=absent'
    passing_log -e "$upgrade" -e "$suite ok 6 lbr.stack@big # SKIP no LBR" | report 0 diff "$PASSING" -
    passing_log -e "$upgrade" -e "$suite # known: rule=LBR-FROM\\nok 6 lbr.stack@big" | report 0 diff "$PASSING" -
    passing_log -e "$upgrade" -e "$skip" -e '/^ok 2/i # known: rule=CTR-DELTA' | report 0 diff "$PASSING" -
    printed 'new known limit in counters.count@big: CTR-DELTA'
    passing_log -e "$upgrade" -e 's/big/newly-listed/' | report 0 diff "$PASSING" -
    worse 'new failure in lbr.stack@big: LBR-FROM' -e "$upgrade" -e "$suite # fail: rule=LBR-FROM\\nnot ok 6 lbr.stack@big"
    worse 'new skip in pebs.sweep@big' -e "$upgrade" -e "$skip" -e 's/cases=900/cases=897/; s/cases=1036/cases=1033/'
}

# The fixture is a run of version 0.1.0, with an injected fault on CPU 1.
test_released_log_is_a_baseline_of_this_version() {
    boot 0 --model lunarlake-p,lunarlake-e --baseline tests/fixtures/format-1.ktap -- level=quick
    printed '^NO WORSE'
    printed '^  fixed: PEBS-TSC in pebs.sweep@skymont'
}

test_lost_lines_are_worse() {
    compare_failures 1 's/^# stats: cases=900/& failed=9/' 's/^# stats: cases=900/& failed=49/'
    printed 'lines are lost or altered in pebs.sweep@big'
    worse 'lines are lost in pebs.sweep@big' -e '/^# covered/d'
    refuse_line 'no longer sampled' "$SCRATCH/printed"
    worse 'lines are lost or altered among the stats lines' -e '/^# stats: cases=96/d'
}

test_every_machine_in_a_file_counts() {
    { passing_log && failing_log -e s/A1/B2/; } >"$SCRATCH/accepted"
    { failing_log -e s/A1/B2/ && passing_log; } | report 0 diff "$SCRATCH/accepted" -
    { failing_log && failing_log -e s/A1/B2/; } | report 1 diff "$SCRATCH/accepted" -
    printed 'boot 1: Example Inc. Board 7 A1'
    failing_log -e s/A1/B2/ | report 1 diff "$SCRATCH/accepted" -
    printed 'missing machine'
    passing_log | report 0 diff --one-machine "$SCRATCH/accepted" -
    { passing_log -e '/^ok 2/q' && passing_log -e s/A1/B2/; } | report 2 diff --one-machine - "$PASSING"
    printed 'boot 1 cannot be a baseline'
}

test_every_boot_in_a_file_counts() {
    { failing_log && passing_log && passing_log -e '/^# options/q'; } >"$SCRATCH/accepted"
    report 0 diff "$SCRATCH/accepted" "$PASSING"
    { failing_log && passing_log; } | report 1 diff "$SCRATCH/accepted" -
    { passing_log && failing_log; } | sed s/serial=A1// >"$SCRATCH/accepted"
    report 0 diff "$SCRATCH/accepted" "$SCRATCH/accepted"
    { failing_log && failing_log; } | sed s/serial=A1// | report 1 diff "$SCRATCH/accepted" -
}

test_machines_with_one_serial_number_both_count() {
    local old=$SCRATCH/old new=$SCRATCH/new
    mkdir "$old" "$new"
    passing_log | tee "$old"/{left-001.ktap,left-002.ktap} >"$new/left-001.ktap"
    report 0 diff "$old" "$new"
    passing_log >"$old/right-001.ktap"
    report 1 diff "$old" "$new"
    printed 'right-001.ktap: Example'
    printed 'missing machine'
    sed -i s/A1/1234567890/ "$old"/* "$new"/*
    rm "$old/left-002.ktap"
    mv "$new/left-001.ktap" "$new/renamed.ktap"
    report 1 diff "$old" "$new"
    printed 'missing machine'
}

test_unfit_baselines_are_refused() {
    passing_log -e 's/brand="/&pmutest model: /' | report 2 diff - "$PASSING"
    printed 'is a model log, which is no baseline for a silicon log'
    passing_log -e '/^# totals/d' | report 2 diff - "$PASSING"
    printed 'cannot be a baseline'
}

test_folders_pair_by_machine() {
    local old=$SCRATCH/old new=$SCRATCH/new
    mkdir "$old" "$new"
    passing_log | tee "$old/a-1.ktap" "$old/a-2.ktap" >"$new/y.ktap"
    failing_log -e s/A1/B2/ | tee "$old/b.ktap" >"$new/x.ktap"
    passing_log -e s/A1/C3/ >"$new/added.ktap"
    report 0 diff "$old" "$new"
    printed 'the baseline has no log of this machine'
    rm "$new/x.ktap"
    report 1 diff "$old" "$new"
    printed 'b.ktap: Example Inc. Board 7 B2'
    printed 'missing machine'
    report 0 diff --one-machine "$old" "$new/y.ktap"
    report 2 diff --one-machine "$old" "$new/added.ktap"
}

test_machines_that_look_alike_pair_by_name() {
    local old=$SCRATCH/old new=$SCRATCH/new
    mkdir "$old" "$new"
    passing_log -e 's/A1/"Default string"/' | tee "$old/a.ktap" >"$new/a.ktap"
    failing_log -e 's/A1/"Default string"/' | tee "$old/b.ktap" >"$new/b.ktap"
    report 0 diff "$old" "$new"
    mv "$new/b.ktap" "$new/a.ktap"
    report 1 diff "$old" "$new"
    printed 'new failure'
    printed 'missing machine'
}

test_hang_is_worse_and_no_start_is_skipped() {
    boot 1 --baseline "$PASSING" --timeout 1 --qemu-arg -S
    boot 125 --baseline "$PASSING" --qemu-arg -no-such-option
    boot 2 --baseline "$LOG"
    printed 'would overwrite the baseline'
    boot 2 --baseline /dev/null
    [[ -e $LOG ]] || fail "a refused baseline cost the earlier results"
}

# Each commit of a small repository holds arguments for run.sh. One breaks QEMU's start, and a later one the PMU.
test_git_bisect_finds_the_commit() {
    local run=("$PWD/run.sh" --model icelake-server --out "$SCRATCH/out") arguments
    local git=(git -C "$SCRATCH/history" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false)
    boot 0 --model icelake-server -- suite=counters.registers
    cp "$LOG" "$SCRATCH/accepted.ktap"
    git init -q "$SCRATCH/history"
    for arguments in '--smp 1' '--qemu-arg -broken' '--qemu-arg -broken --smp 1' '--timeout 3600' \
        '--fault read:0xc1.3' '--fault read:0xc1.3 --smp 1'; do
        echo "$arguments" >"$SCRATCH/history/arguments"
        "${git[@]}" add arguments
        "${git[@]}" commit -qm "with $arguments"
    done
    "${git[@]}" bisect start HEAD HEAD~5
    # shellcheck disable=SC2016 # for the inner shell
    expect_status 0 "${git[@]}" bisect run sh -c '"$@" $(cat arguments) -- suite=counters.registers' step "${run[@]}" \
        --baseline "$SCRATCH/accepted.ktap"
    printed "^$("${git[@]}" rev-parse ':/0xc1.3.$') is the first bad commit"
}
