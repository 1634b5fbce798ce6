# shellcheck shell=bash
# How QEMU starts the PMU model. To be sourced.

# model_qemu_arguments MODEL_EFI CONFIG_FILE MODEL_LOG [PAYLOAD_EFI OPTIONS_FILE INITRAMFS] fills the array
# model_arguments. OPTIONS_FILE holds the payload's load options as UTF-8, and may be empty. Without a payload the
# firmware goes on, as the model's guest, to its boot devices. The caller adds the machine, firmware and devices.
model_qemu_arguments() {
    # Without xsaveopt, TCG refuses a guest's CR4.OSXSAVE.
    local cpu=qemu64,+svm,+npt,+pdpe1gb,+xsave,+xsaveopt,+avx,+ssse3,+sse4.1,+sse4.2,+popcnt,+rdtscp,+clflushopt
    # shellcheck disable=SC2054 # the commas are QEMU's
    model_arguments=(
        -accel tcg,thread=multi -cpu "$cpu,xlevel=0x8000000a" -kernel "$1"
        -fw_cfg "name=opt/pmutest/config,file=${2//,/,,}"
        -chardev "file,id=model-log,path=${3//,/,,}" -device isa-debugcon,iobase=0xe9,chardev=model-log
    )
    if [[ -n ${4-} ]]; then
        model_arguments+=(-fw_cfg "name=opt/pmutest/payload,file=${4//,/,,}")
    fi
    if [[ -s ${5-} ]]; then
        model_arguments+=(-fw_cfg "name=opt/pmutest/options,file=${5//,/,,}")
    fi
    if [[ -n ${6-} ]]; then
        model_arguments+=(-fw_cfg "name=opt/pmutest/initramfs,file=${6//,/,,}")
    fi
}
