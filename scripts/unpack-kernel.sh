#!/usr/bin/env bash
# Unpacks a kernel package under CACHE_DIRECTORY, and prints where. It installs nothing and needs no root.
# usage: unpack-kernel.sh CACHE_DIRECTORY [VERSION|FILE.deb]
# VERSION is a prefix, such as 6.1, among the packages of apt's repositories. The newest match is taken.
set -euo pipefail
# shellcheck source=scripts/private-apt.sh
source "$(dirname "$0")/private-apt.sh"
request=${2-}
mkdir -p -- "$1"
cache_directory=$(realpath -- "$1")
exec {lock}<"$cache_directory"
flock "$lock"

fail() {
    echo "$*" >&2
    exit 1
}

# unpack_packages NAME FILE.deb... keeps the image, the configuration, and KVM's modules with their dependencies.
unpack_packages() {
    local partial=$cache_directory/partial package
    rm -rf "$partial"
    for package in "${@:2}"; do
        dpkg-deb --extract -- "$package" "$partial" || fail "$package is not a Debian package"
    done
    find "$partial" -name '*.ko*' ! -path '*/kvm/*' ! -path '*/virt/*' ! -path '*/crypto/*' -delete
    mv -T "$partial" "$cache_directory/$1"
}

# The modules are in a package of their own on Ubuntu and on Debian from Linux 7 on, which lies beside the image's.
unpack_file() {
    local release sibling packages=("$request")
    release=$(dpkg-deb --field -- "$request" Package) || fail "$request is not a Debian package"
    for sibling in "$(dirname -- "$request")"/linux-{modules,base}-"${release#linux-*-}"_*.deb; do
        [[ ! -f $sibling ]] || packages+=("$sibling")
    done
    name=file-$(cat -- "${packages[@]}" | cksum | tr ' ' -)
    [[ -d $cache_directory/$name ]] || unpack_packages "$name" "${packages[@]}"
}

# Links `name` to the newest release that matches, in Debian's or Ubuntu's smallest flavour with KVM and perf.
download_release() {
    local apt_directory=$cache_directory/apt names release
    private_apt "$apt_directory" deb
    names=$(apt-cache "${apt_options[@]}" search --names-only '^linux-[a-z]*-[0-9].*-(cloud-amd64|generic)$' | cut -d' ' -f1)
    release=$(sed -nE 's/^linux-(image|binary)-//p' <<<"$names" | grep -E "^${request//[.+]/\\&}${request:+[.+~-]}" |
        sort -V | tail -n 1) || true
    if [[ -n $release && ! -d $cache_directory/$release ]]; then
        echo "Downloading Linux $release" >&2
        # shellcheck disable=SC2046 # a list of words
        (cd "$apt_directory" && apt-get "${apt_options[@]}" download \
            $(grep -xF -f <(printf "linux-%s-$release\n" image binary modules base) <<<"$names") >&2)
        unpack_packages "$release" "$apt_directory"/*.deb
    fi
    if [[ -n $release ]]; then
        ln -sfn "$release" "$cache_directory/$name"
    elif [[ ! -d $cache_directory/$name ]]; then
        cat "$apt_directory/update.log" >&2
        fail "No kernel package matches '$request'. The repositories have Linux" \
            "$(grep -oP '^linux-(image|binary)-\K\d+\.\d+' <<<"$names" | sort -uV | xargs)"
    fi
    rm -rf "$apt_directory"
}

command -v dpkg-deb >/dev/null || fail "Kernel packages need apt and dpkg. Elsewhere, name a build directory."
if [[ -f $request ]]; then
    unpack_file
elif [[ $request =~ ^([0-9][0-9a-z.+~-]*)?$ && $request != *.deb ]]; then
    name=newest${request:+-$request}
    # The repositories are asked once a day. While they cannot be reached, the last answer holds.
    [[ -d $cache_directory/$name && -n $(find "$cache_directory/$name" -maxdepth 0 -mtime 0) ]] || download_release
else
    fail "$request is no version, package file or build directory"
fi
realpath -- "$cache_directory/$name"
