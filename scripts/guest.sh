# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of run.sh
# Sets up the guest of a run, boots it and shows its progress. To be sourced by run.sh.

# Writes $scratch/config. Sets `model_cpu_count`, and with --nested `model_kvm_module`.
configure_model() {
    local reply
    reply=$("$programs/pmumodel" "${model_options[@]}" ${smp:+--smp "$smp"} --output "$scratch/config") || exit 2
    read -r model_cpu_count model_kvm_module <<<"${reply/$'\n'/ }"
}

# Both fill the array guest_arguments, and settle `smp`.
model_guest() {
    configure_model
    smp=$model_cpu_count
    printf %s "${kernel_options[*]}" >"$scratch/options"
    model_qemu_arguments "$programs/model.efi" "$scratch/config" "$out/model.log" "$efi_program" \
        "$scratch/options" "$initramfs"
    guest_arguments=("${model_arguments[@]}")
}

kvm_guest() {
    smp=${smp:-1}
    [[ -n $payload || -z $offered_features ]] || kernel_options=("offered=$offered_features" "${kernel_options[@]}")
    # QEMU keeps the PEBS capability bits from a guest that may migrate.
    # shellcheck disable=SC2054 # the commas are QEMU's
    guest_arguments=(-accel kvm -cpu host,migratable=no,pmu=on)
    [[ -z $efi_program ]] || guest_arguments+=(-kernel "$efi_program" -append "${kernel_options[*]}")
    [[ -z $initramfs ]] || guest_arguments+=(-initrd "$initramfs")
}

# How long a healthy guest may go without a line: ample for the longest suite, stepped by the model on a busy host.
get_idle_timeout() {
    local seconds=600 options=" ${kernel_options[*],,} "
    [[ -z $timeout ]] || seconds=$((timeout + 60))
    [[ -n $kvm ]] || seconds=$((seconds * ((smp + 1) / 2)))
    [[ -z $kvm_on_model ]] || seconds=$((seconds * smp))
    [[ -z $image && $options != *level=full* ]] || seconds=$((seconds * 10))
    [[ ! $options =~ \ loops=([1-9][0-9]{0,8}) ]] || seconds=$((seconds * BASH_REMATCH[1]))
    echo $((seconds > 0 && seconds < LONGEST_TIMEOUT ? seconds : LONGEST_TIMEOUT))
}

# The boot itself is the probe of the host's KVM, where it takes a second or two.
get_boot_timeout() {
    if [[ -n $kvm && -z $kvm_on_model$payload$image$timeout ]]; then
        echo $((120 + smp))
    else
        get_idle_timeout
    fi
}

# Progress takes one line of a terminal, and a line for each suite elsewhere.
show_progress() {
    if [[ -t 2 ]]; then
        printf '\r\e[K%s' "$1" >&2
    elif [[ -n $1 ]]; then
        echo "$1" >&2
    fi
}

on_guest_line() {
    local kind text
    case $1 in
    *'KTAP version 1') log_began=yes idle_timeout=$(get_idle_timeout) ;;
    # The firmware's shell may yet run a startup.nsh.
    *'BdsDxe: starting '*'EFI Internal Shell'* | *'BdsDxe: No bootable option'*) firmware_idle=yes idle_timeout=20 ;;
    1..[0-9]*) planned=${1#1..} ;;
    'ok '* | 'not ok '*) finished=$((finished + 1)) ;;
    '# begin: suite='*) show_progress "[$finished/$planned] ${1#*=}" ;;
    'init: '*) [[ -z $kvm_on_model ]] || { read -r _ kind text <<<"$1" && on_init_line "$kind" "$text"; } ;;
    esac
}

# Fills the array `command` from guest_arguments and firmware_arguments.
compose_command() {
    local image_arguments=()
    qemu_machine_arguments "$smp"
    [[ -z $image ]] || qemu_image_arguments "$image"
    command=("$qemu" "${machine_arguments[@]}" "${firmware_arguments[@]}" "${guest_arguments[@]}")
    command+=("${image_arguments[@]}" "${extra_arguments[@]}")
}

choose_firmware() {
    if [[ -n ${ovmf_is_stock-} && -z $kvm$image${extra_arguments[*]} ]]; then
        ovmf_in_rom "$scratch"
    else
        ovmf_in_flash "$scratch"
    fi
}

# Runs `command`. Leaves the serial output in `log`, and sets `log_began`, `firmware_idle`, `boot_timeout`,
# `qemu_ending` and `qemu_messages`.
boot_guest() {
    local planned='?' finished=0 nested_ending='' nested_messages='' halt_timeout=${kvm_on_model:+120}
    log_began='' firmware_idle='' boot_timeout=$(get_boot_timeout)
    [[ -z $show_command ]] || echo "$(printf '%q ' "${command[@]}")-serial stdio" >&2
    : >"$log"
    show_progress "Booting"
    qemu_run "$log" "${timeout:-0}" "$boot_timeout" on_guest_line "${command[@]}"
    show_progress ''
    [[ -z $kvm_on_model ]] || finish_nested_run
}

# Says how a guest ended, unless it went well.
explain_ending() {
    [[ -z $qemu_messages || $qemu_ending != failed ]] || echo "$qemu_messages" >&2
    [[ ! -e $out/model.log ]] || sed -n 's/^error: /The model stopped: /p' "$out/model.log" >&2
    if [[ -n $firmware_idle ]] || grep -aq '^# totals: ' "$log"; then
        return
    fi
    case $qemu_ending in
    timeout | silent) echo "The guest timed out${timeout:+ after $timeout s}, and was ended." >&2 ;;
    failed) echo "QEMU failed; --show-command prints how it was started." >&2 ;;
    exited) echo "The guest reset or switched itself off${payload:+. Its output is in $log}." >&2 ;;
    esac
    # Other programs' KTAP has no last line whose absence would show this.
    if [[ -n $payload && -n $log_began && $qemu_ending != exited ]]; then
        printf '\n# panic: text="the guest did not end by itself"\n' >>"$log"
    fi
}

# Drops what the firmware printed before the log, and the carriage returns.
tidy_log() {
    LC_ALL=C sed -i -e '0,/KTAP version 1\r*$/{/KTAP version 1\r*$/!d; s/.*KTAP/KTAP/}' -e 's/\r//g' "$log"
}

# Ends the run if no log began and that is not the fault of the program under test.
check_guest_started() {
    [[ -z $log_began ]] || return 0
    if [[ -n $firmware_idle && -z $payload ]]; then
        setup_error "the firmware found nothing to boot${image:+ on $image}"
    elif [[ -n $kvm && $qemu_ending == silent && -z $payload$image ]]; then
        setup_error "no output from the guest in $boot_timeout s: KVM is broken or very slow. --timeout waits longer."
    elif [[ -n $kvm && -z $kvm_on_model && $qemu_ending == failed && ${qemu_messages,,} == *kvm* ]]; then
        setup_error "KVM cannot be used: /dev/kvm opens, but it could not run a guest. Without --kvm the model runs."
    elif [[ $qemu_ending == failed ]] || grep -qs '^error: ' "$out/model.log"; then
        setup_error "the guest could not start"
    fi
}

# What `list` and `case=` print is their whole point, so it is not left in the log alone.
show_asked_lines() {
    sed -nE -e 's/^# suite: name=([^ ]*) summary="?(.*[^"])"?$/\1: \2/p' \
        -e 's/^# grid: core=([^ ]*) case=([^ ]*) count=([0-9]*) axes="?([^"]*)"?$/    \2 on \1 (\3) \4/p' "$log"
    sed -n 's/^# trace: //p' "$log" | sed -n '1,200p; 201s/.*/The trace goes on in the log./p'
}
