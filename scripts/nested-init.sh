#!/bin/bash
# PID 1 of the Linux that hosts KVM on the model. It loads KVM, checks the host and runs the guest as run.sh --kvm
# does. COM1 gets the guest's output, and `init: KIND TEXT` lines for nested.sh.
# shellcheck disable=SC2154 # nested.sh writes the variables into /settings
# shellcheck source=/dev/null
source /settings
export PATH=$search_path:/bin
"$(type -P busybox)" --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
ln -s /proc/self/fd /dev/fd
hostname model
exec 3>/dev/ttyS0
stty raw -echo 115200 <&3
source "$root/scripts/qemu.sh"
source "$root/scripts/kvm.sh"
source "$root/scripts/guest.sh"

# send_lines KIND sends each line of the standard input.
send_lines() {
    local line
    echo >&3
    while IFS= read -r line; do
        [[ -z $line ]] || echo "init: $1 $line" >&3
    done
}

# finish ENDING MESSAGES. Closing the port waits until it has sent everything. A reset ends the outer QEMU.
finish() {
    send_lines message <<<"$2"
    send_lines ending <<<"$1"
    exec 3>&-
    reboot -f
}

# As modprobe does, this takes MODULE.PARAMETER=VALUE from the kernel's command line.
load_module() {
    local word words parameters=()
    read -ra words </proc/cmdline
    for word in "${words[@]}"; do
        [[ ${word//-/_} != "$1".* ]] || parameters+=("${word#*.}")
    done
    insmod "/modules/$1.ko" "${parameters[@]}"
}

# A real-time task that wakes every $1 microseconds
start_preempting_task() {
    mkfifo /tmp/idle
    # shellcheck disable=SC2016 # the inner shell expands it
    chrt -f 1 bash -c 'while :; do read -rt "$0"; done' "$(printf %d.%06d $(($1 / 1000000)) $(($1 % 1000000)))" \
        <>/tmp/idle 3>&- &
}

for module in "${modules[@]}"; do
    load_module "$module"
done
[[ -e /dev/kvm ]] || finish failed "KVM did not load: $(dmesg | grep -i kvm | tail -n 3)"
cd "$working_directory" || finish failed "There is no directory $working_directory."
kvm_check_host "$qemu" "${extra_arguments[@]}" >/tmp/checks
send_lines check </tmp/checks
[[ -z ${pmutest_preempt_us-} ]] || start_preempting_task "$pmutest_preempt_us"

kvm_guest
compose_command
qemu_run /dev/ttyS0 0 "$LONGEST_TIMEOUT" true "${command[@]}"
[[ $qemu_ending != failed ]] || qemu_messages+=$'\n'$(kvm_start_advice)
finish "$qemu_ending" "$qemu_messages"
