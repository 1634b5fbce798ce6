#!/usr/bin/env bash
# Builds pmutest, boots it under QEMU on the PMU model or under KVM, and prints the verdict. See --help.
set -Eeuo pipefail
program=${0##*/}
root=$(realpath -- "$0")
root=${root%/*}
source "$root/scripts/arguments.sh"
source "$root/scripts/prepare.sh"
source "$root/scripts/qemu.sh"
source "$root/scripts/model-qemu.sh"
source "$root/scripts/kvm.sh"
source "$root/scripts/guest.sh"
source "$root/scripts/host-kernel.sh"
source "$root/scripts/nested.sh"

parse_arguments "$@"
# A command that fails must not look like a failed test.
trap 'setup_error "cannot go on after: $BASH_COMMAND"' ERR
find_programs
if [[ -n $listing ]]; then
    build kernel pmumodel
    exec "$programs/pmumodel" "$listing"
fi

efi_program=$payload needed=(pmureport)
if [[ -z $payload$image ]]; then
    efi_program=$programs/pmutest.efi needed+=(pmutest.efi)
    kernel_options=(exit=poweroff "${kernel_options[@]}")
fi
scratch=$(mktemp -d)
# A command that is shown must run again, and its files are here.
[[ -n $show_command ]] || trap 'rm -rf "$scratch"' EXIT
log=$out/results.ktap

if [[ -n $kvm && -z $kvm_on_model ]]; then
    obstacle=$(kvm_obstacle)
    [[ -z $obstacle ]] || setup_error "KVM cannot be used: $obstacle."
    build 'kernel tools' "${needed[@]}"
else
    build 'kernel tools model' "${needed[@]}" model.efi pmumodel
fi
[[ -n $kvm ]] || model_guest
need_qemu
[[ -z $baseline ]] || check_baseline

: >"$scratch/host"
if [[ -n $kvm_on_model ]]; then
    need_nested_tools
    compose_nested_command
else
    [[ -z $kvm ]] || { kvm_check_host "$qemu" "${extra_arguments[@]}" >"$scratch/host" && kvm_guest; }
    choose_firmware
    compose_command
fi
take_results_folder
boot_guest
[[ -z $log_began || -n $payload ]] || tidy_log
[[ -z $kvm ]] || sed -i "/^# pmutest: /r $scratch/host" "$log"
explain_ending
"$programs/pmureport" junit ${payload:+--payload} "$log" >"$out/junit.xml"
"$programs/pmureport" html ${payload:+--payload} "$log" >"$out/report.html"
[[ -z $kvm || -n $kvm_on_model$log_began || $qemu_ending != failed ]] || kvm_start_advice >&2
check_guest_started

show_asked_lines
status=0
"$programs/pmureport" verdict ${payload:+--payload} "$log" || status=$?
if [[ -n $baseline && $status != 2 ]]; then
    "$programs/pmureport" diff --one-machine ${payload:+--payload} -- "$baseline" "$log" && status=0 || status=$?
fi
echo "Results are in $out: results.ktap, junit.xml, report.html"
exit "$status"
