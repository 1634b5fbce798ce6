# shellcheck shell=bash
# Linux's perf drivers, which were written against silicon, must agree with the model. See docs/witness.md.

KERNEL=$BUILD/witness/vmlinuz

# witness STATUS 'RUN_SH_ARGUMENTS' CHECK=VALUE...
witness() {
    [[ -e $KERNEL ]] || skip 'no kernel package to be had: set WITNESS_KERNEL'
    # The watchdog would keep a counter running. Throttling, stall warnings and the jitter self-test go by the clock.
    # shellcheck disable=SC2086 # a list of words
    boot "$1" $2 --payload "$KERNEL" --initramfs "$BUILD/witness/initramfs" --timeout 900 -- console=ttyS0 loglevel=4 \
        panic=-1 mitigations=off nowatchdog sysctl.kernel.perf_cpu_time_max_percent=0 cryptomgr.notests \
        rcupdate.rcu_cpu_stall_suppress=1 initcall_blacklist=jent_mod_init maxcpus=1 counts=1000 "${@:3}"
}

# linux_is_at_least VERSION, by the string that the image's setup header points to.
linux_is_at_least() {
    local offset version
    offset=$(od -An -tu2 -j $((0x20e)) -N 2 "$KERNEL")
    version=$(dd if="$KERNEL" bs=1 skip=$((offset + 0x200)) count=16 status=none | grep -aoE '^[0-9]+\.[0-9]+')
    printf '%s\n' "$1" "$version" | sort -VC
}

need_linux() {
    [[ ! -e $KERNEL ]] || linux_is_at_least "$1" || skip "this needs a WITNESS_KERNEL of Linux $1 or later"
}

# expect_banner REGEX VERSION GENERAL FIXED
expect_banner() {
    expect_line "Performance Events: .*$1"
    expect_line "\.\.\. version: +$2\b"
    expect_line "\.\.\. generic (registers|counters): +$3\b"
    expect_line "\.\.\. fixed-purpose (events|counters): +$4\b"
}

test_format_0() {
    witness 0 '--model core2' format=0 instructions=0xc0
    expect_banner 'PEBS fmt0\+, Core2 events' 2 2 3
}

test_format_1() {
    witness 0 '--model sandybridge' format=1 instructions=0x1c0 latency=0x1cd
    expect_banner 'PEBS fmt1\+, SandyBridge events' 3 4 3
}

test_format_2() {
    witness 0 '--model haswell' format=2 instructions=0x1c0 loads=0x81d0
    expect_banner 'PEBS fmt2\+, Haswell events' 3 4 3
    expect_line 'exact_ip=all'
}

test_format_3() {
    witness 0 '--model skylake' format=3 instructions=0x1c0 loads=0x81d0
    expect_banner 'PEBS fmt3\+, Skylake events' 4 4 3
    expect_line 'exact_ip=all'
}

test_format_4() {
    witness 0 '--model icelake-server --smp 2' format=4 instructions=0xc0 loads=0x81d0 latency=0x1cd
    expect_banner 'PEBS fmt4\+-baseline, Icelake events' 5 8 4
    expect_line '^# cpu=1'
    expect_line 'exact_ip=all'
}

# Without the baseline bit, Linux takes only the memory events of its table as precise: see intel_pebs_constraints.
test_format_4_as_kvm_offers_it() {
    witness 0 '--model kvm-icelake' format=4 basic=0x81d0
    expect_banner 'PEBS fmt4\+, Icelake events' 2 8 3
}

test_format_5() {
    witness 0 '--model arrowlake-p' format=5 instructions=0xc0 loads=0x81d0
    expect_line 'PEBS fmt[45]\+-baseline'
    expect_line 'exact_ip=all'
}

test_format_6() {
    need_linux 6.11
    local snapshots=()
    ! linux_is_at_least 6.15 || snapshots=(snapshots=0xc0)
    witness 0 '--model lunarlake-p' format=6 instructions=0xc0 loads=0x81d0 latency=0x1cd "${snapshots[@]}"
    expect_banner 'PEBS fmt[46]\+-baseline, Lunarlake Hybrid events' 6 10 4
    expect_line 'exact_ip=all'
}

test_architectural_pebs() {
    need_linux 6.19
    witness 0 '--model pantherlake-p' format=15 instructions=0xc0 loads=0x81d0 latency=0x1cd snapshots=0xc0
    expect_banner 'Architectural PEBS' 6 10 4
    expect_line 'exact_ip=all'
}

test_a_wrong_eventing_ip_fails() {
    witness 1 '--model icelake-server --fault record:8.2' format=4 instructions=0xc0
    expect_line '^# ip: expected='
    expect_line '^ok 1 counts'
}

test_ibs_on_zen3() {
    need_linux 6.12
    witness 0 '--model zen3' ibs=0x800
    expect_banner 'AMD PMU driver' 0 6 0
}

test_ibs_on_zen4() {
    need_linux 6.12
    witness 0 '--model zen4' ibs=0x800
    expect_banner 'AMD PMU driver' 2 6 0
}
