#!/usr/bin/env bash
# Finishes and checks the headers of an EFI program. OVMF loads almost anything, and other firmware does not.
# usage: boot/pe.sh mark-nx|lint FILE
set -euo pipefail
action=$1 file=$2

readonly PAGE=4096 NX_COMPATIBLE=0x100 EXECUTABLE=0x20000000 WRITABLE=0x80000000 UNINITIALISED=0x80
# Offsets from the PE signature
readonly SECTION_COUNT=6 OPTIONAL_SIZE=20 OPTIONAL_HEADER=24 SECTION_ALIGNMENT=56 FILE_ALIGNMENT=60
readonly DLL_CHARACTERISTICS=94 RELOCATIONS_SIZE=180
# Offsets in a section header
readonly ADDRESS=12 CHARACTERISTICS=36 SECTION_SIZE=40

# field OFFSET BYTES
field() {
    od -An -j "$1" -N "$2" -t "u$2" "$file"
}

# require CONDITION COMPLAINT
require() {
    (($1)) || { echo "$file: $2" >&2 && exit 1; }
}

lint_section() {
    local name flags
    name=$(dd if="$file" bs=1 skip="$1" count=8 status=none | tr -d '\0')
    flags=$(field $(($1 + CHARACTERISTICS)) 4)
    require $((!(flags & EXECUTABLE && flags & WRITABLE))) "section $name is both writable and executable"
    require $((!(flags & UNINITIALISED))) "section $name has no contents in the file"
    require $(($(field $(($1 + ADDRESS)) 4) % PAGE == 0)) "section $name does not start on a page"
}

lint() {
    local i table=$((pe + OPTIONAL_HEADER + $(field $((pe + OPTIONAL_SIZE)) 2)))
    require $(($(field $((pe + DLL_CHARACTERISTICS)) 2) & NX_COMPATIBLE)) "the NX-compatible flag is clear"
    require $(($(field $((pe + SECTION_ALIGNMENT)) 4) == PAGE)) "the section alignment is not 4 KiB"
    require $(($(field $((pe + FILE_ALIGNMENT)) 4) == PAGE)) "the file alignment is not 4 KiB"
    require $(($(field $((pe + RELOCATIONS_SIZE)) 4) > 0)) "there is no relocation block"
    for ((i = $(field $((pe + SECTION_COUNT)) 2) - 1; i >= 0; i--)); do
        lint_section $((table + i * SECTION_SIZE))
    done
}

pe=$(field 60 4)
case $action in
mark-nx) printf '\0\1' | dd of="$file" bs=1 seek=$((pe + DLL_CHARACTERISTICS)) conv=notrunc status=none ;;
lint) lint ;;
*) require 0 "unknown action $action" ;;
esac
