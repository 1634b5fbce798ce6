# shellcheck shell=bash
# CPUs and hypervisors at the edge of the tables, and legal behaviour that once failed a run. The bound of each
# tolerance is tested by tests/unit/tolerance.c and by the score.

CPUS=tests/score/cpus

test_an_unlisted_core_gets_the_checks_of_the_newest_of_its_type() {
    boot 1 --model $CPUS/unlisted-p.cpuid --smp 2 --fault pebs-ip-before-untaken-jcc@0 \
        --fault pebs-data-address-not-sign-extended@1 -- suite=pebs.sweep level=quick
    expect_line '^# pmu: .* core=unlisted'
    expect_line '^# fail: rule=PEBS-IP .* cpus=0 '
    expect_line '^# fail: rule=PEBS-DLA .* cpus=1 '
    refuse_line '^# note:'
}

test_an_overflow_on_an_emulated_instruction_is_known_under_any_hypervisor() {
    boot 0 --model $CPUS/hyperv.cpuid --fault kvm-no-record-on-emulated-insn -- suite=pebs.sweep,pebs.control level=quick
    expect_line '^# known: rule=PEBS-LIVE .*instruction that it emulates'
    expect_line '^# covered: sources=[^ ]*fixed1,fixed2,fixed3 '
}

test_kvm_is_recognized_behind_the_hyper_v_signature() {
    boot 0 --model $CPUS/kvm-as-hyperv.cpuid --fault kvm-cross-maps-counters --fault kvm-hides-pebs-overflow \
        --fault kvm-no-record-on-emulated-insn -- suite=pebs.control,pebs.buffer
    expect_line '^# pmutest: .* hypervisor="Microsoft Hv"'
    expect_line '^# known: rule=PEBS-OVF-CLEAR .*KVM does not show'
}

test_a_centaur_skip_does_not_blame_cpuid() {
    boot 0 --model $CPUS/centaur.cpuid -- suite=counters.exact,counters.events
    expect_line 'counters.exact.* # SKIP CPUID offers instructions, but no source'
    expect_line '^# skip: case=counters.events/instructions .*CPUID offers this event'
}

test_knights_landing_and_lakefield_are_known_cores_with_pebs() {
    boot 0 --model $CPUS/knights-landing.cpuid,$CPUS/lakefield.cpuid -- suite=pebs.buffer,pebs.constraints require=pebs
    expect_line '^# pmu: .* pebs=ds pebs_format=2 .* core=knights-landing'
    expect_line '^# pmu: .* pebs=ds pebs_format=4 .* core=tremont'
    expect_line '^# pmu: .* pebs=ds pebs_format=4 .* core=ice-lake'
}

test_an_smi_between_suites_starts_no_counter() {
    boot 0 --fault smi-while-idle -- suite=pebs.precision,pmi.freeze level=quick
    expect_line '^# totals: .* smis='
}

test_crestmont_must_count_instructions_exactly() {
    boot 1 --model meteorlake-e --fault retired-events-lost/64 -- suite=counters.exact
    expect_line '^# fail: rule=CTR-DELTA .* field=instructions '
}

test_a_record_that_an_e_core_still_owes_is_a_note_on_e_cores_alone() {
    boot 1 --model alderlake-e,alderlake-p --fault pebs-stays-armed -- suite=pebs.control,pebs.buffer
    expect_line '^# note: rule=PEBS-NONE .* cpus=0 '
    expect_line '^# fail: rule=PEBS-NONE .* cpus=1 '
    refuse_line '^# fail: .* cpus=0'
}

test_arrow_lake_is_probed_for_the_counters_group() {
    boot 0 --model arrowlake-p --smp 2 --fault counters-group-in-format-5@1 -- suite=pebs.snapshot level=quick
    expect_line 'pebs.snapshot.* # SKIP these PEBS records have no counters group'
    expect_line '^# covered: .* groups=counters'
}

# A record after the VEX load shows the upper half of its register cleared, and the others keep their patterns.
test_upper_ymm_halves_are_checked_in_a_loop_without_legacy_sse() {
    boot 1 --model pantherlake-p --smp 2 --fault record:0x190.3@1 -- case=pebs.sweep/gp0/start:-13/cfg:0x45/adaptive/event:instructions
    expect_line '^# fail: rule=APEBS-XER .* cpus=1 field=ymm'
    refuse_line '^# fail: .* cpus=0'
}
