# shellcheck shell=bash
# The lbr suites.

test_entries_that_change_fail() {
    boot 0 --model skylake --noise 3 -- suite=lbr
    boot 1 --model sapphirerapids --fault read:0x1603.5 -- suite=lbr
    expect_line '^# fail: rule=LBR-HOLDS .*field=to_ip '
    boot 1 --model sapphirerapids --fault read:0x1500.40 -- suite=lbr
    expect_line '^# fail: rule=LBR-HOLDS .*field=from_ip '
}
