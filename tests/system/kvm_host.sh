# shellcheck shell=bash
# The host checks of run.sh --kvm, on made-up /dev, /proc and /sys trees, with a script in the place of QEMU.
source tests/fixtures/logs.sh

export PMUTEST_HOST_ROOT=$SCRATCH/host

host_file() {
    mkdir -p "$(dirname "$PMUTEST_HOST_ROOT/$1")"
    echo "$2" >"$PMUTEST_HOST_ROOT/$1"
}

# host_cpu VENDOR FAMILY MODEL FLAGS
host_cpu() {
    host_file proc/cpuinfo \
        "$(printf 'vendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nmodel name\t: x\nflags\t\t: %s' "$@")"
}

# An Ice Lake server that is set up well, and whose guest skips one PEBS suite.
good_host() {
    rm -rf "$PMUTEST_HOST_ROOT"
    host_cpu GenuineIntel 6 0x6a 'vmx pebs'
    host_file dev/kvm ''
    host_file proc/sys/kernel/hostname lab1
    host_file proc/sys/kernel/osrelease 6.12.0
    host_file proc/sys/kernel/nmi_watchdog 0
    host_file sys/bus/event_source/devices/cpu/type 4
    host_file sys/module/kvm/parameters/enable_pmu Y
    host_file sys/module/kvm/parameters/ignore_msrs N
    passing_log -e 's/hypervisor=none/hypervisor=KVMKVMKVM/' -e 's/^ok 4.*/& # SKIP no PEBS/' >"$SCRATCH/guest.ktap"
    fake_qemu "cat '$SCRATCH/guest.ktap'"
}

kvm_run() {
    boot "$1" --kvm --qemu "$SCRATCH/qemu" "${@:2}"
}

# names REGEX: the verdict names that condition. The host is then mended.
names() {
    kvm_run 0
    printed "host: .*$1"
    good_host
}

test_flags_and_host_line() {
    good_host
    kvm_run 0 --smp 2 --qemu-arg -name --qemu-arg extra -- level=quick
    printed '^PASS in a guest'
    expect_line '-smp 2 .*-accel kvm -cpu host,migratable=no.* -append offered=pebs exit=poweroff level=quick -name extra' \
        "$SCRATCH/arguments"
    expect_line '^# host: name=lab1 kernel=6.12.0 qemu="9.9.9 \(made up\)" .*nmi_watchdog=0 enable_pmu=Y ignore_msrs=N'
    refuse_line ' Run: ' "$SCRATCH/printed"
    cp "$LOG" "$SCRATCH/accepted.ktap"
    host_file proc/sys/kernel/osrelease 6.13.0
    kvm_run 0 --baseline "$SCRATCH/accepted.ktap"
    printed "changed: host kernel from '6.12.0' to '6.13.0'"
}

test_each_condition_is_named() {
    good_host
    names 'hides adaptive'
    host_file sys/module/kvm/parameters/enable_pmu N
    names 'modprobe kvm enable_pmu=Y'
    host_file proc/sys/kernel/nmi_watchdog 1
    names 'sysctl kernel.nmi_watchdog=0'
    host_file sys/module/kvm/parameters/ignore_msrs Y
    names 'tee /sys/module/kvm/parameters/ignore_msrs'
    host_file sys/module/kvm_intel/parameters/enable_mediated_pmu Y
    names 'enable_mediated_pmu=N'
    host_file sys/bus/event_source/devices/cpu_atom/type 8
    host_file sys/bus/event_source/devices/cpu_core/type 4
    names 'hybrid CPU'
    rm -r "${PMUTEST_HOST_ROOT:?}/sys/bus"
    names 'has no PMU'
    host_cpu GenuineIntel 6 0x7e 'vmx pebs'
    names 'Ice Lake servers and later'
    host_file proc/sys/kernel/osrelease 5.15.0-1
    names 'from Linux 6.0 on'
    host_file proc/sys/kernel/osrelease 6.1.0-28-amd64
    names 'hides adaptive'
    host_file proc/sys/kernel/osrelease 6.1.0-28-amd64
    host_cpu GenuineIntel 6 0x8f 'vmx pebs'
    names 'from Linux 6.3 on; the host runs 6.1.0'
    host_cpu GenuineIntel 6 0xad 'vmx pebs'
    names 'hides adaptive'
    host_cpu GenuineIntel 6 0xd7 'vmx pebs'
    names 'Ice Lake servers and later'
    host_cpu GenuineIntel 19 1 vmx
    names 'no PEBS in the debug store'
    host_file proc/77/comm perf
    names 'perf runs on the host'
    host_cpu AuthenticAMD 0x19 0x11 'svm ibs'
    names 'never offers IBS'
}

test_unusable_kvm_is_said_plainly() {
    good_host
    fake_qemu 'true'
    sed -i '$c echo "KVM internal error. Suberror: 1" >&2; exec sleep 600' "$SCRATCH/qemu"
    kvm_run 2
    printed 'KVM cannot be used: /dev/kvm opens, but'
    kvm_run 125 --baseline "$SCRATCH/guest.ktap"
    refuse_line mediated "$SCRATCH/printed"
    host_file sys/module/kvm_intel/parameters/enable_mediated_pmu Y
    kvm_run 2
    printed 'mediated PMU starts no guest while'
    rm "$PMUTEST_HOST_ROOT/dev/kvm"
    kvm_run 2
    printed 'KVM cannot be used: .*modprobe kvm_intel'
    host_cpu GenuineIntel 6 0x6a pebs
    kvm_run 2
    printed 'offers no virtualization'
}

# expect_offered FEATURES [REASON_REGEX]: the guest is told to expect FEATURES, and the log has a reason for the rest.
expect_offered() {
    kvm_run 0 "${@:3}"
    expect_line "-append ${1:+offered=$1 }exit=poweroff" "$SCRATCH/arguments"
    [[ -z ${2-} ]] || expect_line "^# limit: .*$2"
}

test_a_feature_is_demanded_unless_a_reason_is_known() {
    good_host
    host_file sys/bus/event_source/devices/cpu/caps/branches 32
    host_file sys/bus/event_source/devices/cpu/caps/pmu_name icelake
    expect_offered pebs,lbr
    expect_offered '' 'replaces the guest' --qemu-arg -cpu --qemu-arg max
    host_file proc/sys/kernel/osrelease 5.10.0
    expect_offered '' 'LBRs from Linux 5.12'
    expect_line '^# offer: features=pebs,lbr$'
    host_file proc/sys/kernel/osrelease 6.12.0
    host_cpu GenuineIntel 6 0x8f 'vmx pebs arch_lbr'
    expect_offered pebs 'no architectural LBRs'

    host_cpu AuthenticAMD 0x19 0x61 'svm perfmon_v2'
    expect_offered perfmon-v2
    sed -i 's/9\.9\.9/7.2.0/' "$SCRATCH/qemu"
    expect_offered '' 'PerfMonV2 on from version 9.2'
    printed 'untested: perfmon-v2'
    host_file proc/sys/kernel/osrelease 6.1.0
    expect_offered '' 'PerfMonV2 from Linux 6.5'
}

test_a_guest_without_an_offered_feature_fails() {
    local feature
    boot 1 --model kvm-kabylake -- suite=counters.entry offered=pebs,lbr,perfmon-v2
    for feature in pebs lbr perfmon-v2; do
        expect_line "^# fail: rule=OFFERED .*field=$feature "
    done
    boot 0 --model zen4 -- suite=counters.entry offered=perfmon-v2
}

test_messages_of_a_qemu_wrapper_are_shown() {
    good_host
    fake_qemu 'echo "another-name: invalid option" >&2; false'
    kvm_run 2
    printed '^another-name: invalid option'
}

test_timeout_covers_a_slow_boot() {
    local kvm=yes smp=1 kvm_on_model='' payload='' image='' kernel_options=() timeout=''
    source scripts/qemu.sh
    source scripts/guest.sh
    [[ $(get_boot_timeout) == 121 ]] || fail "the default is $(get_boot_timeout) s"
    timeout=500
    (($(get_boot_timeout) >= 500)) || fail "--timeout 500 gives the boot $(get_boot_timeout) s"
}
