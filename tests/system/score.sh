# shellcheck shell=bash
# A seeded slice of `make score`, and the score's own bookkeeping.

score() {
    RESULTS=$SCRATCH/score JOBS=1 tests/score/score.sh
}

test_defects_are_caught() {
    ONLY='defect/*' SLICE=12 expect_status 0 score
}

test_mutations_are_caught() {
    ONLY='mutation/*' SLICE=24 expect_status 0 score
    expect_line '^Mutations that break a rule.* 100.0%' "$SCRATCH/printed"
}

test_legal_behaviour_and_noise_raise_no_alarm() {
    ONLY='[ln]*' SLICE=6 expect_status 0 score
    expect_line '^Noise seeds.* 6 +6 ' "$SCRATCH/printed"
}

test_every_tolerance_has_its_pair_of_runs() {
    local pair_rows=(awk -f tests/score/tolerances.awk "$SCRATCH/tolerances")
    "$BUILD/rulebook" --tolerances >"$SCRATCH/tolerances"
    expect_status 0 "${pair_rows[@]}" tests/score/tolerances.txt
    (($(wc -l <"$SCRATCH/printed") == 2 * $(wc -l <"$SCRATCH/tolerances"))) || fail 'not two runs for each tolerance'
    expect_status 1 "${pair_rows[@]}" <(grep -v '^HSD143 ' tests/score/tolerances.txt)
    expect_line 'HSD143 has no pair' "$SCRATCH/printed"
}

# BJ136 is bounded in size, SKL120 and AMD1285 in rate, and RETRY_LOST_RECORD bounds a retry.
test_a_tolerance_admits_a_small_violation_and_fails_a_gross_one() {
    ONLY='*/@(BJ136|SKL120|AMD1285|RETRY_LOST_RECORD)' expect_status 0 score
    expect_line '^Violations within a tolerance.* 4 +4 ' "$SCRATCH/printed"
    expect_line '^Violations past a tolerance.* 4 +4 ' "$SCRATCH/printed"
}

test_a_skip_with_another_reason_is_not_the_expected_skip() {
    ONLY=legal/kvm-no-adaptive-pebs OPTIONS=suite=counters.entry,counters.metrics expect_status 1 score
    expect_line '# SKIP no PERF_METRICS' "$SCRATCH/score/legal/kvm-no-adaptive-pebs/results.ktap"
    expect_line 'wanted skip, got pass' "$SCRATCH/printed"
}

test_the_kernels_own_checks_fire() {
    local probe
    for probe in cs-privilege-inverted upper-half-mismapped vacuous-case; do
        ONLY=probe/$probe expect_status 0 score
    done
    boot 1 --fault gp-swallowed --fault self-nmi-doubled -- 'suite=selftest.*'
    expect_line '^# fail: rule=SELF-TRAP .* field=accepted '
    expect_line '^# error: rule=SELF-NMI .* disturbed every attempt'
}

test_a_missed_defect_fails_the_score_and_is_remembered() {
    export ONLY=defect/pebs-always-adaptive OPTIONS=suite=counters.entry
    expect_status 1 score
    expect_line '^defect/pebs-always-adaptive: pass' "$SCRATCH/printed"
    expect_status 1 score
    refuse_line '^defect/' "$SCRATCH/printed"
    expect_line 'wanted fail, got pass' "$SCRATCH/printed"
}

test_every_drawn_mutation_is_one_that_its_cpu_can_show() {
    local cpu fault
    awk -v seed=1 -v count=500 -f tests/score/draw.awk tests/score/bits.txt | sort -u >"$SCRATCH/drawn"
    [[ $(wc -l <"$SCRATCH/drawn") == 500 ]] || fail 'the mutations are not 500 different ones'
    while read -r cpu fault _; do
        expect_status 0 "$BUILD/pmumodel" --model "$cpu" --fault "$fault" --output "$SCRATCH/config"
    done <"$SCRATCH/drawn"
}

# The slice of mutations need not reach these rules.
test_rare_rules_give_their_findings() {
    local status model fault suite finding
    while read -r status model fault suite finding; do
        boot "$status" --model "$model" --fault "$fault" -- "suite=$suite" level=quick </dev/null
        expect_line "^# $finding "
    done <<'END'
1 icelake-server read:0x1a6.4 pebs.constraints fail: rule=EXTRA-MSR
1 icelake-server read:0x1a6.5 pebs.constraints fail: rule=EXTRA-HOLDS
0 icelake-server record:0.40 pebs.buffer note: rule=PEBS-RSVD
1 zen4 read:0xc0011037.15 ibs.source fail: rule=IBS-LOCK
1 zen4 read:0xc0011037.2 ibs.source fail: rule=IBS-TLB
END
}
