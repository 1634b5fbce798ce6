# shellcheck shell=bash
# run.sh itself: its command line, and guests that end badly. A script stands in for QEMU where no guest is needed.
source tests/fixtures/logs.sh

test_leaves_three_result_files() {
    local out="$SCRATCH/a folder, with commas"
    expect_status 0 ./run.sh --model=icelake-server --out "$out" -- suite=counters.entry
    printed '^PARTIAL PASS on the model'
    [[ $(head -n 1 "$out/results.ktap") == 'KTAP version 1' ]] || fail "the log does not start with its version"
    xmllint --noout "$out/junit.xml" "$out/report.html"
    expect_line '^exits=' "$out/model.log"
}

test_shown_command_runs_again() {
    fake_qemu "cat $PASSING"
    TMPDIR=$SCRATCH boot 0 --qemu "$SCRATCH/qemu" --show-command --model icelake-server -- suite=counters.entry
    local shown
    shown=$(sed -n 's/^.*qemu -nodefaults/qemu-system-x86_64 -nodefaults/p' "$SCRATCH/printed")
    expect_status 0 timeout 600 bash -c "exec $shown" </dev/null
    printed '^# totals: .* status=0'
}

test_usage_errors() {
    local arguments
    for arguments in --modle --model '--smp 0' '--timeout 1m' level=quick '--kvm --fault x' '--model no-such-cpu' \
        '--fault no-such-fault' '--payload absent.efi' '--image run.sh -- list' '--qemu no-such-qemu'; do
        # shellcheck disable=SC2086 # a list of words
        boot 2 $arguments
    done
    expect_status 0 ./run.sh --help
    expect_status 0 ./run.sh --list-models
    printed '^icelake-server '
}

test_hung_guest_is_an_error() {
    boot 99 --timeout 1 --qemu-arg -S
    printed 'timed out after 1 s'
    expect_line '<error ' "$SCRATCH/out/junit.xml"
}

test_reset_guest_is_an_error() {
    fake_qemu "head -n 16 $PASSING"
    boot 99 --qemu "$SCRATCH/qemu"
    printed 'The guest reset'
    printed 'cut off in suite pebs.precision'
}

test_halted_guest_is_ended() {
    boot 0 --model icelake-server -- suite=counters.entry exit=halt
}

test_image_that_does_not_boot_is_named() {
    truncate -s 1M "$SCRATCH/blank.img"
    fake_qemu "echo 'BdsDxe: No bootable option or device was found.'"
    boot 2 --qemu "$SCRATCH/qemu" --image "$SCRATCH/blank.img"
    printed 'found nothing to boot on .*blank.img'
}

test_payload_is_judged_by_its_ktap() {
    fake_qemu "printf 'KTAP version 1\n1..1\n  KTAP version 1\n  1..1\n  ok 1 inner\nok 1 outer\n'"
    boot 0 --qemu "$SCRATCH/qemu" --payload "$BUILD/pmutest.efi"
    fake_qemu "printf 'KTAP version 1\n1..1\nnot ok 1 outer\n'"
    boot 1 --qemu "$SCRATCH/qemu" --payload "$BUILD/pmutest.efi"
    fake_qemu 'echo hello'
    boot 99 --qemu "$SCRATCH/qemu" --payload "$BUILD/pmutest.efi"
    expect_line '^hello$'
}

# wait_until COMMAND...
wait_until() {
    local tries
    for ((tries = 0; tries < 1200; tries++)); do
        "$@" && return
        sleep 0.1
    done
    fail "gave up waiting for: $*"
}

has_ended() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

test_signal_ends_qemu_and_folder_is_held() {
    local signal run qemu
    for signal in TERM KILL; do
        TMPDIR=$SCRATCH ./run.sh --out "$SCRATCH/out" --qemu-arg -S --qemu-arg -pidfile --qemu-arg "$SCRATCH/pid" &
        run=$!
        wait_until test -s "$SCRATCH/pid"
        qemu=$(<"$SCRATCH/pid")
        [[ $signal == KILL ]] || boot 2
        kill -s "$signal" "$run"
        wait_until has_ended "$qemu"
        rm -f "$SCRATCH/pid"
    done
    printed 'another run is writing'
}

test_packages_are_installed_only_if_missing() {
    mkdir -p "$SCRATCH/bin" "$SCRATCH/scripts/packages"
    cp scripts/packages.sh "$SCRATCH/scripts"
    command -v dpkg-query >/dev/null || skip "this is not Debian or Ubuntu"
    printf '#!/bin/sh\necho "apt-get $*"\n' >"$SCRATCH/bin/apt-get"
    printf '#!/bin/sh\nexec "$@"\n' >"$SCRATCH/bin/sudo"
    chmod +x "$SCRATCH"/bin/*
    echo bash >"$SCRATCH/scripts/packages/group"
    PATH=$SCRATCH/bin:$PATH expect_status 0 "$SCRATCH/scripts/packages.sh" group
    refuse_line apt-get "$SCRATCH/printed"
    echo pmutest-absent >>"$SCRATCH/scripts/packages/group"
    PATH=$SCRATCH/bin:$PATH expect_status 0 "$SCRATCH/scripts/packages.sh" group
    printed 'install -y --no-install-recommends pmutest-absent$'
}
