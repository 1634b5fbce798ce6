#!/usr/bin/env bash
# Builds a boot medium as a file. The same inputs give the same bytes. An earlier OUT that has changed since it
# was built, as OUT.cksum tells, is kept under another name.
# usage: boot/media.sh OUT.img|OUT.iso PROGRAM.efi OPTIONS_FILE
set -euo pipefail
out=$1 program=$2 config=$3
PATH=$PATH:/usr/sbin:/sbin
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-1767225600} TZ=UTC MTOOLS_SKIP_CHECK=1

readonly STICK_MIB=128 CD_MIB=4
readonly DISK_GUID=706d7574-6573-4474-8000-000000000000 PARTITION_GUID=706d7574-6573-4474-8000-000000000001

[[ -f $config ]] || { echo "$config: no such options file" >&2 && exit 1; }
[[ ! -e $out || -f $out ]] || { echo "$out is not a plain file: build an image, then copy it with dd" >&2 && exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# make_volume MIB MKFS_ARGUMENT...: the kernel writes its log to a fixed disk only if it has this label.
make_volume() {
    mkdir -p "$work/files/EFI/BOOT" "$work/files/logs"
    cp "$program" "$work/files/EFI/BOOT/BOOTX64.EFI"
    cp "$config" "$work/files/pmutest.cfg"
    [[ ! -f ${FONT_LICENCE:-} ]] || cp "$FONT_LICENCE" "$work/files/EFI/BOOT/font.txt"
    find "$work/files" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
    mkfs.fat --invariant -n PMUTEST "${@:2}" -C "$work/volume" $(($1 * 1024)) >/dev/null
    mmd -i "$work/volume" ::EFI ::EFI/BOOT ::logs
    mcopy -m -i "$work/volume" "$work/files/EFI/BOOT"/* ::EFI/BOOT
    mcopy -m -i "$work/volume" "$work/files/pmutest.cfg" ::
}

make_stick() {
    make_volume $((STICK_MIB - 2)) -F 32 -h 2048
    truncate -s ${STICK_MIB}M "$work/medium"
    sfdisk --quiet --no-reread --no-tell-kernel "$work/medium" <<-END
		label: gpt
		label-id: $DISK_GUID
		start=1MiB, size=$((STICK_MIB - 2))MiB, type=uefi, uuid=$PARTITION_GUID, name=pmutest
	END
    dd if="$work/volume" of="$work/medium" bs=64K seek=16 conv=notrunc,sparse status=none
}

# The El Torito entry points at an appended partition, so the image boots as a CD and as a stick.
make_cd() {
    make_volume $CD_MIB
    mkdir "$work/cd"
    xorriso -no_rc -report_about SORRY -as mkisofs -quiet -R -J -uid 0 -gid 0 -V PMUTEST -partition_offset 16 \
        --set_all_file_dates "@$SOURCE_DATE_EPOCH" -append_partition 2 0xef "$work/volume" -appended_part_as_gpt \
        -c boot.cat -e --interval:appended_partition_2:all:: -no-emul-boot -o "$work/medium" "$work/cd" \
        2>"$work/said" || { cat "$work/said" >&2 && exit 1; }
}

keep_changed_image() {
    local number=1
    [[ -e $out && $(cksum <"$out") != "$(cat "$out.cksum" 2>/dev/null)" ]] || return 0
    ! cmp -s "$out" "$work/medium" || return 0
    while [[ -e ${out%.*}-kept-$number.${out##*.} ]]; do
        number=$((number + 1))
    done
    mv "$out" "${out%.*}-kept-$number.${out##*.}"
    echo "$out may hold logs or edits, so it is kept as ${out%.*}-kept-$number.${out##*.}" >&2
}

if [[ $out == *.iso ]]; then make_cd; else make_stick; fi
keep_changed_image
mv "$work/medium" "$out"
cksum <"$out" >"$out.cksum"
