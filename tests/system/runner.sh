# shellcheck shell=bash
# The runner: options, reruns, several CPUs, and machines that go wrong.

FOR_EVER=loops=1000000000

# await_line REGEX waits for a run that goes on in the background.
await_line() {
    until grep -aqE -- "$1" "$LOG" 2>/dev/null; do
        kill -0 "$!" 2>/dev/null || fail "the run ended before a line matched: $1"
        sleep 0.2
    done
}

# interrupt_run MONITOR_COMMAND RUN_SH_ARGUMENT... gives QEMU's monitor the command in the middle of an endless suite.
interrupt_run() {
    mkfifo "$SCRATCH"/monitor.{in,out}
    boot 99 --model nopmu --timeout 400 --qemu-arg -monitor --qemu-arg "pipe:$SCRATCH/monitor" "${@:2}" \
        -- suite=selftest.mappings $FOR_EVER &
    await_line '^# begin: '
    echo "$1" 1<>"$SCRATCH/monitor.in"
    wait "$!"
}

# boot_misbehaving STATUS SUITE RUN_SH_ARGUMENT... runs a suite of tests/suites. It passes on kernel options too.
boot_misbehaving() {
    boot "$1" --payload "$BUILD/misbehaving.efi" "${@:3}" exit=poweroff "suite=$2"
    sed -i 's/\r//' "$LOG"
}

test_rules_page_is_in_step() {
    "$BUILD/rulebook" | diff docs/rules.md - || fail "run: make docs"
}

test_every_rule_is_used_and_named_once() {
    local unused twice
    unused=$(comm -23 <(sed -n 's/^RULE(\([A-Z0-9_]*\),.*/\1/p' lib/rules/*.def | sort -u) \
        <(grep -rhoE '\b[A-Z][A-Z0-9_]+\b' --include='*.[ch]' --exclude-dir=errata kernel lib | sort -u))
    [[ -z $unused ]] || fail "no check names: $unused"
    twice=$("$BUILD/rulebook" | grep -oE '^\| .[A-Z0-9-]+. \|' | sort | uniq -d)
    [[ -z $twice ]] || fail "two rules are called: $twice"
}

test_options_page_lists_every_option_and_feature() {
    local word
    while read -r word; do
        grep -qE "\`${word}[=\`]" docs/options.md || fail "docs/options.md lacks $word"
    done < <(sed -n 's/^ *{"\([a-z]*\)", \..*/\1/p; s/^FEATURE(.*"\(.*\)")/\1/p' lib/run/options.c lib/run/features.def)
}

test_selftests_alone_are_no_pass() {
    boot 77 --model icelake-server --smp 2 -- 'suite=selftest.*' verbose
    expect_line '^ok 4 selftest.user@ice-lake$'
    expect_line '^# case: cpu=0 case=selftest.nmi/claimed outcome=pass$'
    expect_line '^# totals: cases=18 .* failed=0 skipped=0 .*status=77 reason='
    expect_line '^not ok 5 tested # the selftest suites do not check the PMU$'
    refuse_line 'foreign_nmis'
}

test_a_mistyped_option_runs_nothing() {
    boot 2 --model icelake-server -- levle=quick
    expect_line "^# usage: .*'levle'; the nearest is 'level'"
    expect_line '^# totals: cases=0 .*status=2$'
}

test_a_case_that_matches_nothing_is_a_mistake() {
    boot 2 --model icelake-server -- case=pebs.sweep/gp9
    expect_line '^# usage: text="case=pebs.sweep/gp9 matches no case'
}

test_list_touches_no_counter() {
    boot 77 --model icelake-server -- list
    expect_line '^# suite: name=pebs.sweep summary='
    expect_line '^# grid: core=ice-lake case=pebs.sweep count=[1-9][0-9]+ axes="gp0,gp1'
    expect_line ' steps=0 ' "$SCRATCH/out/model.log"
}

test_list_keeps_the_core_types_apart() {
    boot 77 -- list suite=pebs.sweep
    [[ $(sed -n 's/^# grid: core=\([^ ]*\).*/\1/p' "$LOG" | uniq | xargs) == 'lion-cove skymont' ]] || fail "$(<"$LOG")"
    expect_line '^pebs.sweep: every PEBS counter' "$SCRATCH/printed"
    expect_line '^    pebs.sweep on skymont \([0-9]+\) gp0,' "$SCRATCH/printed"
}

test_require_fails_what_was_only_skipped() {
    boot 1 --model kvm-icelake -- suite=pebs.constraints,pebs.memory require=pebs,load-latency
    expect_line '^# fail: rule=REQUIRED .* field=load-latency '
    refuse_line '^# fail: .* field=pebs '
    expect_line '^not ok 3 require$'
}

test_a_failure_names_its_cpu_and_its_rerun_repeats_it() {
    local machine=(--model icelake-server --smp 3 --fault record:80.7@1) first rerun
    boot 1 "${machine[@]}" -- suite=pebs.memory level=quick loops=2 seed=40
    expect_line '^# fail: rule=PEBS-REGS .* cpus=1 .* rate=2/2'
    expect_line '^# registers: .*0x3f1=0x'
    first=$(grep -am1 '^# fail: .* rate=' "$LOG" | sed 's/ count=.*//')
    read -ra rerun < <(sed -n 's/^# why: .* repeated=.* rerun="\(.*\)"$/\1/p' "$LOG")
    boot 1 "${machine[@]}" -- "${rerun[@]}"
    grep -aqF -- "$first count=1 " "$LOG" || fail "the rerun did not give: $first"
    expect_line '^# trace: cpu=1 wrmsr=0x3f1 '
    expect_line '^# totals: cases=1 '
}

# The mutation keeps the counters running in SMM.
test_a_case_that_an_smi_disturbed_is_run_again() {
    boot 0 --model icelake-server --fault smi-adds-events --fault drop:0x1d9.14 -- suite=counters.exact loops=4
    expect_line '^# totals: .* retries=[1-9].* smis=[1-9]'
}

# Counter 1 is stopped, and its pattern is one that neighbouring cases share.
test_each_loop_has_the_patterns_of_its_own_seed() {
    local one=case=pebs.sweep/gp0/start:-2/cfg:0x10/adaptive/mask:full patterns
    boot 0 --model lunarlake-p -- "$one" loops=2
    mapfile -t patterns < <(sed -n 's/^# trace: .* wrmsr=0x1904 value=//p' "$LOG")
    [[ ${#patterns[@]} == 2 && ${patterns[0]} != "${patterns[1]}" ]] || fail "the loops wrote: ${patterns[*]}"
    boot 0 --model lunarlake-p -- "$one" seed=2
    expect_line "wrmsr=0x1904 value=${patterns[1]}\$"
}

test_a_general_protection_fault_fails_its_case_alone() {
    boot 1 --fault evtsel4-7-missing -- suite=pebs.precision,selftest.traps level=quick
    expect_line '^# fail: rule=NO-FAULT case=pebs.precision/.*gp4.* field=(rd|wr)msr:0x18a '
    refuse_line '^# fail: .* counter=gp[0-3]'
    expect_line '^ok 2 selftest.traps@'
}

test_siblings_merge_and_a_row_can_be_borrowed() {
    boot 0 --model sapphirerapids --smp 4 -- suite=pebs.constraints cpus=1-3 core=redwood-cove
    expect_line '^# pmu: cpus=1-3 .* core=redwood-cove$'
    (($(value_of cases '^# totals') % 3 == 0)) || fail "the CPUs did not run the same cases"
}

test_a_cpu_that_does_not_start_is_named_and_the_rest_go_on() {
    boot 1 --model icelake-server --smp 3 --fault directed-sipi-lost@1 -- suite=counters.access
    expect_line '^# lost: cpu=1 apic_id=0x1$'
    expect_line '^# fail: rule=CPU-STARTS case=cpus cpus=1 field=apic_id expected=- actual=0x1 '
    expect_line '^# pmu: cpus=0,2 '
    expect_line '^ok 2 counters.access@ice-lake$'
}

test_a_cpu_that_stops_answering_is_named_and_the_run_ends() {
    boot 1 --model nopmu,icelake-server --fault rdpmc-hangs@1 -- suite=counters.access,counters.exact
    expect_line '^# lost: cpu=1 apic_id=0x1$'
    expect_line '^# fail: rule=CPU-ANSWERS case=counters.access.* cpus=1 field=apic_id '
    expect_line '^ok 4 counters.exact@ice-lake.* # SKIP no CPU of this type answers$'
}

test_an_exception_on_another_cpu_closes_the_log() {
    boot_misbehaving 99 exception --model nopmu --smp 2 --
    expect_line '^# panic: text=.* cpu=1'
    expect_line '^# registers: .* vector=0x6 '
    [[ $(tail -n 1 "$LOG") == '# totals: '*status=99* ]] || fail "the log does not end with its totals"
}

test_a_reset_guest_is_an_error() {
    interrupt_run system_reset
    expect_line 'reset or switched itself off' "$SCRATCH/printed"
    expect_line 'selftest.mappings' "$SCRATCH/printed"
    refuse_line '^# totals: '
}

test_a_hung_guest_is_an_error() {
    boot 99 --model nopmu --timeout 8 -- suite=selftest.mappings $FOR_EVER
    expect_line 'timed out' "$SCRATCH/printed"
    refuse_line '^# totals: '
}

test_the_log_does_not_grow_with_the_cpus() {
    boot 0 -- level=quick
    local two
    two=$(wc -c <"$LOG")
    boot 0 --smp 8 -- level=quick
    expect_line '^# pmu: cpus=1,3,5,7 '
    (($(wc -c <"$LOG") * 10 <= two * 11)) || fail "the log grew from $two to $(wc -c <"$LOG") bytes"
}

test_only_a_filter_that_leaves_something_out_makes_a_run_partial() {
    boot 0 --model icelake-server --smp 3 -- 'suite=counters.e*' case=counters.exact/branches/gp0 cpus=1-2
    expect_line '^# partial: filter=case value=counters.exact/branches/gp0$'
    expect_line '^# partial: filter=suite value=counters.e\* selected=3/[0-9]+$'
    expect_line '^# partial: filter=cpus value=1-2 selected=2/3$'
    expect_line '^# features: .* untested=fixed,metrics,pmi,pebs,'
    boot 77 --model nopmu -- 'suite=*' cpus=0
    refuse_line '^# partial: '
}

test_a_tolerated_violation_is_named_at_the_end() {
    boot 0 --fault global-ctrl-reset-zero -- suite=counters.entry,pmi.delivery level=quick
    expect_line '^# note: rule=PMI-SKID .* values='
    expect_line '^# tolerated: core=[a-z-]+ rules=ENTRY-GLOBAL$'
}

test_options_that_repeat_a_case_can_follow_require() {
    boot 0 --model icelake-server -- require=pebs,adaptive case=counters.exact/branches/gp0 seed=1 cpus=0
    refuse_line REQUIRED
}

test_a_failure_that_needs_preceding_cases_says_so_and_repeats() {
    local fault rule suite
    while read -r fault rule suite; do
        boot 1 --fault "$fault" -- "suite=$suite" level=quick
        grep -aA2 -m1 "^# fail: rule=$rule " "$LOG" >"$SCRATCH/failure"
        expect_line '^# why: .* condition="[^"]+" .* preceding=on' "$SCRATCH/failure"
        expect_status 0 tests/score/rerun.sh "$LOG" --fault "$fault"
        sed 's/ preceding=on//' "$SCRATCH/failure" >"$SCRATCH/case-alone"
        expect_status 1 tests/score/rerun.sh "$SCRATCH/case-alone" --fault "$fault"
    done <<-END
		arch-pebs-index-not-rewound APEBS-WALK pebs.buffer
		snapshot-one-record-stale SNAP-SELF pebs.snapshot
	END
}

test_preceding_runs_the_earlier_suites_and_traces_one_case() {
    local options=('suite=selftest.*' preceding loops=2)
    boot 77 --model nopmu -- "${options[@]}" case=selftest.nmi/claimed
    [[ $(sed -n 's/^# stats: cases=\([0-9]*\).*/\1/p' "$LOG" | xargs) == '2 4' ]] || fail "$(<"$LOG")"
    [[ $(sed -n 's/^# case: .* case=\([^ ]*\).*/\1/p' "$LOG" | uniq) == selftest.nmi/claimed ]] || fail "$(<"$LOG")"
    boot 2 --model nopmu -- "${options[@]}" case=selftest.nmi/mistyped
}

test_the_registers_are_those_at_the_failing_check() {
    boot 1 --fault global-ctrl-reserved-accepted -- suite=counters.access
    expect_line '^# fail: rule=CTR-GLOBAL-RSVD .* actual=0x100 '
    expect_line '^# registers: 0x38f=0x100$'
}

test_one_cpu_of_many_needs_the_memory_of_one() {
    boot 0 --model icelake-server --smp 128 -- cpus=0 suite=counters.exact level=quick
    expect_line '^# partial: filter=cpus value=0 selected=1/128$'
}

test_an_interrupt_storm_fails_its_case_alone() {
    local model
    for model in icelake-server zen4; do
        boot_misbehaving 1 storm.handler --model $model --
        expect_line '^# fail: rule=INTERRUPT-STORM case=storm.handler/nmi cpus=0 .* count=2$'
        expect_line '^# totals: cases=3 .* failed=2 '
        refuse_line 'lvt_masked'
    done
}

test_a_storm_that_no_mask_stops_ends_the_run() {
    boot_misbehaving 99 storm.unmaskable --model icelake-server --x2apic --
    expect_line '^# panic: text="interrupt storm: .* cpu=0 case=storm.unmaskable$'
    expect_line '^# totals: .* status=99'
    refuse_line 'did not end by itself'
}

test_a_disturbance_explains_only_what_fits_its_size_rate_and_time() {
    boot_misbehaving 1 disturbed --model icelake-server --fault smi-storm -- loops=2
    expect_line '^ok [0-9]+ disturbed.rare@'
    expect_line '^# stats: cases=128 retries=8 '
    expect_line '^# fail: rule=DISTURBANCE-RATE case=disturbed.frequent/.* field=nmi_retries_per_million '
    expect_line '^# fail: rule=CTR-DELTA case=disturbed.gross/.* rate=2/2$'
    expect_line '^# fail: rule=CTR-DELTA case=disturbed.earlier/'
    expect_line '^# totals: .* smis=[1-9]'
}

test_a_suite_finds_the_pmu_reset_whatever_happened_since_the_last() {
    boot_misbehaving 0 gap --model lunarlake-p --smp 2 --
    expect_line '^ok 2 gap.second@lion-cove$'
}
