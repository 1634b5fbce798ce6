#!/usr/bin/env bash
# Installs the Debian packages that the named groups list and this machine lacks. Elsewhere it names them.
# usage: scripts/packages.sh GROUP...    where a group is scripts/packages/GROUP, one package a line
# A name that ends in "?" is optional: it is left out on a distribution that has no such package.
set -euo pipefail
folder=$(dirname "$0")/packages
(($#)) || { echo "usage: $0 GROUP..." >&2 && exit 2; }

wanted=()
for group; do
    [[ -f $folder/$group ]] || { echo "$0: no package group is named $group" >&2 && exit 2; }
    mapfile -t -O ${#wanted[@]} wanted < <(grep -hEo '^[^#[:space:]]+' "$folder/$group")
done

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. You need the equivalents of: ${wanted[*]%\?}" >&2
    exit 0
fi

# shellcheck disable=SC2016 # the fields are dpkg's
present=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${wanted[@]%\?}" 2>/dev/null || true)$'\n'
missing=()
for package in "${wanted[@]}"; do
    [[ $'\n'$present == *$'\n'"installed ${package%\?}"$'\n'* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
((EUID == 0)) || apt=(sudo "${apt[@]}")
# One unreachable source fails the update, although the others may serve.
"${apt[@]}" update >&2 || true
for index in "${!missing[@]}"; do
    package=${missing[index]%\?}
    if [[ ${missing[index]} == *\? && $(LC_ALL=C apt-cache policy "$package") != *'Candidate: '[0-9]* ]]; then
        echo "This distribution has no package $package, so the tests that need it skip." >&2
        unset 'missing[index]'
    else
        missing[index]=$package
    fi
done
((${#missing[@]})) || exit 0
echo "Installing ${missing[*]}" >&2
if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2; then
    echo "Could not install them. As root, run: apt-get install --no-install-recommends ${missing[*]}" >&2
    exit 2
fi
