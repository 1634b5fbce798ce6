# shellcheck shell=bash
# The scripts that build and test the project.

# run_fake_tests STATUS GLOB runs tests/run.sh in a tree whose tests pass, skip and hang.
run_fake_tests() {
    mkdir -p "$SCRATCH/tree/tests/system"
    cp tests/{run,common}.sh "$SCRATCH/tree/tests"
    printf 'test_%s\n' 'passes() { true; }' 'skips() { skip absent; }' 'hangs() { sleep infinity; }' \
        >"$SCRATCH/tree/tests/system/fake.sh"
    BUILD=build expect_status "$1" "$SCRATCH/tree/tests/run.sh" "$2"
}

test_a_run_of_tests_needs_one_pass() {
    run_fake_tests 1 fake.skips
    run_fake_tests 0 'fake.[ps]*'
    expect_line '^1 passed, 0 failed, 1 skipped$' "$SCRATCH/printed"
}

test_a_hung_test_times_out() {
    TEST_TIMEOUT_SECONDS=1 run_fake_tests 1 fake.hangs
    expect_line 'timed out after 1 s' "$SCRATCH/printed"
}

test_refuse_line_needs_its_file() {
    echo present >"$SCRATCH/file"
    refuse_line absent "$SCRATCH/file"
    ! (refuse_line present "$SCRATCH/file") || fail "refuse_line accepted a matching line"
    ! (refuse_line absent "$SCRATCH/missing") || fail "refuse_line accepted a missing file"
}

test_an_optional_package_is_left_out_where_it_does_not_exist() {
    mkdir -p "$SCRATCH/bin" "$SCRATCH/packages"
    cp scripts/packages.sh "$SCRATCH"
    printf '%s\n' required 'available?' 'unavailable?' >"$SCRATCH/packages/group"
    printf '#!/bin/sh\necho "$*" >>"%s"\n' "$SCRATCH/calls" >"$SCRATCH/bin/apt-get"
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\n[ "$2" != available ] || echo "  Candidate: 1.0"\n' >"$SCRATCH/bin/apt-cache"
    printf '#!/bin/sh\nexec "$@"\n' >"$SCRATCH/bin/sudo"
    printf '#!/bin/sh\n' >"$SCRATCH/bin/dpkg-query"
    chmod +x "$SCRATCH"/bin/*
    PATH=$SCRATCH/bin:$PATH expect_status 0 "$SCRATCH/packages.sh" group
    expect_line ' install .* required available$' "$SCRATCH/calls"
    expect_line 'no package unavailable' "$SCRATCH/printed"
}

test_gnu_efi_is_found_in_the_multiarch_directory() {
    mkdir -p "$SCRATCH/usr/lib/x86_64-linux-gnu"
    touch "$SCRATCH/usr/lib/x86_64-linux-gnu/libgnuefi.a"
    expect_status 0 env -u MAKEFLAGS -u EFI_LIB make -n BUILD="$SCRATCH/build" EFI_PREFIX="$SCRATCH/usr" kernel
    expect_line "$SCRATCH/usr/lib/x86_64-linux-gnu/crt0-efi-x86_64.o" "$SCRATCH/printed"
}
