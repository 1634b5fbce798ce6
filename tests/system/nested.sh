# shellcheck shell=bash
# VMX and SVM in the model, and pmutest under the distribution's real KVM on them. See docs/kvm.md.
source tests/fixtures/logs.sh

# boot_under_kvm STATUS KERNEL_VERSION RUN_SH_ARGUMENT...
boot_under_kvm() {
    command -v apt-get >/dev/null || skip "kernel packages need apt"
    if ! scripts/unpack-kernel.sh "$BUILD/kernels" "$2" >"$SCRATCH/printed" 2>&1; then
        printed '^No kernel package matches .* The repositories have Linux [0-9]'
        skip "this distribution has no Linux $2"
    fi
    boot "$1" --kvm --host-kernel "$2" "${@:3}"
    printed ' in a guest on the model'
    expect_line "^# host: name=model kernel=$2\."
    refuse_line '^init: '
    refuse_line 'WARNING:|BUG:' "$SCRATCH/out/host.log"
}

# Prints what a log shows of the PMU: its enumeration and MSRs, each violated rule with its field, and each result.
# Left out is what follows from the host's perf and shows in no register: its TSC, its INT bit and its shortest period.
print_pmu_behaviour() {
    {
        grep -aE '^(# pmu:|ok |not ok )' "$1"
        grep -a '^# \(cpuid\|msr\):' "$1" | grep -oE ' (a\.0|1a0|345)=[^ ]*'
        sed -nE 's/^# (fail|known|note): (rule=[^ ]*) .*(field=[^ ]*).*/\1 \2 \3/p' "$1"
        grep -aE '^# note: rule=(ENTRY|CTR)-' "$1"
    } | grep -vE 'rule=(PEBS-(TSC|INT|SHORT)|PMI-RAISE) ' | sort -u
}

test_intel_passes_and_its_imitation_agrees() {
    boot_under_kvm 0 6.12 --model icelake-server
    (($(value_of records '^# totals:') >= 1100)) || fail "fewer than 1100 records were checked"
    expect_line '^# covered: sources=gp0,gp1,gp2,gp3,gp4,gp5,gp6,gp7 '
    refuse_line 'KVM turns PEBS off|the host keeps one counter'
    expect_line '^# known: rule=PEBS-LIVE case=pebs.control/emulated/.* counters=gp0,gp1,gp2,gp3,gp4,gp5,gp6,gp7 '
    expect_line '^# known: rule=PMI-RAISE case=pmi.delivery/beside-emulated/'
    expect_line '^# known: rule=LBR-HOLDS '
    expect_line '^# note: rule=PEBS-INT ' # the case has gone on after its note on the TSC
    print_pmu_behaviour "$LOG" >"$SCRATCH/real"

    boot 0 --model kvm-icelake --fault kvm-hides-pebs-overflow --fault kvm-no-record-on-emulated-insn \
        --fault kvm-cross-maps-counters --fault kvm-drops-idle-lbrs -- offered=pebs,lbr
    print_pmu_behaviour "$LOG" | diff "$SCRATCH/real" -
}

# The watchdog starves one of the guest's counters, which then counts a few of the VM entries.
test_amd_passes_beside_the_watchdog() {
    boot_under_kvm 0 6.12 --model zen4 --fault vmrun-counts-as-branch --host-arg nmi_watchdog=1
    expect_line '^# host: .* nmi_watchdog=1 '
    expect_line '^# known: rule=CTR-TOGETHER '
    expect_line '^# known: rule=AMD-PMI case=pmi.delivery/beside-emulated/'
    expect_line '^ok [0-9]+ counters.exact@amd$'
}

test_a_real_bug_of_linux_6_1_fails() {
    boot_under_kvm 1 6.1 --model icelake-server -- suite=counters.access
    expect_line '^# fail: rule=RDPMC-FAST '
}

test_vmx_follows_the_sdm() {
    boot 0 --model icelake-server --nested --payload "$BUILD/nested.efi"
    expect_line '^ok [0-9]+ a later event has the record'
}

test_svm_follows_the_apm() {
    boot 0 --model zen4 --nested --payload "$BUILD/nested.efi"
    expect_line '^ok [0-9]+ a GuestOnly counter counts L2 alone'
}

test_virtualization_is_offered_only_on_request() {
    local features
    boot 0 --model icelake-server -- suite=counters.entry
    IFS=, read -r _ _ features _ < <(value_of '1\.0' '^# cpuid:')
    ((!(0x$features & 1 << 5))) || fail "CPUID offers VMX"
    boot 0 --model zen4 -- suite=counters.entry
    IFS=, read -r _ _ features _ < <(value_of '80000001\.0' '^# cpuid:')
    ((!(0x$features & 1 << 2))) || fail "CPUID offers SVM"
}

# expect_refusal REGEX RUN_SH_ARGUMENT...
expect_refusal() {
    boot 2 "${@:2}"
    printed "$1"
}

test_an_unfit_host_kernel_is_named() {
    local tree="$SCRATCH/linux build" arguments
    arguments=(--kvm --model zen4 --host-kernel "$tree")
    mkdir -p "$tree/arch/x86/boot"
    expect_refusal 'has no arch/x86/boot/bzImage' "${arguments[@]}"
    touch "$tree/arch/x86/boot/bzImage"
    source scripts/host-kernel.sh
    printf 'CONFIG_%s=y\n' "${HOST_KERNEL_OPTIONS[@]}" KVM_INTEL | grep -v EFI_STUB >"$tree/.config"
    expect_refusal 'lacks CONFIG_EFI_STUB=y CONFIG_KVM CONFIG_KVM_AMD$' "${arguments[@]}"
    printf 'CONFIG_%s\n' EFI_STUB=y KVM=m KVM_AMD=m >>"$tree/.config"
    expect_refusal 'cannot find the module kvm_amd' "${arguments[@]}"
    boot 125 "${arguments[@]}" --baseline "$PASSING"

    expect_refusal 'Makefile is not a Debian package' --kvm --model zen4 --host-kernel Makefile
    expect_refusal 'absent.deb is no version, package file or build directory' --kvm --model zen4 --host-kernel absent.deb
    expect_refusal 'need --kvm and --model' --model zen4 --host-arg nmi_watchdog=1
    expect_refusal 'needs a bare-metal one' --kvm --model kvm-icelake
}
