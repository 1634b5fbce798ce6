# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of run.sh
# Gets the programs that a run needs. To be sourced by run.sh.

# `git bisect run` skips a commit on 125.
setup_error() {
    echo "$program: $*" >&2
    [[ -z $baseline ]] || exit 125
    exit 2
}

# Sets `programs` to the folder of the built programs. An installed copy has them beside run.sh.
find_programs() {
    if [[ -e $root/Makefile ]]; then
        programs=${BUILD:-build}
        [[ $programs == /* ]] || programs=$root/$programs
        out=${out:-$programs/results} kernel_cache=$programs/kernels
    else
        programs=$root
        out=${out:-build/results} kernel_cache=${XDG_CACHE_HOME:-${HOME-}/.cache}/pmutest/kernels
    fi
    out=$(realpath -m --relative-base=. -- "$out")
    [[ $out != -* ]] || out=./$out
}

# build PACKAGE_GROUPS PROGRAM...: runs go on side by side, so one at a time looks at the build folder.
build() {
    [[ $programs != "$root" ]] || return 0
    local groups=$1 lock
    shift
    local make=(env -u MAKEFLAGS make -C "$root" "${@/#/${BUILD:-build}/}")
    exec {lock}<"$root/Makefile"
    flock "$lock"
    if ! "${make[@]}" -q &>/dev/null; then
        # shellcheck disable=SC2086 # a list of words
        "$root/scripts/packages.sh" $groups || setup_error "packages are missing"
        echo "Building $*" >&2
        "${make[@]}" -s -j"$(nproc)" >&2 || setup_error "the build failed"
    fi
    exec {lock}<&-
}

need_qemu() {
    if [[ $programs != "$root" ]] && ! { command -v "$qemu" >/dev/null && find_ovmf; }; then
        flock "$root/Makefile" "$root/scripts/packages.sh" qemu || setup_error "packages are missing"
    fi
    command -v "$qemu" >/dev/null || setup_error "cannot find $qemu; install QEMU, or name it with --qemu"
    find_ovmf || setup_error "cannot find OVMF; install it, or set OVMF_CODE and OVMF_VARS to its two files"
}

need_nested_tools() {
    if [[ $programs != "$root" ]] && ! hash busybox xz zstd "$DEFAULT_QEMU" 2>/dev/null; then
        flock "$root/Makefile" "$root/scripts/packages.sh" nested qemu || setup_error "packages are missing"
    fi
    hash busybox "$DEFAULT_QEMU" || setup_error "--kvm with --model needs busybox and $DEFAULT_QEMU"
}

# Empties `out` of earlier results, and holds it until this run ends.
take_results_folder() {
    local lock
    { mkdir -p -- "$out" && [[ -w $out ]]; } || setup_error "cannot write to $out; choose another folder with --out"
    exec {lock}<"$out"
    flock -w 2 "$lock" || setup_error "another run is writing to $out; choose another folder with --out"
    rm -f -- "$out"/{results.ktap,junit.xml,report.html,model.log,host.log}
}

# A baseline that is unfit to compare with itself is refused before the run, not after it.
check_baseline() {
    local accepted said status=0
    accepted=$(realpath -e -- "$baseline" 2>/dev/null) || usage_error "--baseline: cannot find $baseline"
    [[ $(realpath -m -- "$out/results.ktap")/ != "$accepted"/* ]] ||
        usage_error "this run would overwrite the baseline; copy it elsewhere, or choose another --out"
    said=$("$programs/pmureport" diff ${payload:+--payload} -- "$baseline" "$baseline" 2>&1) || status=$?
    [[ $status != 2 ]] || usage_error "--baseline: $said"
}
