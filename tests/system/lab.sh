# shellcheck shell=bash disable=SC2054,SC2154 # the commas are QEMU's, and the arrays those of the sourced files
# The ways in which a lab machine starts the image, and where its results go. The firmware runs on the model.
source scripts/qemu.sh
source scripts/model-qemu.sh

NARROW='suite=counters.exact,counters.overflow level=quick'
PASSED='^# totals: .* failed=0 .*status=0'
KERNEL=$BUILD/pmutest.efi
STICK=$SCRATCH/stick.img
VOLUME=$STICK@@1M
SERIAL=$SCRATCH/serial
QEMU=(timeout --foreground 600 qemu-system-x86_64)
COM1=(-serial "file:$SERIAL")
PATH=$PATH:/usr/sbin:/sbin

# make_medium FILE [OPTION...]: a stick or CD whose options file ends in a power-off.
make_medium() {
    # shellcheck disable=SC2086 # one option a line
    (set -f && printf '%s\n' $NARROW exit=poweroff "${@:2}") >"$SCRATCH/pmutest.cfg"
    boot/media.sh "$1" "$KERNEL" "$SCRATCH/pmutest.cfg"
    qemu_image_arguments "$1"
}

# bare_machine SMP sets `qemu` to a machine with no boot device, display or serial port.
bare_machine() {
    find_ovmf
    ovmf_in_flash "$SCRATCH"
    qemu_machine_arguments "$1"
    qemu=("${QEMU[@]}" "${machine_arguments[@]}" "${firmware_arguments[@]}")
}

# machine MODEL_OPTION...: the same with the model.
machine() {
    local smp
    smp=$("$BUILD/pmumodel" --model icelake-server "$@" --output "$SCRATCH/config")
    bare_machine "$smp"
    model_qemu_arguments "$BUILD/model.efi" "$SCRATCH/config" "$SCRATCH/model.log"
    qemu+=("${model_arguments[@]}")
}

# Boots a machine with these devices, until it switches itself off.
power_on() {
    expect_status 0 "${qemu[@]}" "$@"
}

# expect_pass [FILE]
expect_pass() {
    expect_line "$PASSED" "${1:-$SERIAL}"
    expect_line 'brand="pmutest model' "${1:-$SERIAL}"
}

# Boots in the background, with a monitor on the descriptor `monitor`, and returns when COM1 shows a line.
run_until() {
    mkfifo "$SCRATCH/monitor"
    "${qemu[@]}" "${COM1[@]}" -monitor stdio "${@:2}" <"$SCRATCH/monitor" >"$SCRATCH/printed" &
    guest=$!
    trap 'kill "$guest" 2>/dev/null || true' EXIT
    exec {monitor}>"$SCRATCH/monitor"
    until_true grep -asqE "$1" "$SERIAL"
}

until_true() {
    until "$@"; do
        kill -0 "$guest" 2>/dev/null || fail "the guest ended before this held: $*"
        sleep 0.2
    done
}

# Runs make in a copy of the build folder, $SCRATCH/build.
make_here() {
    mkdir "$SCRATCH/build"
    cp -a "$BUILD/efi" "$BUILD/embedded" "$SCRATCH/build"
    env -u MAKEFLAGS make BUILD="$(realpath --relative-to=. "$SCRATCH/build")" "$@"
}

fetch_logs() {
    rm -rf "$SCRATCH/logs"
    mcopy -s -i "$VOLUME" ::logs "$SCRATCH"
}

log_file_has() {
    fetch_logs && grep -aq -- "$1" "$SCRATCH"/logs/*
}

expect_sound_volume() {
    dd if="$STICK" of="$SCRATCH/volume" bs=1M skip=1 conv=sparse status=none
    expect_status 0 fsck.fat -n "$SCRATCH/volume"
}

# leave_room KIB
leave_room() {
    local free
    free=$(mdir -i "$VOLUME" | sed -n 's/ //g; s/bytesfree//p')
    truncate -s $((free - $1 * 1024)) "$SCRATCH/filler"
    mcopy -i "$VOLUME" "$SCRATCH/filler" ::
}

test_stick_without_serial_port_keeps_a_log_of_each_run() {
    local devices=(-device VGA -smbios 'type=1,manufacturer=Example,product=Board 7,serial=A/123')
    make_medium "$STICK" suite=counters.exact,pebs.sweep,pmi.delivery
    machine --smp 2
    power_on "${image_arguments[@]}" "${devices[@]}"
    fetch_logs
    cp "$SCRATCH/logs/Board-7-A-123-001.ktap" "$SCRATCH/first"

    # The second run's options are saved as Notepad does.
    { printf '\xff\xfe' && { sed 's/=/ = /; s/$/\r/' "$SCRATCH/pmutest.cfg" && printf '# again\r\n\r\nSeed=7'; } |
        iconv -t UTF-16LE; } >"$SCRATCH/notepad"
    mcopy -o -i "$VOLUME" "$SCRATCH/notepad" ::pmutest.cfg
    power_on "${image_arguments[@]}" "${devices[@]}"
    fetch_logs
    cmp "$SCRATCH/first" "$SCRATCH/logs/Board-7-A-123-001.ktap"
    for run in 001 002; do
        LOG=$SCRATCH/logs/Board-7-A-123-$run.ktap
        expect_pass "$LOG"
        expect_line '^# machine: maker=Example product="Board 7" serial=A/123 .*firmware='
        expect_line "^# boot: services=running log=logs/Board-7-A-123-$run.ktap console=none "
        expect_line '^# pmu: cpus=0-1 '
        expect_status 0 "$BUILD/pmureport" verdict "$LOG"
    done
    expect_line '^# pmutest: .*seed=7'
    expect_sound_volume
}

test_read_only_stick_costs_only_the_file() {
    make_medium "$STICK"
    machine --smp 2
    power_on "${image_arguments[@]/id=image/id=image,readonly=on}" "${COM1[@]}"
    expect_pass
    expect_line '^# boot: services=exited log=none .*no_log="the boot volume is read-only"' "$SERIAL"
}

test_full_stick_costs_only_the_file() {
    make_medium "$STICK" verbose 'suite=counters.*'
    leave_room 17
    machine
    power_on "${image_arguments[@]}" "${COM1[@]}"
    expect_pass
    expect_line '^# notice: .*log file is cut short.*full' "$SERIAL"
    fetch_logs
    expect_status 99 "$BUILD/pmureport" verdict "$SCRATCH"/logs/*-001.ktap
    expect_sound_volume

    make_medium "$STICK"
    leave_room 0
    power_on "${image_arguments[@]}" "${COM1[@]}"
    expect_pass
    expect_line '^# boot: services=exited log=none .*no_log="the boot volume is full"' "$SERIAL"
}

test_killed_run_leaves_the_name_of_its_suite() {
    make_medium "$STICK" 'suite=selftest.traps' verbose loops=1000000
    machine --smp 2
    run_until '^# case: ' "${image_arguments[@]}"
    echo quit >&"$monitor"
    wait "$guest"
    fetch_logs
    [[ $(tail -n 1 "$SCRATCH"/logs/*) == '# begin: suite=selftest.traps' ]] || fail "$(tail -n 3 "$SCRATCH"/logs/*)"
    expect_status 99 "$BUILD/pmureport" verdict "$SCRATCH"/logs/*
    expect_line selftest.traps "$SCRATCH/printed"
}

test_killed_soak_has_logged_its_failure_once() {
    make_medium "$STICK" suite=pebs.buffer loops=1000000
    machine --smp 2 --fault pebs-always-adaptive
    run_until '^# fail: .* provisional=ice-lake loop=1' "${image_arguments[@]}"
    until_true log_file_has ' provisional=ice-lake '
    echo quit >&"$monitor"
    wait "$guest"
    fetch_logs
    [[ -z $(grep '^# fail: ' "$SERIAL" | cut -d' ' -f3,4,6 | sort | uniq -d) ]] || fail "both CPUs logged a failure"
    expect_status 99 "$BUILD/pmureport" verdict "$SCRATCH"/logs/*
    expect_line PEBS-BASIC "$SCRATCH/printed"
}

test_lines_that_the_last_suite_drops_are_reported() {
    make_medium "$STICK" suite=selftest.mappings verbose loops=80000
    bare_machine 1
    power_on "${image_arguments[@]}"
    fetch_logs
    tail -n 4 "$SCRATCH"/logs/* >"$SCRATCH/last-lines"
    expect_line '^# notice: text="the file lacks [1-9][0-9]* lines' "$SCRATCH/last-lines"
    expect_status 77 "$BUILD/pmureport" verdict "$SCRATCH"/logs/*
}

test_iso_boots_as_a_cd_and_reboots() {
    make_medium "$SCRATCH/cd.iso" exit=reboot
    boot 0 --model icelake-server --image "$SCRATCH/cd.iso"
    expect_line '^# options: .*exit=reboot'
    expect_line '^# boot: services=exited log=none '
    machine
    power_on "${image_arguments[@]}"
}

test_pxe_boot_has_the_built_in_options() {
    expect_status 0 make_here kernel OPTIONS="$NARROW seed=5 exit=poweroff"
    machine
    power_on "${COM1[@]}" -device virtio-net-pci,netdev=net,romfile=,bootindex=1 -device virtio-rng-pci \
        -netdev "user,id=net,restrict=on,tftp=$SCRATCH/build,bootfile=pmutest.efi"
    expect_pass
    expect_line '^# pmutest: .*seed=5' "$SERIAL"
}

test_ipxe_passes_options_among_those_for_linux() {
    cp "$KERNEL" "$SCRATCH"
    printf '#!ipxe\nchain pmutest.efi %s\n' "$NARROW exit=poweroff ip=dhcp console=tty0 console=ttyS0,9600n8" \
        >"$SCRATCH/script"
    machine
    power_on "${COM1[@]}" -device e1000,netdev=net,bootindex=1 \
        -netdev "user,id=net,restrict=on,tftp=$SCRATCH,bootfile=script"
    expect_pass
    expect_line '^# boot: .*console=ttyS0,9600 ' "$SERIAL"
}

# A fixed disk as a machine's own system partition is: another label, and the kernel in a folder of its own.
make_internal_disk() {
    make_medium "$STICK" seed=3
    mlabel -i "$VOLUME" ::SYSTEM
    mrd -i "$VOLUME" ::logs
    mmd -i "$VOLUME" ::EFI/tools
    mmove -i "$VOLUME" ::EFI/BOOT/BOOTX64.EFI ::EFI/tools/pmutest.efi
    mmove -i "$VOLUME" ::pmutest.cfg ::EFI/tools
    disk=(-drive "if=none,id=disk,format=raw,file=$STICK" -device nvme,drive=disk,serial=1,bootindex=1)
}

test_grub_on_an_internal_disk_writes_nothing() {
    make_internal_disk
    printf 'search --label SYSTEM --set root\nchainloader /EFI/tools/pmutest.efi seed=4\nboot\n' >"$SCRATCH/grub.cfg"
    grub-mkimage -O x86_64-efi -p / -c "$SCRATCH/grub.cfg" -o "$SCRATCH/grub.efi" part_gpt fat search chain boot
    mcopy -i "$VOLUME" "$SCRATCH/grub.efi" ::EFI/BOOT/BOOTX64.EFI
    cp --sparse=always "$STICK" "$SCRATCH/before"
    machine
    power_on "${disk[@]}" "${COM1[@]}"
    expect_pass
    expect_line '^# pmutest: .*seed=4' "$SERIAL"
    expect_line '^# boot: services=exited log=none .*neither removable nor labelled' "$SERIAL"
    cmp "$STICK" "$SCRATCH/before"
}

test_shell_passes_options_and_log_off_leaves_the_stick_alone() {
    make_medium "$STICK"
    mmove -i "$VOLUME" ::EFI/BOOT/BOOTX64.EFI ::pmutest.efi
    printf 'fs0:\r\npmutest log=off\r\n' | mcopy -i "$VOLUME" - ::startup.nsh
    cp --sparse=always "$STICK" "$SCRATCH/before"
    machine
    power_on "${image_arguments[@]}" "${COM1[@]}"
    expect_pass
    expect_line '^# boot: services=exited log=none .*no_log="?log=off' "$SERIAL"
    cmp "$STICK" "$SCRATCH/before"
}

# Debian's "snakeoil" firmware trusts one published key. It is built with SMM, as real firmware is.
test_secure_boot_takes_the_signed_image_only() {
    local key=/usr/share/ovmf/PkKek-1-snakeoil
    export OVMF_CODE=/usr/share/OVMF/OVMF_CODE_4M.snakeoil.fd OVMF_VARS=/usr/share/OVMF/OVMF_VARS_4M.snakeoil.fd
    [[ -r $key.key && -r $OVMF_VARS ]] || skip "there is no firmware with a known Secure Boot key"
    [[ -r $OVMF_CODE ]] || OVMF_CODE=${OVMF_CODE/snakeoil/secboot}
    openssl rsa -in "$key.key" -passin pass:snakeoil -out "$SCRATCH/key" 2>/dev/null
    expect_status 0 make_here sign KEY="$SCRATCH/key" CERT="$key.pem"
    sbsign --key "$SCRATCH/key" --cert "$key.pem" --output "$SCRATCH/model.efi" "$BUILD/model.efi"

    # The firmware tries three disks in turn: the model, which returns, the unsigned kernel and the signed one.
    local order=0 program disks=(-device qemu-xhci)
    for program in "$SCRATCH/model.efi" "$KERNEL" "$SCRATCH/build/pmutest-signed.efi"; do
        order=$((order + 1))
        KERNEL=$program make_medium "$SCRATCH/$order.img" "seed=$order"
        disks+=(-drive "if=none,id=d$order,format=raw,file=$SCRATCH/$order.img"
            -device "usb-storage,drive=d$order,bootindex=$order")
    done
    # It restarts once, to set aside the memory that it saw the model take.
    machine --smp 2
    power_on "${disks[@]}" "${COM1[@]}" -action reboot=reset -machine smm=on \
        -global driver=cfi.pflash01,property=secure,value=on
    expect_line 'Access Denied' "$SERIAL"
    expect_line '^# pmutest: .*seed=3' "$SERIAL"
    expect_pass
}

test_image_above_4_gib_with_x2apic() {
    local image_base=$(($(od -An -j 60 -N 4 -t u4 "$KERNEL") + 48))
    cp "$KERNEL" "$SCRATCH/high.efi"
    printf '\0\0\0\x40\1\0\0\0' | dd of="$SCRATCH/high.efi" bs=1 seek=$image_base conv=notrunc status=none
    KERNEL=$SCRATCH/high.efi make_medium "$STICK"
    machine --smp 2 --x2apic
    power_on "${image_arguments[@]}" "${COM1[@]}" -m 6G
    expect_pass
    expect_line '^# boot: services=running .*apic=x2apic image=0x140000000' "$SERIAL"
    expect_line '^# pmu: cpus=0-1 ' "$SERIAL"
}

# Without the model, whose CPU has no LA57.
test_five_level_paging_and_a_cpu_that_never_starts() {
    make_medium "$STICK" 'suite=selftest.*'
    bare_machine 2
    qemu+=(-smp 2,maxcpus=3 -cpu max -kernel "$BUILD/quirks.efi")
    power_on "${image_arguments[@]}" "${COM1[@]}"
    expect_line '^# boot: services=running .*paging=5' "$SERIAL"
    expect_line '^# pmu: cpus=0-1 ' "$SERIAL"
    expect_line '^# lost: cpu=2 apic_id=0x2' "$SERIAL"
    expect_line '^not ok 1 cpus' "$SERIAL"
    expect_line '^ok [0-9]+ selftest.mappings' "$SERIAL"
    refuse_line '^not ok [0-9]+ selftest|^# panic' "$SERIAL"
}

# Sets `disks` to tests/firmware/crowded.c, which returns to the firmware, and then $STICK.
make_crowded_disks() {
    KERNEL=$BUILD/crowded.efi make_medium "$SCRATCH/crowded.img"
    make_medium "$STICK" "$@"
    disks=("${image_arguments[@]/bootindex=1/bootindex=2}" -device nvme,drive=crowded,serial=1,bootindex=1
        -drive "if=none,id=crowded,format=raw,file=$SCRATCH/crowded.img")
}

test_cpus_start_from_a_borrowed_page_and_in_x2apic_mode_if_an_id_needs_it() {
    make_crowded_disks
    machine --smp 2
    power_on "${disks[@]}"
    fetch_logs
    LOG=$(echo "$SCRATCH"/logs/*)
    expect_line '^# boot: services=running .*apic=x2apic '
    expect_line '^# pmu: cpus=0-1 '
    expect_line '^# fail: rule=CPU-STARTS case=cpus cpus=2 field=apic_id expected=- actual=0x100 '
    expect_line '^# totals: .* failed=1 '
}

# Without the model, so that CPUID can lack x2APIC.
test_a_cpu_that_gets_no_sipi_is_an_error_and_the_borrowed_page_is_restored() {
    make_crowded_disks 'suite=selftest.*' exit=halt
    bare_machine 2
    run_until '^# totals: .* failed=0 .*status=99' -cpu qemu64,-x2apic "${disks[@]}"
    printf 'pmemsave 0 0xa0000 "%s"\nquit\n' "$SCRATCH/low-memory" >&"$monitor"
    wait "$guest"
    expect_line '^# pmu: cpus=0-1 ' "$SERIAL"
    expect_line '^# error: rule=CPU-STARTS case=cpus cpus=2 .* reason="no SIPI was sent: .*x2APIC' "$SERIAL"
    # Each page that ends in the filler holds nothing else.
    od -An -v -w4096 -tx8 "$SCRATCH/low-memory" | grep ' 5a5a5a5a5a5a5a5a$' | sort -u >"$SCRATCH/filled-pages"
    (($(wc -l <"$SCRATCH/filled-pages") == 1)) || fail "a page of the boot services has changed"
}

test_com2_alone_and_no_display() {
    make_medium "$STICK"
    machine
    power_on "${image_arguments[@]}" -chardev "file,id=com2,path=$SERIAL" -device isa-serial,index=1,chardev=com2
    expect_pass
    expect_line '^# boot: .*console=ttyS1,115200 ' "$SERIAL"
    refuse_line '^# boot: .*screen=' "$SERIAL"
    fetch_logs
    sed -n 's/\r//; /^KTAP/,$p' "$SERIAL" | diff -B - "$SCRATCH"/logs/*
}

test_spcr_wins_over_com1_and_a_blt_only_display_is_passed_over() {
    # A 16550 at I/O port 0x3e8, at 57600 baud
    { printf '\0\0\0\0\1\x08\0\1\xe8\3\0\0\0\0\0\0\0\0\0\0\0\0\6' && head -c 21 /dev/zero; } >"$SCRATCH/spcr"
    make_medium "$STICK"
    machine
    power_on "${image_arguments[@]}" -serial null -acpitable "sig=SPCR,rev=2,data=$SCRATCH/spcr" \
        -device virtio-gpu-pci -chardev "file,id=com3,path=$SERIAL" -device isa-serial,index=2,chardev=com3
    expect_pass
    expect_line '^# boot: .*console=ttyS2,57600 ' "$SERIAL"
    refuse_line '^# boot: .*screen=' "$SERIAL"
}

# Whether many pixels of the screen have a colour, given as its three bytes.
screen_shows() {
    echo "screendump \"$SCRATCH/screen.ppm\"" >&"$monitor"
    sleep 0.5
    (($(LC_ALL=C grep -saoP "($1){100}" "$SCRATCH/screen.ppm" | wc -l) > 500))
}

test_oversized_options_file_halts_with_the_verdict_on_screen() {
    make_medium "$STICK" "#$(printf '%070000d' 0)"
    machine --smp 2
    run_until '^# totals: .*status=2' "${image_arguments[@]}" -device VGA
    expect_line '^# usage: .*pmutest.cfg.*64 KiB' "$SERIAL"
    until_true screen_shows '\xff\xd2\x3f'
}

test_a_leftover_case_gives_no_green_verdict() {
    make_medium "$STICK" case=counters.exact/branches/gp0 exit=halt
    machine --fault pebs-always-adaptive
    run_until '^# totals: .*status=0' "${image_arguments[@]}" -device VGA
    expect_line '^# partial: filter=case value=counters.exact/branches/gp0' "$SERIAL"
    until_true screen_shows '\xff\xd2\x3f'
}

test_a_new_image_replaces_only_an_unchanged_one() {
    make_medium "$STICK"
    make_medium "$STICK" seed=2
    [[ -z $(find "$SCRATCH" -name '*kept*') ]] || fail "an unchanged image was kept"
    echo evidence | mcopy -i "$VOLUME" - ::logs/board.ktap
    expect_status 0 make_medium "$STICK"
    expect_line "kept as $SCRATCH/stick-kept-1.img" "$SCRATCH/printed"
    echo verbose | mcopy -o -i "$VOLUME" - ::pmutest.cfg
    make_medium "$STICK"
    [[ $(mtype -i "$SCRATCH/stick-kept-1.img@@1M" ::logs/board.ktap) == evidence ]] || fail "the log is lost"
    [[ $(mtype -i "$SCRATCH/stick-kept-2.img@@1M" ::pmutest.cfg) == verbose ]] || fail "the edit is lost"

    make_medium "$SCRATCH/cd.iso"
    echo edit >>"$SCRATCH/cd.iso"
    make_medium "$SCRATCH/cd.iso"
    [[ $(tail -c 5 "$SCRATCH/cd-kept-1.iso") == edit ]] || fail "the edited CD image is lost"
}

test_media_are_reproducible() {
    for run in first second; do
        expect_status 0 make_here usb iso
        mv "$SCRATCH/build" "$SCRATCH/$run"
        export TZ=Asia/Tokyo
    done
    cmp "$SCRATCH"/{first,second}/pmutest.img
    cmp "$SCRATCH"/{first,second}/pmutest.iso
    mtype -i "$SCRATCH/first/pmutest.img@@1M" ::EFI/BOOT/BOOTX64.EFI | cmp - "$KERNEL"
}

test_every_option_in_the_stick_file_is_a_real_one() {
    make_medium "$STICK"
    { sed 's/^#\([a-z]\)/\1/' boot/pmutest.cfg && printf '%s\n' console=ttyS0 exit=poweroff; } >"$SCRATCH/all.cfg"
    mcopy -o -i "$VOLUME" "$SCRATCH/all.cfg" ::pmutest.cfg
    machine
    power_on "${image_arguments[@]}" "${COM1[@]}"
    expect_line '^# suite: name=pebs' "$SERIAL"
    refuse_line '^# usage' "$SERIAL"
}

test_header_lint_refuses_writable_code() {
    objcopy --set-section-flags .data=alloc,load,code "$KERNEL" "$SCRATCH/bad.efi"
    boot/pe.sh mark-nx "$SCRATCH/bad.efi"
    expect_status 1 boot/pe.sh lint "$SCRATCH/bad.efi"
    expect_line 'both writable and executable' "$SCRATCH/printed"
}
