# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of run.sh
# KVM on the model: packs this machine's QEMU and the guest's files into an initramfs, and boots Linux with it on the
# model. nested-init.sh then does there what run.sh --kvm does on a real host. To be sourced by run.sh.

readonly INITRAMFS_LIMIT_MIB=900

# Throttling, stall warnings and self-tests go by the clock, and cost minutes under emulation.
# shellcheck disable=SC2054 # the commas are Linux's
readonly HOST_KERNEL_PARAMETERS=(console=ttyS1 loglevel=5 panic=-1 reboot=pci mitigations=off nokaslr nmi_watchdog=0
    nosoftlockup tsc=reliable no_timer_check init_on_alloc=0 cryptomgr.notests rcupdate.rcu_cpu_stall_suppress=1
    sysctl.kernel.perf_cpu_time_max_percent=0 initcall_blacklist=jent_mod_init,trace_eval_init,btf_module_init)

# Prints the files that QEMU needs: each program and library that the loader starts for it, so that a wrapper script
# works too, and the two option ROMs.
list_qemu_files() {
    local directory program
    LD_DEBUG=libs LD_DEBUG_OUTPUT=$scratch/loader "$qemu" -L help >"$scratch/data-directories" ||
        setup_error "cannot run $qemu"
    while read -r directory; do
        ls -d -- "$directory"/{kvmvapic,linuxboot_dma}.bin 2>/dev/null || true
    done <"$scratch/data-directories"
    # shellcheck disable=SC2016 # the $ is sed's
    sed -nE 's/.*(calling init|initialize program): //p' "$scratch"/loader.* /dev/null 2>/dev/null | while read -r program; do
        [[ $program == */* ]] && echo "$program" || type -P "$program" || true
    done
    type -P "$qemu"
}

# Prints the files of the initramfs, which keep their paths.
list_initramfs_files() {
    local tools word
    mapfile -t tools < <(type -P bash busybox setpriv timeout sort chrt)
    printf '%s\n' "${tools[@]}" /etc/ld.so.cache "$root"/scripts/{guest,kvm,qemu}.sh
    ldd "${tools[@]}" 2>/dev/null | grep -oP '\s\K/\S+(?= \()'
    list_qemu_files
    # Any part of an argument may name a file.
    printf '%s\n' "$efi_program" "$initramfs" "$image" "$scratch"/{firmware,variables}.fd "$OVMF_CODE" "${extra_arguments[@]}" |
        sed -E 'p; s/[,=]/\n/g' | while read -r word; do
        [[ ! -f $word ]] || echo "$word"
    done
}

# pack_initramfs KVM_MODULE writes $scratch/host.cpio, and sets `initramfs_mib`.
pack_initramfs() {
    local tree=$scratch/tree path files modules=()
    list_initramfs_files | sort -u >"$scratch/files"
    mapfile -t files <"$scratch/files"
    initramfs_mib=$(du -LcmD --apparent-size -- "${files[@]}" | tail -n 1 | cut -f 1)
    ((initramfs_mib <= INITRAMFS_LIMIT_MIB)) ||
        setup_error "QEMU and the guest's files have $initramfs_mib MiB, and the limit is $INITRAMFS_LIMIT_MIB MiB"
    mkdir -p "$tree"/{bin,dev,modules,proc,sys,tmp,usr/bin} "$tree$PWD"
    for path in "${files[@]}"; do
        [[ $path == /* ]] || path=$PWD/$path
        install -D -- "$path" "$tree$path"
    done
    [[ -e $tree/usr/bin/env ]] || ln -s /bin/env "$tree/usr/bin/env"
    [[ -e $tree/bin/bash ]] || ln -s "$(type -P bash)" "$tree/bin/bash"
    if grep -qx "CONFIG_${1^^}=m" "$host_kernel_config"; then
        copy_module "$1" "$tree/modules" >"$scratch/modules"
        mapfile -t modules <"$scratch/modules"
    fi
    install "$root/scripts/nested-init.sh" "$tree/init"
    local working_directory=$PWD search_path=$PATH
    declare -p root smp qemu efi_program payload initramfs image kernel_options extra_arguments firmware_arguments modules \
        working_directory search_path >"$tree/settings"
    (cd "$tree" && find . | busybox cpio -o -H newc 2>/dev/null) >"$scratch/host.cpio"
    rm -rf "$tree"
}

# Fills the array `command` with the QEMU that runs the model. Its COM1 carries the guest's output and the `init:`
# lines of nested-init.sh, and its COM2 the Linux console.
compose_nested_command() {
    configure_model
    smp=${smp:-1}
    find_host_kernel "$host_kernel"
    check_host_kernel "$model_kvm_module"
    # The guest's disks are copies, and this KVM keeps no pages below the ROM, so only another OVMF needs flash.
    if [[ -n ${ovmf_is_stock-} ]]; then
        ovmf_in_rom "$scratch"
    else
        ovmf_in_flash "$scratch"
    fi
    # Each poll of a device by the firmware is a VM exit.
    # shellcheck disable=SC2054 # the commas are QEMU's
    firmware_arguments+=(-machine i8042=off,sata=off,smbus=off)
    pack_initramfs "$model_kvm_module"

    printf %s "${HOST_KERNEL_PARAMETERS[*]} ${host_arguments[*]}" >"$scratch/options"
    qemu_machine_arguments "$model_cpu_count" $((512 + 4 * smp + 3 * initramfs_mib))
    model_qemu_arguments "$programs/model.efi" "$scratch/config" "$out/model.log" "$host_kernel_image" \
        "$scratch/options" "$scratch/host.cpio"
    # Time follows the instruction count. On host time, a busy machine starves the guest with timer interrupts.
    # shellcheck disable=SC2054 # the commas are QEMU's
    command=("$DEFAULT_QEMU" "${machine_arguments[@]}" "${firmware_arguments[@]}"
        "${model_arguments[@]/thread=multi/thread=single}" -icount shift=2,sleep=off -rtc clock=vm
        -chardev "file,id=com2,path=${out//,/,,}/host.log" -device isa-serial,chardev=com2,index=1)
}

# on_init_line KIND TEXT takes an `init:` line of nested-init.sh.
on_init_line() {
    case $1 in
    check) echo "$2" >>"$scratch/host" ;;
    message) nested_messages+=${nested_messages:+$'\n'}$2 ;;
    ending) nested_ending=$2 ;;
    esac
}

# Replaces `qemu_ending` and `qemu_messages` by those of the QEMU under KVM.
finish_nested_run() {
    LC_ALL=C sed -i -e '/^init: /d' -e '/^$/d' "$log"
    qemu_messages+=${qemu_messages:+$'\n'}$nested_messages
    if [[ -n $nested_ending ]]; then
        qemu_ending=$nested_ending
    elif [[ $qemu_ending == exited ]]; then
        qemu_ending=failed
        qemu_messages+="The Linux that hosts KVM stopped early. Its console is in $out/host.log."
    fi
    ! grep -aqE 'WARNING:|BUG:' "$out/host.log" || echo "The Linux that hosts KVM logged a warning: see $out/host.log" >&2
}
