# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of run.sh
# Finds the Linux that hosts KVM on the model: a version, a package or a build directory. To be sourced by run.sh.

# What that Linux must have built in, to boot from the model and to run bash and QEMU from an initramfs
readonly HOST_KERNEL_OPTIONS=(X86_64 EFI_STUB ACPI BLK_DEV_INITRD BINFMT_ELF BINFMT_SCRIPT PROC_FS SYSFS DEVTMPFS
    SERIAL_8250 SERIAL_8250_CONSOLE PERF_EVENTS MULTIUSER FUTEX EVENTFD POSIX_TIMERS ADVISE_SYSCALLS)

# find_file DIRECTORY FIND_ARGUMENT... prints the first match, or nothing.
find_file() {
    find -H "$1" -type f "${@:2}" -print -quit
}

# Sets `host_kernel_tree`, `host_kernel_image` and `host_kernel_config` from the value of --host-kernel.
find_host_kernel() {
    if [[ -d $1 ]]; then
        host_kernel_tree=$1 host_kernel_image=$1/arch/x86/boot/bzImage host_kernel_config=$1/.config
        [[ -r $host_kernel_image ]] ||
            setup_error "--host-kernel: $1 has no arch/x86/boot/bzImage. Run: make bzImage modules"
    else
        host_kernel_tree=$("$root/scripts/unpack-kernel.sh" "$kernel_cache" "$1") ||
            setup_error "--host-kernel: cannot get the kernel ${1:-of this distribution}"
        host_kernel_image=$(find_file "$host_kernel_tree" -name 'vmlinuz*')
        host_kernel_config=$(find_file "$host_kernel_tree" -name 'config*')
        [[ -n $host_kernel_image ]] || setup_error "--host-kernel: $1 has no kernel image (vmlinuz)"
    fi
}

# check_host_kernel MODULE ends the run if the kernel's configuration lacks MODULE or another needed option.
check_host_kernel() {
    local option missing=()
    [[ -r $host_kernel_config ]] || setup_error "--host-kernel: cannot find the configuration of $host_kernel"
    for option in "${HOST_KERNEL_OPTIONS[@]}"; do
        grep -qx "CONFIG_$option=y" "$host_kernel_config" || missing+=("CONFIG_$option=y")
    done
    for option in KVM "${1^^}"; do
        grep -qx "CONFIG_$option=[ym]" "$host_kernel_config" || missing+=("CONFIG_$option")
    done
    ((${#missing[@]} == 0)) || setup_error "--host-kernel: this kernel lacks ${missing[*]}"
}

# copy_module MODULE DIRECTORY writes MODULE.ko and the modules that it depends on there, uncompressed, and prints
# their names in the order of loading.
copy_module() {
    local path copy=$2/$1.ko dependency
    [[ ! -e $copy ]] || return 0
    path=$(find_file "$host_kernel_tree" -regex ".*/${1//[-_]/[-_]}\.ko\(\.xz\|\.zst\|\.gz\)?")
    case $path in
    '') setup_error "--host-kernel: cannot find the module $1. In a build directory, run: make modules" ;;
    *.xz) xz -dc "$path" ;;
    *.zst) zstd -qdc "$path" ;;
    *.gz) gzip -dc "$path" ;;
    *) cat "$path" ;;
    esac >"$copy"
    for dependency in $(grep -azoP '^depends=\K.*' "$copy" | tr ',\0-' '  _'); do
        copy_module "$dependency" "$2"
    done
    echo "$1"
}
