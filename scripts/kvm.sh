# shellcheck shell=bash
# What the host must offer for a guest to see its PMU. To be sourced. The tests point PMUTEST_HOST_ROOT at a made-up
# tree with dev, proc and sys.

readonly CPU_CAPABILITIES=sys/bus/event_source/devices/cpu/caps

# host_value PATH prints the file's first line, or nothing.
host_value() {
    head -n 1 "${PMUTEST_HOST_ROOT-}/$1" 2>/dev/null || true
}

cpu_value() {
    sed -n "/^$1[[:space:]]*:/{s/^[^:]*: *//p;q}" "${PMUTEST_HOST_ROOT-}/proc/cpuinfo" 2>/dev/null || true
}

host_has_flag() {
    [[ " $(cpu_value flags) " == *" $1 "* ]]
}

kvm_module() {
    case $(cpu_value vendor_id) in
    AuthenticAMD | HygonGenuine) echo kvm_amd ;;
    *) echo kvm_intel ;;
    esac
}

# is_on MODULE PARAMETER
is_on() {
    [[ $(host_value "sys/module/$1/parameters/$2") == Y ]]
}

pmu_is_mediated() {
    is_on "$(kvm_module)" enable_mediated_pmu
}

# Prints why /dev/kvm cannot be opened, or nothing.
kvm_obstacle() {
    local device=${PMUTEST_HOST_ROOT-}/dev/kvm
    if [[ -r $device && -w $device ]]; then
        return
    elif [[ -e $device ]]; then
        echo "you may not open /dev/kvm. Run: sudo usermod -aG kvm $(id -un), and log in again"
    elif host_has_flag vmx || host_has_flag svm; then
        echo "there is no /dev/kvm. Run: sudo modprobe $(kvm_module)"
    else
        echo "there is no /dev/kvm, and the CPU offers no virtualization. Enable VT-x or SVM in the firmware's set-up"
    fi
}

# Prints what may have kept a guest from starting, or nothing. KVM says this to the host's kernel log alone.
kvm_start_advice() {
    if pmu_is_mediated; then
        echo "KVM's mediated PMU starts no guest while perf counts system-wide or the NMI watchdog has a counter." \
            "End perf, and run: sudo sysctl kernel.nmi_watchdog=0"
    fi
}

# is_at_least MINIMUM VERSION
is_at_least() {
    printf '%s\n' "$1" "$2" | sort -CV
}

# kvm_host_line QEMU_VERSION prints the log's `host` line.
kvm_host_line() {
    local module key
    module=$(kvm_module)
    local -A values=(
        [name]=$(host_value proc/sys/kernel/hostname)
        [kernel]=$(host_value proc/sys/kernel/osrelease)
        [qemu]=$1
        [microcode]=$(cpu_value microcode)
        [nmi_watchdog]=$(host_value proc/sys/kernel/nmi_watchdog)
        [enable_pmu]=$(host_value sys/module/kvm/parameters/enable_pmu)
        [ignore_msrs]=$(host_value sys/module/kvm/parameters/ignore_msrs)
        [enable_mediated_pmu]=$(host_value "sys/module/$module/parameters/enable_mediated_pmu")
        [ept]=$(host_value sys/module/kvm_intel/parameters/ept)
    )
    printf '# host:'
    for key in name kernel qemu microcode nmi_watchdog enable_pmu ignore_msrs enable_mediated_pmu ept; do
        kvm_print_field "$key" "${values[$key]:--}"
    done
    echo
}

kvm_print_field() {
    local value=${2//[\"\\]/\'}
    [[ $value != *' '* ]] || value=\"$value\"
    printf ' %s=%s' "$1" "$value"
}

# kvm_limit NAME AFFECTS TEXT [COMMAND] prints a `limit` line of the log.
kvm_limit() {
    echo "# limit: name=$1 affects=$2 text=\"$3\"${4:+ mend=\"$4\"}"
}

# kvm_withhold FEATURES LIMIT_ARGUMENT... prints the reason for which the guest lacks those features of the host.
kvm_withhold() {
    withheld_features+=" $1"
    kvm_limit "${@:2}"
}

reload_with() {
    echo "sudo modprobe -r $(kvm_module) kvm && sudo modprobe kvm $1 && sudo modprobe $(kvm_module)"
}

kvm_counter_limits() {
    local sources=${PMUTEST_HOST_ROOT-}/sys/bus/event_source/devices
    if [[ -e $sources/cpu_atom && -e $sources/cpu_core ]]; then
        kvm_withhold all hybrid all \
            "KVM offers no PMU on a hybrid CPU, even to a pinned guest. Turn off the E-cores, or boot a stick."
    elif [[ ! -e $sources/cpu && ! -e $sources/cpu_core ]]; then
        kvm_withhold all no-pmu all \
            "The host's own kernel has no PMU, as in most virtual machines. Use a bare-metal host."
    elif [[ $(host_value sys/module/kvm/parameters/enable_pmu) == N ]]; then
        kvm_withhold all enable_pmu all "KVM's virtual PMU is switched off." "$(reload_with enable_pmu=Y)"
    fi
    if [[ $(host_value proc/sys/kernel/nmi_watchdog) == 1 ]]; then
        kvm_limit nmi_watchdog counters \
            "The host's NMI watchdog takes a counter, so the guest cannot use all at once." \
            "sudo sysctl kernel.nmi_watchdog=0"
    fi
    if is_on kvm ignore_msrs; then
        kvm_limit ignore_msrs counters \
            "KVM hides the #GP of MSRs that it lacks, so probes of registers and LBRs mislead." \
            "echo N | sudo tee /sys/module/kvm/parameters/ignore_msrs"
    fi
}

# Prints the first Linux that gives a guest of this CPU PEBS, or nothing. Linux sets pebs_ept on servers from Ice Lake
# on, and from record format 5 on. A host does not show its format, so the models that have an older one are listed.
guest_pebs_since() {
    local model
    printf -v model %02x "$(cpu_value model)"
    case $(cpu_value 'cpu family'):$model in
    6:6a | 6:6c) echo 6.0 ;;
    6:[0-7]? | 6:8[0-9a-e] | 6:9? | 6:a[5-7ac] | 6:b[57aef] | 6:d7 | 15:*) ;;
    *) echo 6.3 ;;
    esac
}

kvm_pebs_limits() {
    local since
    since=$(guest_pebs_since)
    if pmu_is_mediated; then
        kvm_withhold 'pebs lbr' mediated pebs "KVM's mediated PMU has no PEBS and no LBR." \
            "sudo modprobe -r kvm_intel && sudo modprobe kvm_intel enable_mediated_pmu=N"
    elif ! host_has_flag pebs; then
        kvm_withhold pebs no-pebs pebs \
            "The host has no PEBS in the debug store, the only kind that KVM offers. Boot a stick."
    elif [[ -z $since ]]; then
        kvm_withhold pebs cpu pebs \
            "KVM offers PEBS on Ice Lake servers and later ones, and this host is none. Boot a stick."
    elif ! is_at_least "$since" "$release"; then
        kvm_withhold pebs kernel pebs \
            "Mainline KVM offers this CPU's PEBS from Linux $since on; the host runs ${release%%-*}."
    else
        kvm_limit adaptive pebs \
            "KVM hides adaptive and architectural PEBS, and PEBS on fixed counters. Boot a stick for those."
    fi
}

# A host that samples with PEBS itself silences the guest's, and any perf event takes a counter.
kvm_perf_limit() {
    local found
    found=$(grep -lsx perf "${PMUTEST_HOST_ROOT-}"/proc/[0-9]*/comm | head -n 1) || true
    [[ -n $found ]] || return 0
    found=${found%/comm}
    kvm_limit perf counters "perf runs on the host. It takes counters, and silences the guest's PEBS if it uses PEBS." \
        "kill ${found##*/}"
}

# KVM backs a guest's LBRs with a perf event in call-stack mode, which came with Haswell and Goldmont.
kvm_lbr_limits() {
    if host_has_flag arch_lbr; then
        kvm_withhold lbr arch-lbr lbr "KVM offers no architectural LBRs. Boot a stick for them."
    elif [[ $(host_value "$CPU_CAPABILITIES/pmu_name") != @(*well|*lake|goldmont*|Tremont) ]]; then
        kvm_withhold lbr old-lbr lbr "KVM offers only LBRs that have call-stack mode. Boot a stick for the others."
    elif ! is_at_least 5.12 "$release"; then
        kvm_withhold lbr kernel-lbr lbr "Mainline KVM offers LBRs from Linux 5.12 on; the host runs ${release%%-*}."
    fi
}

kvm_perfmon_v2_limits() {
    local lost="so the guest has no global control and status registers."
    if ! is_at_least 6.5 "$release"; then
        kvm_withhold perfmon-v2 kernel-perfmon-v2 counters \
            "Mainline KVM offers PerfMonV2 from Linux 6.5 on and the host runs ${release%%-*}, $lost"
    elif ! is_at_least 9.2 "$qemu_version"; then
        kvm_withhold perfmon-v2 qemu-perfmon-v2 counters \
            "QEMU passes PerfMonV2 on from version 9.2 on and this is ${qemu_version%% *}, $lost Name a newer one with --qemu."
    fi
}

# kvm_check_host QEMU [QEMU_ARGUMENT...] prints the log's lines on the host: `host`, a `limit` for each condition that
# can lie behind a skip or a failure, and `offer` for the host's features that these withhold. It sets
# `offered_features` to the others, which the guest must therefore have.
kvm_check_host() {
    local release qemu_version feature host_features=() withheld_features='' lacking=''
    release=$(host_value proc/sys/kernel/osrelease) qemu_version=$("$1" --version | sed -n '1s/.*version //p')
    kvm_host_line "$qemu_version"
    kvm_counter_limits
    kvm_perf_limit
    if [[ " ${*:2} " == *' -cpu '* ]]; then
        kvm_withhold any cpu-argument all "--qemu-arg replaces the guest's CPU, which may then lack features of the host."
    fi
    if [[ $(kvm_module) == kvm_amd ]]; then
        kvm_withhold ibs ibs ibs "KVM never offers IBS to a guest. Boot a stick for it."
        ! host_has_flag ibs || host_features+=(ibs)
        ! host_has_flag perfmon_v2 || { host_features+=(perfmon-v2) && kvm_perfmon_v2_limits; }
    else
        kvm_pebs_limits
        ! host_has_flag pebs || host_features+=(pebs)
        [[ -z $(host_value "$CPU_CAPABILITIES/branches") ]] || { host_features+=(lbr) && kvm_lbr_limits; }
    fi
    offered_features=''
    for feature in "${host_features[@]}"; do
        case "$withheld_features " in
        *" $feature "* | *' all '*) lacking+=${lacking:+,}$feature ;;
        *' any '*) ;;
        *) offered_features+=${offered_features:+,}$feature ;;
        esac
    done
    [[ -z $lacking ]] || echo "# offer: features=$lacking"
}
