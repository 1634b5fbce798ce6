# shellcheck shell=bash
# AMD's Instruction-Based Sampling on the model: healthy parts, legal variation, defects and mutations.

# amd_dump SIGNATURE IBS_CAPS [LINE]: writes the dump of a part with four counters to $SCRATCH/part.cpuid.
amd_dump() {
    local vendor='ebx=0x68747541 ecx=0x444d4163 edx=0x69746e65'
    cat >"$SCRATCH/part.cpuid" <<END
CPU:
   0x00000000 0x00: eax=0x00000001 $vendor
   0x00000001 0x00: eax=$1 ebx=0x00000800 ecx=0x00802009 edx=0x178bfbff
   0x80000000 0x00: eax=0x8000001b $vendor
   0x80000001 0x00: eax=$1 ebx=0x00000000 ecx=0x000007ff edx=0x2fd3fbff
   0x8000001b 0x00: eax=$2 ebx=0x00000000 ecx=0x00000000 edx=0x00000000
   ${3:-}
END
}

test_ibs_is_checked_down_to_the_source() {
    boot 0 --model zen5 --smp 4 -- 'suite=ibs.*' cpus=0,2 require=ibs,ibs-fetch
    refuse_line '^# (note|known|skip):|# SKIP'
    expect_line '^# covered: sources=ibs-op groups=rip,branch,target,load,store,linear,physical,width'
    local row
    for row in 'l1 .*L1' 'l2 .*L2' 'dram .*RAM' 'uncached .*uncached' 'write-combining .*wc' \
        'locked .*locked' 'tlb-miss .*tlb-miss' 'other-core .*hitm'; do
        expect_line "^# table: name=ibs-source row=$row=[1-9]"
    done
}

# With this seed, tags that fall soon after the arming write are lost.
test_ibs_passes_with_legal_variation() {
    boot 0 --model zen3 --smp 1 --noise 7 --fault ibs-late-nmi --fault ibs-count-low-bits-random -- 'suite=ibs.*'
    refuse_line '^# known:'
}

# Few of the late interrupts fall between a shot's preparation and its arming write, so it takes many shots.
test_a_sample_left_by_the_last_stop_is_not_judged() {
    boot 0 --model zen5 --smp 1 --fault ibs-late-nmi -- 'case=ibs.filter/slow-loads/cycles:2048' loops=60
}

# The fault makes the CPU a guest.
test_a_guest_gets_no_physical_addresses() {
    boot 0 --model zen4 --smp 1 --fault vmrun-counts-as-branch -- suite=ibs.op,ibs.fetch require=ibs,ibs-fetch
    expect_line '^# covered: sources=ibs-op groups=.*,linear,width'
}

test_zen6_controls_and_filters() {
    amd_dump 0x00b50f00 0x0009fbff
    boot 0 --model "$SCRATCH/part.cpuid" --smp 1 -- suite=ibs.control,ibs.filter verbose
    refuse_line '^# (note|known|skip):'
    expect_line 'case=ibs.control/fetch/disable outcome=pass'
    expect_line 'case=ibs.filter/op/streaming outcome=pass'
    boot 1 --model "$SCRATCH/part.cpuid" --smp 1 --fault drop:0xc001103e.0 --fault drop:0xc001103f.6 \
        -- suite=ibs.control,ibs.filter
    expect_line '^# fail: rule=IBS-CTL2 '
    expect_line '^# note: rule=IBS-FILTER2 case=ibs.filter/fetch/upper-half '
}

test_family_10h_without_optional_features() {
    amd_dump 0x00100f22 0x00000000
    boot 0 --model "$SCRATCH/part.cpuid" --smp 1 -- suite=ibs.control,ibs.fetch,ibs.op require=ibs,ibs-fetch
    expect_line '^# pmu: .* ibs_caps=0x7 '
}

# CPU 4 is on a second node. The MSR says that C1E is on, so that no CPU halts.
test_family_10h_gets_an_lvt_entry_on_every_node() {
    amd_dump 0x00100f42 0x0000001f 'msr 0xc0010055: 0x18000000'
    boot 0 --model "$SCRATCH/part.cpuid" --smp 5 -- suite=ibs.control require=ibs,ibs-fetch
    refuse_line '^# (note|known|skip):|# SKIP'
}

test_missing_ibs_is_a_skip_with_its_reason() {
    boot 77 --model hygon --smp 1 -- 'suite=ibs.*'
    expect_line '^ok . ibs.op@.* # SKIP CPUID does not offer IBS'
    amd_dump 0x00500f20 0x000000fd 'msr 0xc001103a: 0x0'
    boot 77 --model "$SCRATCH/part.cpuid" --smp 1 -- suite=ibs.op,ibs.fetch
    expect_line 'the firmware gave IBS no LVT entry'
    expect_line 'CPUID does not offer fetch sampling'
}

test_errata_are_known_on_their_own_parts() {
    boot 0 --model zen2 --smp 1 -- suite=ibs.control
    expect_line '^# known: rule=IBS-HOLD .*erratum 1215'
    expect_line '^# known: rule=IBS-RELOAD .*families 16h to 18h'
    boot 0 --model bulldozer --smp 1 --fault read:0xc0011031.60/16 -- suite=ibs.fetch
    expect_line '^# known: rule=IBS-FETCH-ADDR .*erratum 718'
    boot 0 --model bulldozer --smp 1 -- 'case=ibs.period/fetch/*'
    expect_line '^# known: rule=IBS-START .*erratum 719'
    boot 0 --model zen3 --smp 1 --fault ibs-address-lost-in-idle -- case=ibs.control/op/halt
    expect_line '^# known: rule=IBS-HOLD .*errata 541 and 1197'
}

test_erratum_337_ends_with_revision_b() {
    amd_dump 0x00100f22 0x00000000
    boot 0 --model "$SCRATCH/part.cpuid" --smp 1 --fault ibs-rip-plus-16 -- suite=ibs.op
    expect_line '^# known: .*erratum 337'
    amd_dump 0x00100f42 0x0000001f
    boot 1 --model "$SCRATCH/part.cpuid" --smp 1 --fault ibs-rip-plus-16 -- suite=ibs.op
}

failing_cpus() {
    local range
    for range in $(sed -n "s/^# fail: rule=$1 .* cpus=\([^ ]*\) .*/\1/p" "$LOG" | tr , ' '); do
        seq "${range%-*}" "${range#*-}"
    done
}

# faults_fail KERNEL_OPTION 'RULE FAULT'...: one boot, with a CPU for each fault, which must fail that rule.
faults_fail() {
    local option=$1 cpu=0 row faults=()
    shift
    for row; do
        faults+=(--fault "${row#* }@$((cpu++))")
    done
    boot 1 --model zen5 --smp $# "${faults[@]}" -- "$option"
    cpu=0
    for row; do
        failing_cpus "${row% *}" | grep -x $cpu >/dev/null || fail "CPU $cpu did not fail with $row"
        cpu=$((cpu + 1))
    done
}

test_ibs_defects_are_caught() {
    faults_fail suite=ibs.op 'IBS-RIP ibs-rip-plus-16' 'IBS-LDST ibs-memory-flags-stale'
    faults_fail suite=ibs.control,ibs.period 'IBS-HOLD ibs-valid-lost-in-idle' \
        'IBS-START ibs-fetch-starts-at-maximum' 'IBS-RELOAD ibs-fetch-count-not-reset' \
        'IBS-LVT ibs-lvt-masked' 'IBS-OFF ibs-enable-bit-ignored' 'IBS-RATE-MAX ibs-cycles-doubled' \
        'IBS-HOLD ibs-address-lost-in-idle' 'IBS-START drop:0xc0011033.3'
}

test_missing_samples_and_flags_are_caught() {
    faults_fail suite=ibs.control,ibs.filter,ibs.op 'IBS-HOLD ibs-read-clears-valid' 'IBS-HOLD ibs-no-resume' \
        'IBS-L3ONLY ibs-filters-pass-nothing' 'IBS-BRANCH ibs-kind-flags-lost' 'IBS-LINADDR ibs-operand-never-valid'
}

test_unsure_rules_give_notes() {
    boot 0 --model zen4 --smp 3 --fault ibs-op-sample-skipped --fault ibs-every-branch-fused \
        --fault ibs-small-page-as-large --fault ibs-modified-as-owned \
        -- cpus=0,1 suite=ibs.op,ibs.period,ibs.source
    local rule
    for rule in 'RATE case=ibs.period/yield' FUSE PGSZ HITM; do
        expect_line "^# note: rule=IBS-$rule "
    done
}

test_mutated_op_fields_are_caught() {
    faults_fail suite=ibs.op 'IBS-RIP read:0xc0011034.0' 'IBS-BRANCH read:0xc0011035.35' \
        'IBS-TARGET read:0xc001103b.44' 'IBS-LDST read:0xc0011037.1' 'IBS-LINADDR read:0xc0011038.33' \
        'IBS-PHYSADDR read:0xc0011039.12' 'IBS-WIDTH read:0xc0011037.23' 'IBS-MEMTYPE read:0xc0011037.14'
}

test_mutated_data_sources_are_caught() {
    faults_fail suite=ibs.source 'IBS-L1 read:0xc0011037.7' 'IBS-TLB read:0xc0011037.2' \
        'IBS-DRAM read:0xc0011036.0' 'IBS-LOCK read:0xc0011037.15' 'IBS-LAT ibs-latency-zero' \
        'IBS-L2 ibs-l2-hit-as-miss' 'IBS-MEMTYPE ibs-combining-as-uncached'
}

test_mutated_controls_are_caught() {
    faults_fail suite=ibs.control,ibs.fetch,ibs.filter 'IBS-CTL read:0xc0011033.19' 'IBS-HOLD drop:0xc0011033.18' \
        'IBS-L3ONLY drop:0xc0011033.16' 'IBS-LDLAT drop:0xc0011033.63' 'IBS-FETCH-ADDR read:0xc0011032.20' \
        'IBS-FETCH-HOT read:0xc0011031.30' 'IBS-FIRE read:0xc001103a.0' 'IBS-LDLAT drop:0xc0011033.59'
}
