#!/usr/bin/env bash
# Packs an installed tree into a Debian package, the same bytes every time.
# usage: packaging/deb.sh FOLDER OUTPUT MAINTAINER    where the tree is FOLDER/debian/pmutest
set -euo pipefail
umask 022
folder=$1 output=$2 maintainer=$3
tree=$folder/debian/pmutest
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || echo 1)}
export SOURCE_DATE_EPOCH

programs=("$tree"/usr/lib/pmutest/{pmumodel,pmureport})
strip --strip-unneeded -- "${programs[@]}"
gzip -9n "$tree"/usr/share/man/man1/*.1

# dpkg-shlibdeps works in the top folder of a source package.
mkdir "$tree/DEBIAN"
: >"$folder/debian/control"
libraries=$(cd "$folder" && dpkg-shlibdeps -O "${programs[@]#"$folder/"}")

cat >"$tree/DEBIAN/control" <<END
Package: pmutest
Version: $(<VERSION)
Architecture: amd64
Maintainer: $maintainer
Installed-Size: $(find "$tree" -type f -printf '%s\n' | awk '{ kib += int($1 / 1024) + 1 } END { print kib }')
Depends: ${libraries#*=}, qemu-system-x86, ovmf, busybox | busybox-static, xz-utils, zstd
Section: devel
Priority: optional
Description: test kernel for x86 performance counters, PEBS and IBS
 pmutest boots from UEFI, owns the performance-monitoring unit and checks its
 counters, interrupts, Intel PEBS records and AMD IBS samples. The package has
 the EFI program, a command that runs it under KVM or on a model of the PMU,
 and pmureport, which turns its logs into verdicts and reports.
END
(cd "$tree" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
find "$tree" -exec touch -h -d "@$SOURCE_DATE_EPOCH" {} +
dpkg-deb --root-owner-group --build "$tree" "$output"
