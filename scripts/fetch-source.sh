#!/usr/bin/env bash
# Unpacks the distribution's source packages as FOLDER/PACKAGE.
# usage: scripts/fetch-source.sh FOLDER PACKAGE...
set -euo pipefail
# shellcheck source=scripts/private-apt.sh
source "$(dirname "$0")/private-apt.sh"
mkdir -p "$1"
cd "$1"
shift

private_apt "$PWD/apt" deb-src
(cd apt && apt-get "${apt_options[@]}" source --download-only "$@" >/dev/null) || { cat apt/update.log >&2 && false; }
for package; do
    rm -rf "$package"
    mkdir "$package"
    tar -xf "apt/$package"_*.orig.tar.?z --strip-components=1 --no-same-owner -C "$package"
done
rm -rf apt
