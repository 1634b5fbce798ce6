# shellcheck shell=bash
# The model's hypervisor: exact stepping, and the last line of model.log however a run ends.

expect_totals_last() {
    tail -n 1 "$SCRATCH/out/model.log" >"$SCRATCH/last"
    expect_line "^exits=[1-9][0-9]* msr_accesses=[1-9][0-9]* steps=$1 injected=0$" "$SCRATCH/last"
}

test_hard_cases_count_exactly() {
    boot 0 --model icelake-server --payload "$BUILD/stepping.efi" --timeout 600 -- triple-fault
    expect_line 'triple fault' "$SCRATCH/out/model.log"
    expect_totals_last '[1-9][0-9]{5,}'
}

test_totals_follow_every_ending() {
    local ending
    for ending in poweroff reboot halt; do
        boot 0 --model icelake-server --smp 2 -- suite=counters.exact level=quick "exit=$ending"
        expect_totals_last '[1-9][0-9]*'
    done
}

test_a_payload_that_is_no_program_is_named() {
    boot 2 --payload Makefile
    expect_line '^error: .*payload' "$SCRATCH/out/model.log"
}
