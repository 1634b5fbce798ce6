# shellcheck shell=bash
# make install and make deb.
source tests/fixtures/logs.sh

quiet_make() {
    expect_status 0 env -u MAKEFLAGS make "$@"
}

# runs_installed PREFIX_FOLDER: moves the tree to where any user can reach it, and runs it as one from another folder.
runs_installed() {
    local as_user=()
    home=$(mktemp -d)
    trap 'rm -rf "$home"' EXIT
    cp -a "$1" "$home/a prefix"
    mkdir "$home/work"
    chmod 755 "$home"
    if ((EUID == 0)); then
        chown nobody "$home/work"
        as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
    fi
    cd "$home/work" || return
    expect_status 0 "${as_user[@]}" "$home/a prefix/bin/pmutest" --model icelake-server -- suite=pebs.sweep level=quick
    printed '^PARTIAL PASS on the model'
    expect_status 0 "${as_user[@]}" "$home/a prefix/bin/pmureport" verdict build/results
}

test_installed_command_runs() {
    quiet_make install PREFIX="$SCRATCH/prefix"
    expect_status 0 "$SCRATCH/prefix/bin/pmutest" --version
    printed "^pmutest $(<VERSION)$"
    (runs_installed "$SCRATCH/prefix")
    quiet_make uninstall PREFIX="$SCRATCH/prefix"
    [[ -z $(find "$SCRATCH/prefix" ! -type d) ]] || fail "uninstall left files behind"
}

test_debian_package_runs_and_is_reproducible() {
    command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
    quiet_make deb DEB="$SCRATCH/first.deb"
    (umask 077 && TZ=Asia/Tokyo quiet_make deb DEB="$SCRATCH/second.deb")
    cmp "$SCRATCH/first.deb" "$SCRATCH/second.deb"
    expect_status 0 dpkg-deb --field "$SCRATCH/first.deb" Depends
    printed 'libxml2.*qemu-system-x86, ovmf'
    dpkg-deb --extract "$SCRATCH/first.deb" "$SCRATCH/root"
    runs_installed "$SCRATCH/root/usr"
}

test_kernel_is_the_same_from_another_folder() {
    mkdir "$SCRATCH/copy"
    cp -r Makefile VERSION linker.ld boot kernel lib mk scripts "$SCRATCH/copy"
    TZ=Asia/Tokyo quiet_make -C "$SCRATCH/copy" BUILD=build kernel
    cmp "$BUILD/pmutest.efi" "$SCRATCH/copy/build/pmutest.efi"
}

test_manual_pages_have_every_option() {
    local option
    for option in $(./run.sh --help | grep -oE -- '--[a-z][a-z0-9-]+'); do
        expect_line "${option//-/\\\\-}" packaging/man/pmutest.1
    done
    command -v mandoc >/dev/null || skip "mandoc is not installed; scripts/packages.sh ci installs it"
    mandoc -T lint -W warning packaging/man/*.1
}
