# shellcheck shell=bash
# pmureport on captures that are compressed, prefixed, wrapped or damaged.
source tests/fixtures/logs.sh

test_compressed_logs_are_read_by_content() {
    mkdir "$SCRATCH/logs"
    passing_log >"$SCRATCH/logs/a.log"
    failing_log | gzip >"$SCRATCH/logs/b.log.1.gz"
    report 1 verdict "$SCRATCH/logs"
    printed '1 of 2 logs passed'
    report 1 verdict - <"$SCRATCH/logs/b.log.1.gz"
    passing_log | gzip | head -c 300 >"$SCRATCH/logs/b.log.1.gz"
    report 99 verdict "$SCRATCH/logs"
    printed 'b.log.1.gz: ERROR: the compressed data is corrupt'
    passing_log >"$SCRATCH/plain.log.gz"
    report 0 verdict "$SCRATCH/plain.log.gz"
}

test_size_limit_applies_after_decompression() {
    head -c 65M /dev/zero | gzip -1 >"$SCRATCH/cpu.gz"
    report 2 decode pebs --cpu "$SCRATCH/cpu.gz" /dev/null
    printed 'over the limit of 64 MiB'
}

test_prefixes_and_comments_change_nothing() {
    local edit
    failing_log | "$BUILD/pmureport" html - >"$SCRATCH/expected"
    for edit in 's/^/# /' 's/.*/Jan  8 11:00:00 lab1 ttyS0: &#015/' 's/$/^M/' 'i # host: lab7' \
        '1i # machine: name=board7' '1s/^/root@lab7:~# /'; do
        failing_log -e "$edit" | "$BUILD/pmureport" html - | cmp - "$SCRATCH/expected"
    done
}

test_wrapped_lines_are_rejoined_or_dropped() {
    failing_log | fold -w 80 | report 1 verdict -
    printed '9 cases on CPU 2'
    printed 'Repeat with: case=pebs.sweep/gp1/basic seed=1 cpus=2$'
    failing_log -e 's/ cpus=2"$//' | report 1 verdict -
    refuse_line 'Repeat with' "$SCRATCH/printed"
    passing_log | fold -s -w 80 | report 0 verdict -
    printed 'damaged: lines are lost or altered'
    passing_log | fold -w 60 | report 99 verdict -
    printed 'no wrapping of long lines'
}

test_garbled_payload_result_is_an_error() {
    local result
    for result in 'no ok' 'ot ok' 'nXt ok' 'not  ok' notok; do
        printf 'KTAP version 1\n1..2\nok 1 a\n%s 2 b\n' "$result" | report 99 verdict --payload -
    done
    printf 'Jan  8 lab1: %s\n' 'KTAP version 1' 1..2 'ok 1 a' 'ok 2 b' | report 0 verdict --payload -
}

test_kind_in_doubt_is_never_silicon() {
    local edit
    for edit in 's/brand="pmutest/brand="pmutes/' '/^# cpu:/d' '/^# cpuid:/d; s/pmutest model/pmutes model/'; do
        sed "$edit" tests/fixtures/format-1.ktap | report 1 verdict -
        refuse_line silicon "$SCRATCH/printed"
    done
    for edit in '/^# cpuid:/d' 's/,8004,/,80008004,/' 's/"Example Inc."/QEMU/'; do
        passing_log -e "$edit" | report 0 verdict -
        printed '^PASS on an unknown kind of machine'
    done
    sed '/^# pmutest:/a # host: name=l1' tests/fixtures/format-1.ktap | report 1 verdict -
    printed '^FAIL in a guest on the model'
}

test_damaged_record_is_not_decoded() {
    failing_log -e '/^# msr:/d' | report 0 html -
    expect_xpath 'concat(count(//table[@class="record"]), contains(//p[@class="lost"], "its layout are lost"))' 0true
    failing_log -e 's/1a0=89/1a0=1001/' | report 0 html -
    expect_xpath 'string(//tr[@class="wrong"]/td[2])' eventing_ip
    failing_log -e 's/^\(# record: .*\).\{16\}$/\1/; s/field=.* counter=/field=index expected=0x20 actual=0x18 counter=/' | report 0 html -
    expect_xpath 'count(//table[@class="record"]//td[.="eventing_ip"])' 1
    awk '!/^# record:/ || ++count != 2' tests/fixtures/format-1.ktap >"$SCRATCH/log"
    report 0 html tests/fixtures/format-1.ktap
    expect_xpath 'count(//p[@class="lost"])' 0
    report 0 html "$SCRATCH/log"
    expect_xpath 'concat(count(//p[@class="lost"]), count(//details[p[@class="lost"]]//table))' 10
    report 2 decode pebs --cpu "$SCRATCH/log" "$SCRATCH/log"
    printed 'is not decoded: some of its lines may be lost'
}

test_findings_stay_with_their_test_and_rule() {
    failing_log -e '/^ok 4/i # fail: rule=PEBS-EARLY case=pebs.precision/gp0 count=1' -e '/^ok 4/d' | report 99 verdict -
    printed 'fail pebs.precision: PEBS-EARLY'
    failing_log -e 's/^# fail: .*/# fail: rule=PEBS-SIZE case=pebs.sweep\/gp0 count=1/' | report 1 verdict -
    printed 'a rule whose line was lost'
    printed 'Case: pebs.sweep/gp0'
}

# The fixture is a run of version 0.2.0 on the model, with `--fault record:24.63@1 -- loops=2`. It is never made anew.
test_log_with_checksums_always_opens() {
    local log=tests/fixtures/format-1-checksums.ktap width
    report 1 verdict "$log"
    printed '^FAIL on the model \(lion-cove, skymont\): 3 tests passed, 1 failed, 0 skipped'
    printed '42 cases on CPU 1, at a rate of 2/2'
    refuse_line 'damaged|more group' "$SCRATCH/printed"
    report 0 diff "$log" "$log"
    "$BUILD/pmureport" html - <"$log" >"$SCRATCH/expected"
    for width in 72 80 132 200 400; do
        fold -w $width "$log" | "$BUILD/pmureport" html - | cmp - "$SCRATCH/expected"
    done
    sed 's/count=42/count=43/' "$log" | report 2 diff - "$log"
    printed 'cannot be a baseline: lines are lost or altered in suite pebs.lbr'
}

test_no_line_of_a_run_is_lost_unnoticed() {
    local line
    boot 0 --model icelake-server -- case=pebs.sweep/gp0/start:-1/cfg:0x4/basic
    refuse_line damaged "$SCRATCH/printed"
    for line in $(seq "$(wc -l <"$LOG")"); do
        sed "${line}d" "$LOG" | report 99 verdict -
    done
}
