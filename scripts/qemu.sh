# shellcheck shell=bash disable=SC2034 # the functions leave their results in variables
# Finds OVMF, and starts and watches QEMU. To be sourced.

readonly DEFAULT_QEMU=qemu-system-x86_64 LONGEST_TIMEOUT=999999999

# find_ovmf sets OVMF_CODE and OVMF_VARS to a build without Secure Boot, unless the environment has set both.
# It sets ovmf_is_stock if the choice was its own.
find_ovmf() {
    local candidates=(
        OVMF/OVMF_CODE_4M.fd:OVMF/OVMF_VARS_4M.fd                     # Debian, Ubuntu
        edk2/ovmf/OVMF_CODE.fd:edk2/ovmf/OVMF_VARS.fd                 # Fedora, RHEL
        edk2/x64/OVMF_CODE.4m.fd:edk2/x64/OVMF_VARS.4m.fd             # Arch
        qemu/ovmf-x86_64-4m-code.bin:qemu/ovmf-x86_64-4m-vars.bin     # openSUSE
        edk2/OvmfX64/OVMF_CODE.fd:edk2/OvmfX64/OVMF_VARS.fd           # Gentoo
        OVMF/OVMF_CODE.fd:OVMF/OVMF_VARS.fd                           # Alpine, older Debian
        qemu/edk2-x86_64-code.fd:qemu/edk2-i386-vars.fd               # QEMU's own
    ) pair share
    if [[ -n ${OVMF_CODE-}${OVMF_VARS-} ]]; then
        [[ -r ${OVMF_CODE-} && -r ${OVMF_VARS-} ]]
        return
    fi
    for pair in "${candidates[@]}"; do
        for share in /usr/share /usr/local/share; do
            if [[ -r $share/${pair%:*} && -r $share/${pair#*:} ]]; then
                OVMF_CODE=$share/${pair%:*} OVMF_VARS=$share/${pair#*:} ovmf_is_stock=yes
                return
            fi
        done
    done
    return 1
}

# Both take a scratch folder, and fill the array firmware_arguments.
ovmf_in_flash() {
    cat "$OVMF_VARS" >"$1/variables.fd"
    firmware_arguments=(
        -drive "if=pflash,format=raw,readonly=on,file=${OVMF_CODE//,/,,}"
        -drive "if=pflash,format=raw,file=${1//,/,,}/variables.fd"
    )
}

# This boots in a third of the time. QEMU's flash is slow to write, and OVMF waits 1.5 s for a TPM because QEMU's empty
# bus reads as 0, not 0xff. So the ROM reaches down to the TPM's first register, and has 0xff there.
# It is not for a KVM that keeps pages of its own in that range, nor for a guest with a disk, where OVMF may then
# save its variables as the file NvVars.
ovmf_in_rom() {
    local rom=$1/firmware.fd tpm=0xfed40000 top=0x100000000
    printf '\xff' >"$rom"
    truncate -s $((top - tpm - $(stat -Lc %s "$OVMF_VARS") - $(stat -Lc %s "$OVMF_CODE"))) "$rom"
    cat "$OVMF_VARS" "$OVMF_CODE" >>"$rom"
    firmware_arguments=(-machine "firmware=${rom//,/,,}")
}

# qemu_machine_arguments CPU_COUNT [EXTRA_MIB] fills the array machine_arguments with a bare q35 machine: no display,
# no network and no serial port.
qemu_machine_arguments() {
    # shellcheck disable=SC2054 # the commas are QEMU's
    machine_arguments=(
        -nodefaults -no-user-config -display none -no-reboot -machine q35,smm=off -global ICH9-LPC.disable_s3=1
        -smp "$1" -m "$((512 + 4 * $1 + ${2:-0}))"
    )
}

# qemu_image_arguments FILE fills the array image_arguments: an ISO 9660 image becomes a CD, any other a USB stick.
qemu_image_arguments() {
    local drive="if=none,id=image,format=raw,file.driver=file,file.filename=${1//,/,,}"
    local iso_signature_offset=32769
    # shellcheck disable=SC2054 # the commas are QEMU's
    if [[ $(od -An -tx1 -j $iso_signature_offset -N 5 -- "$1" 2>/dev/null) == ' 43 44 30 30 31' ]]; then
        image_arguments=(-drive "$drive,media=cdrom,readonly=on" -device ide-cd,drive=image,bootindex=1)
    else
        [[ -w $1 ]] || drive+=,readonly=on
        image_arguments=(-drive "$drive" -device qemu-xhci -device usb-storage,drive=image,removable=on,bootindex=1)
    fi
}

# qemu_run SERIAL_FILE SECONDS IDLE_SECONDS ON_LINE QEMU ARGUMENT... runs a guest whose COM1 goes to the file, and
# hands the command ON_LINE each line of the guest or of QEMU, a very long one in pieces. The guest may take SECONDS
# in all (0 for no limit), and IDLE_SECONDS for a line, which ON_LINE may change in idle_timeout. QEMU ends with this
# shell, however that ends. Sets qemu_messages to the end of its standard error, and qemu_ending to one of:
#   exited    QEMU ended by itself, after a power-off or a reset
#   halted    pmutest wrote its last line and left the machine on
#   timeout, silent
#   failed    QEMU or KVM gave up
qemu_run() {
    local serial=$1 limit=$2 idle_timeout=$3 on_line=$4 line output pid status=0 error_file
    shift 4
    error_file=$(mktemp)
    # QEMU's own logfile= would get a byte twice whenever the pipe is full.
    exec {output}< <(exec setpriv --pdeathsig TERM timeout --foreground -k 10 "$limit" "$@" \
        -chardev stdio,id=com1,signal=off -serial chardev:com1 </dev/null 2> >(tee "$error_file") > >(tee -- "$serial"))
    pid=$! qemu_ending=silent
    while IFS= read -r -n 4096 -t "$idle_timeout" -u "$output" line || { status=$? && false; }; do
        "$on_line" "${line%$'\r'}"
        case $line in
        '# totals: '*) qemu_ending=halted idle_timeout=${halt_timeout:-3} ;;
        # QEMU pauses the guest for ever after these.
        *'KVM internal error'* | *'KVM: entry failed'* | *'kvm run failed'*) qemu_ending=failed idle_timeout=0.2 ;;
        esac
    done
    if ((status > 128)); then
        kill "$pid" 2>/dev/null || true
        cat <&"$output" >/dev/null
        wait "$pid" || true
    else
        wait "$pid" && status=0 || status=$?
        case $status in
        0) qemu_ending=exited ;;
        124) qemu_ending=timeout ;;
        *) qemu_ending=failed ;;
        esac
    fi
    exec {output}<&-
    qemu_messages=$(tail -n 60 "$error_file")
    rm -f "$error_file"
}
