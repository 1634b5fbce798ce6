# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of run.sh
# The command line of run.sh. To be sourced.

usage() {
    cat <<END
usage: $program [OPTION]... [-- KERNEL_OPTION...]
       $program --list-models | --list-faults | --version | --help

Boots pmutest under QEMU, on the PMU model or on this host's PMU, and prints a verdict.

  --model CPU[,CPU...]  built-in CPUs or cpuid dumps for the model; several make a hybrid
  --kvm                 test the host's PMU as KVM shows it, not the model;
                        with --model, boot Linux on the model and test its KVM
  --host-kernel KERNEL  that Linux: a VERSION prefix, FILE.deb or BUILD_DIR (default: the newest package)
  --host-arg PARAMETER  one more parameter for that Linux; repeatable
  --fault ID[@CPU]      switch on a defect, a legal behaviour or a mutation; repeatable.
                        ID=AMOUNT sets its size, and ID/N makes it act one time in N
  --noise SEED          let the model vary in every legal way
  --x2apic              start the model's CPUs in x2APIC mode
  --nested              let the model offer VMX or SVM, for a hypervisor as --payload or --image
  --smp N               the number of CPUs
  --payload FILE.efi    boot another EFI program in place of pmutest
  --initramfs FILE      the initramfs of a payload that is Linux
  --image FILE          boot a stick or CD image, which has its own options
  --baseline LOG        exit 1 only on what is worse than this log, or folder of logs
  --timeout SECONDS     end the guest after this long (default: once it has long been silent)
  --out DIR             where results.ktap, junit.xml and report.html go (default: build/results)
  --qemu PROGRAM        another QEMU binary
  --qemu-arg ARGUMENT   one more argument for QEMU; repeatable
  --show-command        print QEMU's command line, and keep the temporary files that it names

Kernel options include suite=GLOB, level=quick|standard|full, case=ID, require=FEATURE and list.

Exit status: 0 pass, 1 fail, 2 usage or set-up, 77 nothing could be tested, 99 error or incomplete log.
With --baseline: 0 no worse, 1 worse, 125 the guest could not start.
END
}

usage_error() {
    echo "$program: $*" >&2
    exit 2
}

need_file() {
    [[ -r $2 && ! -d $2 ]] || usage_error "$1: cannot read the file $2"
}

need_count() {
    [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || usage_error "$1 takes a whole number above 0, not '$2'"
}

set_option() {
    case $1 in
    --model | --fault | --noise) model_options+=("$1" "$2") ;;
    --smp) need_count "$@" && smp=$2 ;;
    --timeout) need_count "$@" && timeout=$2 ;;
    --payload) need_file "$@" && payload=$2 ;;
    --initramfs) need_file "$@" && initramfs=$2 ;;
    --host-kernel) host_kernel=$2 ;;
    --host-arg) host_arguments+=("$2") ;;
    --image) need_file "$@" && image=$2 ;;
    --baseline) baseline=$2 ;;
    --out) out=$2 ;;
    --qemu) qemu=$2 ;;
    --qemu-arg) extra_arguments+=("$2") ;;
    esac
}

parse_arguments() {
    local valued='^--(model|fault|noise|smp|timeout|payload|initramfs|image|host-kernel|host-arg|baseline|out|qemu|qemu-arg)(=|$)'
    kvm='' smp='' timeout='' payload='' image='' baseline='' out='' listing='' show_command=''
    initramfs='' host_kernel='' host_arguments=() kvm_on_model=''
    qemu=$DEFAULT_QEMU model_options=() extra_arguments=() kernel_options=()
    while (($#)); do
        if [[ $1 =~ $valued ]]; then
            [[ $1 != *=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
            [[ -n ${2-} ]] || usage_error "$1 needs a value"
            set_option "$1" "$2"
            shift 2
            continue
        fi
        case $1 in
        --) kernel_options=("${@:2}") && break ;;
        --kvm) kvm=yes ;;
        --x2apic | --nested) model_options+=("$1") ;;
        --show-command) show_command=yes ;;
        --list-models | --list-faults) listing=$1 ;;
        --version) echo "pmutest $(<"$root/VERSION")" && exit ;;
        -h | --help) usage && exit ;;
        -*) usage_error "unknown option $1; see --help" ;;
        *) usage_error "unexpected '$1'; kernel options go after --, as in: $program -- $1" ;;
        esac
        shift
    done
    if [[ -n $kvm && " ${model_options[*]} " == *' --model '* ]]; then
        kvm_on_model=yes model_options+=(--nested)
    elif [[ -n $kvm && ${#model_options[@]} != 0 ]]; then
        usage_error "${model_options[0]} is for the model; with --kvm it needs --model"
    elif [[ -n $host_kernel${host_arguments[*]} ]]; then
        usage_error "--host-kernel and --host-arg need --kvm and --model"
    fi
    [[ -z $initramfs || -n $payload ]] || usage_error "--initramfs needs --payload"
    [[ -z $payload || -z $image ]] || usage_error "give --payload or --image, not both"
    [[ -z $image || ${#kernel_options[@]} == 0 ]] || usage_error "an image takes its options from its own pmutest.cfg"
}
