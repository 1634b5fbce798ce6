# shellcheck shell=bash
# The counters and pmi suites on the model: healthy parts, defects, errata, legal behaviour and mutations.

ALL_COUNTING='suite=counters.*,pmi.*'
SHORT_COUNTING='suite=counters.*,pmi.*,-counters.together'

# cpus_with KIND RULE COUNTER: the CPUs that have such a finding, one a line.
cpus_with() {
    local range
    for range in $(grep -aE "^# $1: rule=$2 .*counters?=([a-z0-9]+,)*$3\\b" "$LOG" | grep -oE ' cpus=[0-9,-]+' |
        cut -d= -f2 | tr , ' '); do
        seq "${range%-*}" "${range#*-}"
    done
}

# expect_each KIND MODEL SUITES 'FAULT RULE COUNTER'...: one boot, with each fault on a CPU of its own.
expect_each() {
    local kind=$1 model=$2 suites=$3 rows=("${@:4}") faults=() cpu fault rule counter status=0
    for cpu in "${!rows[@]}"; do
        faults+=(--fault "${rows[cpu]%% *}@$cpu")
    done
    [[ $kind != fail ]] || status=1
    boot "$status" --model "$model" --smp "${#rows[@]}" "${faults[@]}" -- "$suites"
    for cpu in "${!rows[@]}"; do
        read -r fault rule counter <<<"${rows[cpu]}"
        grep -qx "$cpu" <<<"$(cpus_with "$kind" "$rule" "$counter")" ||
            fail "$(grep -aE '^# (fail|known|note):' "$LOG")"$'\n'"$fault: no $kind of $rule for $counter on CPU $cpu"
    done
}

# edit_profile MODEL SED_SCRIPT: writes a built-in CPU, changed, to $SCRATCH/part.cpuid.
edit_profile() {
    boot 0 --model "$1" -- suite=counters.entry
    "$BUILD/pmureport" profile "$LOG" | sed -E "$2" >"$SCRATCH/part.cpuid"
}

test_version_6_passes_and_reports_skid() {
    boot 0 --model lunarlake-p,lunarlake-e -- "$ALL_COUNTING"
    refuse_line '^# known:|^# note: rule=[^P]'
    expect_line '^# features: core=lion-cove checked=counters,fixed,metrics,pmi'
    expect_line '^# features: core=skymont checked=counters,fixed,auto-reload,pmi'
    expect_line '^# note: rule=PMI-SKID .*gp9'
    expect_line '^# note: rule=PMI-SKID .*fixed6'
}

test_older_and_other_parts_pass_with_noise() {
    local model
    for model in kvm-version1 core2 zhaoxin bulldozer zen5; do
        boot 0 --model "$model" --noise 3 -- "$ALL_COUNTING" level=quick require=counters,pmi
    done
    expect_line '^ok [0-9]+ pmi.freeze@amd.?$'
}

test_defects_of_silicon_fail() {
    expect_each fail icelake-server "$SHORT_COUNTING" \
        'pmc4-7-user-only-dead CTR-USER gp4' \
        'fixed0-start-overcount CTR-ORDER fixed0' \
        'cpuid-counts-as-branch CTR-DELTA gp7' \
        'branch-miss-overcount CTR-MISSES gp0' \
        'overflow-status-stuck OVF-CLEAR fixed0' \
        'fixed2-write-raises-pmi PMI-RAISE fixed2' \
        'pmi-repeats-until-cleared PMI-REPEAT fixed3'
}

test_defects_of_hypervisors_fail() {
    expect_each fail kvm-icelake "$SHORT_COUNTING" \
        'emulated-insn-uncounted CTR-ABS fixed0' \
        'fixed-write-sign-extended CTR-FULL fixed1' \
        'running-write-keeps-old-count CTR-RUNNING gp0' \
        'running-write-keeps-old-deadline OVF-RUNNING gp0' \
        'rdpmc-fast-accepted RDPMC-FAST gp0' \
        'global-ctrl-reserved-accepted CTR-GLOBAL-RSVD gp8' \
        'double-pmi-on-emulated-overflow PMI-ONCE gp0' \
        'negative-write-false-overflow PMI-RAISE gp0'
}

test_defects_that_need_a_long_loop_or_all_counters_fail() {
    expect_each fail kvm-icelake suite=counters.together \
        'insn-count-drops-events CTR-DELTA fixed0' \
        'counters-overcommitted CTR-TOGETHER gp6'
}

test_defects_of_amd_guests_fail() {
    expect_each fail zen4 "$SHORT_COUNTING" \
        'amd-lvtpc-masked AMD-LVT gp0' \
        'amd-evtsel-write-faults AMD-SELECT gp0' \
        'amd-event-high-bits-dropped AMD-EVENT gp5' \
        'amd-event-bit33-no-overflow AMD-PMI gp5' \
        'amd-legacy-msrs-dead AMD-ALIAS gp3' \
        'emulated-insn-uncounted AMD-COUNT gp0'
}

test_probes_of_the_remaining_rules_fail() {
    expect_each fail icelake-server suite=counters.access,counters.filter,counters.registers,pmi.delivery \
        'rdpmc-cut-to-32-bits CTR-ALIAS gp0' \
        'wide-write-accepted CTR-WIDE-GP gp0' \
        'lvtpc-not-masked PMI-MASK gp0' \
        'rdpmc-ignores-pce RDPMC-GP fixed0' \
        'user-filter-drops-calls CTR-CPL fixed0' \
        'cpl-filter-ignored CTR-GATE fixed1'
    expect_line '^# fail: rule=CTR-GATE .* count=24 '
    expect_each fail zen4 suite=counters.filter 'amd-cpl-filter-ignored AMD-CPL gp0' 'amd-enable-bit-ignored AMD-GATE gp0'
}

test_dropped_and_inverted_bits_fail() {
    expect_each fail lunarlake-e "$SHORT_COUNTING" \
        'drop:0x38d.17 CTR-USER fixed4' \
        'drop:0x38d.27 PMI-RAISE fixed6' \
        'drop:0x38f.34 CTR-LIVE fixed2' \
        'drop:0x186.29 CTR-CMASK gp0' \
        'drop:0x1d9.12 FRZ-PMI gp0' \
        'drop:0x190a.33 CTR-RELOAD gp2' \
        'read:0x38e.7 OVF-SET gp7' \
        'read:0x392.3 OVF-INUSE gp3'
    expect_each fail zen5 suite=counters.registers,counters.overflow,pmi.freeze \
        'drop:0x1d9.12 AMD-FREEZE gp0' \
        'drop:0x1d9.11 AMD-FREEZE gp0' \
        'drop:0xc0000303.59 AMD-FREEZE gp0' \
        'read:0xc0000301.5 AMD-FREEZE gp0' \
        'read:0xc0000300.4 AMD-STATUS gp4' \
        'read:0xc001020b.47 AMD-WIDTH gp5'
    expect_each fail lunarlake-e suite=counters.reload,pmi.freeze \
        'read:0x190a.3 ENUM-MSR gp2' \
        'read:0x190b.9 ENUM-MSR gp2' \
        'read:0x1d9.12 ENUM-MSR gp0'
}

test_a_defect_is_known_on_the_part_that_has_the_erratum() {
    expect_each known haswell "$SHORT_COUNTING" \
        'fixed0-start-overcount CTR-ORDER fixed0' \
        'pmi-repeats-until-cleared PMI-REPEAT gp0'
    expect_each known sandybridge "$SHORT_COUNTING" \
        'overflow-status-stuck OVF-CLEAR gp0' \
        'fixed2-write-raises-pmi PMI-RAISE fixed2'
    boot 0 --fault atom-retired-overcount -- suite=counters.exact
    expect_line '^# known: rule=CTR-FAR .*SRF7'
    boot 1 --fault tsx-clobbers-pmc3 -- suite=counters.entry strict
    expect_line '^# fail: rule=CTR-OWNED .*counter=gp3.*SKL179'
}

test_skylake_is_excused_for_its_errata_alone() {
    expect_each known skylake suite=counters.exact 'byte-store-counts-twice CTR-STRING gp0'
    expect_each fail kvm-kabylake suite=counters.exact \
        'emulated-insn-uncounted CTR-ABS gp0' \
        'cpuid-counts-as-branch CTR-DELTA gp0'
}

test_version_3_freezes_its_lbrs() {
    expect_each fail haswell suite=pmi.freeze 'drop:0x1d9.11 FRZ-PMI gp0'
    expect_line '^# fail: rule=FRZ-PMI .*field=lbrs_frozen'
}

test_a_counter_that_cpuid_hides_is_a_note() {
    expect_each note skylake suite=counters.access 'hidden-counter ENUM-ABSENT gp4'
}

test_an_overflow_that_kvm_misses_on_an_entry_is_reported() {
    boot 0 --fault kvm-misses-wrap-on-entry -- suite=pmi.delivery
    expect_line '^# known: rule=AMD-PMI case=pmi.delivery/beside-emulated/'
}

test_a_host_that_keeps_a_counter_is_a_known_limit() {
    boot 0 --fault host-takes-a-counter --fault global-ctrl-reset-zero -- "$ALL_COUNTING" level=quick
    expect_line '^# known: rule=CTR-TOGETHER .*nmi_watchdog=0'
    expect_line '^# note: rule=ENTRY-GLOBAL '
}

test_a_counter_is_skipped_only_if_the_firmware_takes_it_back() {
    boot 0 --model icelake-server --smp 2 --fault firmware-owned-counter@0 --fault firmware-reclaims-counter@1 \
        -- "$ALL_COUNTING" level=quick
    grep -qx 0 <<<"$(cpus_with note ENTRY-IDLE '[a-z0-9]+')" || fail 'no note of the counter that was running'
    expect_line '^# skip: case=counters.filter/cpl/fixed1/.* count=11 reason="the firmware turns this counter on again"'
}

test_a_withheld_event_is_skipped() {
    edit_profile icelake-server '/0x0000000a 0x00/s/ebx=0x0+/ebx=0x00000002/'
    boot 0 --model "$SCRATCH/part.cpuid" -- "$ALL_COUNTING" level=quick require=counters,pmi
    expect_line '^# skip: case=counters.events/instructions '
}

test_cpuid_must_agree_with_itself() {
    edit_profile pantherlake-p '/0x00000023 0x01/s/eax=0x[0-9a-f]+/eax=0x0000007f/'
    boot 1 --model "$SCRATCH/part.cpuid" -- suite=counters.entry
    expect_line '^# fail: rule=ENUM-SUBSET .*actual=0x80'
    expect_line '^# fail: rule=ENUM-PEBS .*actual=0x380'
}

test_metrics_clear_on_a_read() {
    edit_profile icelake-server 's/(msr 0x00000345:).*/\1 0x8f4c5/'
    boot 0 --model "$SCRATCH/part.cpuid" -- suite=counters.metrics verbose
    expect_line 'case=counters.metrics/clear-on-read/fixed3 outcome=pass'
    expect_each fail "$SCRATCH/part.cpuid" suite=counters.metrics \
        'drop:0x38d.14 MET-CLEAR fixed3' \
        'drop:0x38f.48 MET-LIVE fixed3'
    expect_line '^# fail: rule=MET-SUM .*larger than tolerance MET_SUM'
}
