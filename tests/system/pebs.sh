# shellcheck shell=bash
# The PEBS suites on the model: the main sweep, its cost, and what it says of wrong records.

# expect_failure RULE FIELD RUN_SH_ARGUMENT...
expect_failure() {
    boot 1 "${@:3}"
    expect_line "^# fail: rule=($1) .* field=$2 "
}

# expect_budget SAMPLED_CASES MSR_ACCESSES_FOR_EACH
expect_budget() {
    local sampled costs=$SCRATCH/out/model.log
    sampled=$(value_of sampled '^# totals:')
    ((sampled == $1)) || fail "$sampled cases were sampled"
    (($(value_of msr_accesses exits= "$costs") <= $2 * sampled)) || fail "too many MSR accesses: $(tail -n 1 "$costs")"
    (($(value_of exits exits= "$costs") <= 145 * sampled)) || fail "too many exits: $(tail -n 1 "$costs")"
}

test_sweep_checks_every_counter_within_its_budget() {
    boot 0 --model icelake-server -- suite=pebs.sweep
    expect_line '^# covered: sources=gp0,gp1,gp2,gp3 groups=memory,gpr,xmm,lbr,basic'
    expect_line '^# covered: sources=gp4,gp5,gp6,gp7,fixed0,fixed1,fixed2,fixed3 groups=gpr,xmm,lbr,basic'
    # 12 counters, 5 start values that wrap, 16 sets of groups and the adaptive bit; then 4 x 16 x 4 together
    expect_budget $((12 * 5 * 16 * 2 + 256)) 20
}

test_architectural_pebs_comes_close_to_the_budget() {
    boot 0 --model pantherlake-p -- suite=pebs.sweep
    expect_budget 5504 22
}

test_default_run_covers_both_core_types_in_a_short_log() {
    boot 0
    expect_line '^ok [0-9]+ pebs.sweep@lion-cove.?$'
    expect_line '^ok [0-9]+ pebs.sweep@skymont.?$'
    expect_line '^# covered: sources=gp4,.*gp9,fixed0.* groups=gpr,xmm,lbr,counters,metrics,basic'
    expect_line '^# covered: sources=fixed0,fixed1,fixed2,.*fixed6 groups=gpr,xmm,lbr,counters,basic'
    (($(wc -c <"$LOG") <= 2 * 8192)) || fail "the log has $(wc -c <"$LOG") bytes"
}

test_no_pmu_says_why() {
    boot 77 --model nopmu
    expect_line 'no PMU' "$SCRATCH/printed"
}

test_always_adaptive_is_explained() {
    expect_failure PEBS-BASIC size --fault pebs-always-adaptive -- suite=pebs.sweep level=quick
    expect_line 'adaptive bit is clear' "$SCRATCH/printed"
    expect_line '^# why: .*common=basic '
}

# The offsets are those of a record with all four groups.
test_a_wrong_bit_is_named_in_each_group() {
    local mutation rule field
    while read -r mutation rule field; do
        expect_failure "$rule" "$field" --model icelake-server --fault "record:$mutation" -- \
            case=pebs.sweep/gp1/start:-257/cfg:0xf/adaptive/event:loads/lbr:32
    done <<'END'
0.1 PEBS-FORMAT format
8.40 PEBS-IP eventing_ip
16.3 PEBS-APPL-ONLY applicable
24.62 PEBS-TSC tsc
32.63 PEBS-DLA data_address
64.6 PEBS-REGS rflags
72.44 PEBS-PLACE rip
200.0 PEBS-REGS r15
456.63 PEBS-REGS xmm15.1
1208.2 PEBS-LBR lbr31.from
END
}

test_a_wrong_bit_fails_in_the_older_and_newer_layouts() {
    local first='case=pebs.sweep/gp0/start:-257'
    expect_failure PEBS-REGS rbx --model core2 --fault record:24.9 -- "$first"
    expect_failure PEBS-REGS rsp --model haswell --fault record:72.3 -- "$first"
    expect_failure PEBS-PLACE eventing_ip --model kvm-icelake --fault record:8.0 -- "$first"
    expect_failure SNAP-HEADER counter_vectors --model lunarlake-p --fault record:32.12 -- "$first/cfg:0x10/adaptive"
    expect_failure APEBS-XER xmm0.0 --model pantherlake-p --fault record:80.7 -- "$first/cfg:0x4/adaptive"
}

# Basic records have a size of 0x20, so one wrong bit makes it 0. The sixteen make it 0xffff.
test_a_size_of_0_or_0xffff_is_survived() {
    local bit ones=() case=case=pebs.sweep/gp0/start:-2/cfg:0x0
    expect_failure PEBS-BASIC size --model icelake-server --fault record:0.53 -- "$case"
    expect_line 'field=size expected=0x20 actual=0x0 '
    for bit in 48 49 50 51 52 54 55 56 57 58 59 60 61 62 63; do
        ones+=(--fault "record:0.$bit")
    done
    expect_failure PEBS-BASIC size --model icelake-server "${ones[@]}" -- "$case"
    expect_line 'field=size expected=0x20 actual=0xffff '
}

test_a_dropped_control_bit_fails() {
    local sweep=(--model icelake-server -- 'case=pebs.sweep/*/start:-5/cfg:0x4')
    expect_failure PEBS-LIVE records --fault drop:0x3f1.6 "${sweep[@]}"
    expect_failure PEBS-SIZE size --fault drop:0x38d.36 "${sweep[@]}"
    expect_failure PEBS-SIZE size --fault drop:0x3f2.2 "${sweep[@]}"
}

test_fixed_counter_0_has_the_least_skid_on_ice_lake() {
    boot 0 --model icelake-server -- case=pebs.precision/skid
    expect_line '^# table: name=skid row=fixed0 1=16.?$'
    expect_line '^# table: name=skid row=gp.* 3-4='
}

test_a_silent_counter_under_kvm_is_a_known_limit() {
    boot 0 --fault pebs-counter-silently-off -- suite=pebs.sweep
    expect_line '^# known: rule=PEBS-LIVE .* counter=gp1 .*KVM'
    refuse_line '^# covered: sources=[^ ]*gp1'
}

# Alone, no counter but the lowest gives a record here, and that one none for instructions.
test_a_cross_mapped_counter_is_revived_and_the_other_limits_of_kvm_are_known() {
    boot 0 --fault kvm-cross-maps-counters --fault kvm-hides-pebs-overflow --fault kvm-loses-late-pebs-pmi -- \
        suite=pebs.sweep,pebs.control
    expect_line '^# covered: sources=gp0,gp1,gp2,gp3,gp4,gp5,gp6,gp7 '
    expect_line '^# known: rule=PEBS-OVF-CLEAR .*KVM does not show'
}

test_loads_are_not_sampled_beside_a_sibling_that_they_would_disturb() {
    boot 0 --model haswell --smp 2 -- suite=pebs.sweep,pebs.constraints
    expect_line '^# skip: .*HSD29'
    expect_line '^ok [0-9]+ pebs.constraints'
}

test_no_record_at_all_under_kvm_fails() {
    local counter drops=()
    for counter in {0..7}; do
        drops+=(--fault "drop:0x3f1.$counter")
    done
    expect_failure PEBS-LIVE records --model kvm-icelake "${drops[@]}" -- 'case=pebs.sweep/*/start:-5'
    expect_line 'while the host uses PEBS'
}

# Any fault of a hypervisor's makes the machine a KVM guest, and this one is legal.
test_a_guest_with_all_of_pebs_gets_the_same_checks() {
    local guest=(--fault host-takes-a-counter) first='case=pebs.sweep/gp1/start:-13'
    boot 0 --model lunarlake-p "${guest[@]}" -- "$first" require=adaptive,lbr,snapshot
    expect_line '^# pmutest: .* hypervisor=KVM'
    expect_failure PEBS-APPL-ONLY applicable --model lunarlake-p "${guest[@]}" --fault record:16.5 -- "$first"
    boot 0 --model pantherlake-p "${guest[@]}" -- "$first" require=arch-pebs,snapshot
    expect_failure PEBS-APPL-ONLY applicable --model pantherlake-p "${guest[@]}" --fault record:24.5 -- "$first"
}

test_an_architectural_record_that_names_more_than_it_holds_fails() {
    expect_failure APEBS-SIZE header --model pantherlake-p --fault record:0.61 -- case=pebs.sweep/gp0/start:-5/cfg:0x0
}

test_an_erratum_is_known_on_its_own_part_alone() {
    expect_failure PEBS-CPL records --model tremont --fault pebs-ignores-cpl-filter -- suite=pebs.control
    boot 0 --model core2 --fault pebs-ignores-cpl-filter -- suite=pebs.control
    expect_line '^# known: rule=PEBS-CPL .*AR63'
    boot 0 --model nehalem --fault pebs-data-address-not-sign-extended -- suite=pebs.memory
    expect_line '^# known: rule=PEBS-LAT-ADDRESS .*AAJ75'
}
