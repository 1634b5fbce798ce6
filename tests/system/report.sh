# shellcheck shell=bash
# pmureport's verdict, JUnit XML, page, profile and decoders.
source tests/fixtures/logs.sh

MARKUP='<script>document.title=1</script>]]>\&amp;<img src=x>'

test_verdict_has_each_status() {
    report 0 verdict "$PASSING"
    printed '^PASS on silicon'
    printed 'skip ibs.op@big: no IBS'
    failing_log | report 1 verdict -
    printed 'PEBS-IP on gp1: eventing_ip is 0x1004, expected 0x1000'
    printed 'Repeat with: case=pebs.sweep/gp1/basic'
    failing_log -e 's/status=1/status=0/' -e 's/failed=9/failed=0/' | report 1 verdict -
    passing_log -e 's/^ok .*@big$/& # SKIP no PMU/' | report 77 verdict -
    passing_log -e '/^# covered/q' | report 99 verdict -
    printed 'cut off in suite pebs.sweep'
    passing_log -e '/^ok 5/c # panic: text="a page fault"' | report 99 verdict -
    printed 'stopped in suite pebs.sweep: a page fault'
    passing_log -e 's/format=1/format=2/' | report 99 verdict -
    report 99 verdict /dev/null
    report 2 verdict "$SCRATCH/absent"
    report 2 verdict
    report 2 verdikt "$PASSING"
}

test_result_for_ktap_parsers_is_no_failure() {
    passing_log -e 's/^ok .*@big$/& # SKIP no PMU/' -e 's/^1..5/1..6/' -e 's/status=0/status=77/' \
        -e '/^# features/i not ok 6 tested # no PMU' >"$SCRATCH/log"
    report 77 verdict "$SCRATCH/log"
    report 0 junit "$SCRATCH/log"
    expect_xpath 'count(//failure)' 0
}

test_verdict_names_the_kind() {
    passing_log -e 's/hypervisor=none/hypervisor=KVMKVMKVM/' | report 0 verdict -
    printed '^PASS in a guest'
    passing_log -e 's/hypervisor=none/hypervisor=KVMKVMKVM/' -e 's/brand="/&pmutest model: /' | report 0 verdict -
    printed '^PASS on the model'
    passing_log -e '/^# cpu:/d' | report 0 verdict -
    refuse_line silicon "$SCRATCH/printed"
}

test_verdict_covers_every_boot_and_file() {
    { failing_log && printf 'KTAP version 1\n1..1\nnot ok 1 kunit\n' && passing_log; } |
        iconv -t UTF-16 | report 1 verdict -
    printed '1 of 2 logs passed'
    mkdir -p "$SCRATCH/night/rack"
    passing_log >"$SCRATCH/night/rack/a.txt"
    echo notes >"$SCRATCH/night/README"
    report 0 verdict "$SCRATCH/night"
    : >"$SCRATCH/night/dead.log"
    report 99 verdict "$SCRATCH/night"
    report 2 profile "$SCRATCH/night"
    printed 'several logs'
}

test_no_log_of_a_folder_is_passed_over() {
    local night=$SCRATCH/'a <night>, "odd"'
    mkdir "$night"
    passing_log >"$night/"$'-a\n\xff.LOG'
    ln -s absent "$night/notes"
    report 0 junit "$night"
    expect_xpath 'count(//testsuite)' 1
    failing_log | gzip >"$night/b.log.gz"
    report 1 verdict "$night"
    printed 'b.log.gz: FAIL'
    rm "$night/b.log.gz"
    ln -s absent "$night/c.ktap"
    report 2 verdict "$night"
    printed 'cannot read .*c.ktap'
}

test_oversized_log_is_refused() {
    truncate -s 1025M "$SCRATCH/huge"
    report 2 verdict "$SCRATCH/huge"
    rm "$SCRATCH/huge"
    printed 'limit of 1024 MiB'
    report 2 verdict <(yes 'KTAP version 1')
    printed 'limit of 100000 logs'
}

test_failure_outweighs_error_in_one_test() {
    failing_log -e '/^# covered/i # error: rule=CASE-CHECKS case=pebs.sweep/gp2 count=1' >"$SCRATCH/log"
    report 1 verdict "$SCRATCH/log"
    printed '^FAIL .* 1 failed, 1 skipped;'
    report 0 junit "$SCRATCH/log"
    expect_xpath 'concat(//testsuite/@failures, //testsuite/@errors)' 10
    sed -e '/^# \(fail\|why\|registers\|record\):/d' -e 's/failed=9/failed=0/' -e 's/status=1/status=99/' "$SCRATCH/log" |
        report 99 verdict -
    printed '0 failed, 1 skipped, 1 could not be trusted'
}

# expect_in_every_report LOG TEXT: the verdict, the page's header and JUnit's properties all have TEXT, in a fleet too.
expect_in_every_report() {
    report 0 verdict "$1"
    printed "^  .*$2"
    report 0 verdict "$1" "$PASSING"
    printed "^  .*$2"
    report 0 html "$1"
    expect_xpath "count(//header//li[contains(., '$2')])" 1
    report 0 html "$1" "$PASSING"
    expect_xpath "count(//table[@class='fleet']//div[contains(., '$2')])" 1
    report 0 junit "$1"
    expect_xpath "count(//property[contains(@value, '$2')])" 1
}

test_every_tolerated_violation_is_named() {
    local index lines=()
    for index in {1..12}; do
        lines+=(-e "/^ok 5/i # known: rule=PEBS-LIVE count=1 reason=\"erratum $index of 12\"")
    done
    passing_log "${lines[@]}" -e '/^ok 2/i # note: rule=ENTRY-GLOBAL field=global_ctrl expected=0xff actual=0x0 count=1' \
        -e '/^# features/i # tolerated: core=big rules=PEBS-LIVE,ENTRY-GLOBAL,PEBS-RSVD' >"$SCRATCH/log"
    expect_in_every_report "$SCRATCH/log" 'PEBS-LIVE: erratum 12 of 12'
    expect_in_every_report "$SCRATCH/log" 'ENTRY-GLOBAL: global_ctrl is 0x0, expected 0xff'
    expect_in_every_report "$SCRATCH/log" 'tolerated: PEBS-RSVD'
    report 0 verdict "$SCRATCH/log"
    refuse_line 'PMI-SKID|tolerated: (PEBS-LIVE|ENTRY)' "$SCRATCH/printed"
}

test_untested_features_are_named() {
    passing_log -e 's/^# features: .*/& untested=lbr,pmi/' -e '/^# options/i # offer: features=pebs,lbr,snapshot' >"$SCRATCH/log"
    expect_in_every_report "$SCRATCH/log" 'untested: lbr,pmi, which CPUID offers on big'
    expect_in_every_report "$SCRATCH/log" 'untested: snapshot, which the host offers'
    expect_xpath 'concat(//testsuite/@skipped, count(//testcase/skipped))' 33
}

# The second form is that of version 0.1.0, which has no `partial` line.
test_narrowed_run_is_partial() {
    local filter edit
    for filter in case=pebs.sweep/gp1 suite=pebs cpus=0; do
        for edit in "/^# options/a # partial: filter=${filter%=*} value=${filter#*=}" "s|^# options:|& $filter|"; do
            passing_log -e "$edit" >"$SCRATCH/log"
            expect_in_every_report "$SCRATCH/log" "partial: $filter"
            expect_xpath "count(//testcase[@name='partial: $filter']/skipped)" 1
            report 0 html "$SCRATCH/log"
            expect_xpath 'concat(//header/@class, " ", //title)' 'partial pmutest: PARTIAL PASS'
        done
    done
    report 0 verdict "$SCRATCH/log" "$PASSING"
    printed '^PARTIAL PASS: 2 of 2 logs passed; 1 of the runs is partial'
    printed 'log: PARTIAL PASS on silicon'
    printed 'ktap: PASS on silicon'
}

test_cut_soak_shows_its_failures() {
    local provisional='s/^# fail: .*/& provisional=big loop=7/; s/^# why: .*/& condition="not yet replayed"/'
    failing_log -e "$provisional" -e '/^# record/q' >"$SCRATCH/log"
    report 99 verdict "$SCRATCH/log"
    printed 'fail pebs.sweep@big: PEBS-IP on gp1'
    printed 'first seen in loop 7'
    printed 'Repeat with: case=.* cpus=2  # not yet replayed$'
    report 0 junit "$SCRATCH/log"
    expect_xpath 'concat(//testcase[failure]/@name, " ", //testcase[error]/@name)' 'pebs.sweep@big run'
    failing_log -e "$provisional" -e '/^# covered/i # fail: rule=PEBS-IP case=pebs.sweep/gp1/basic count=900' | report 0 html -
    expect_xpath 'concat(count(//article), " ", contains(//article, "900 cases"))' '1 true'
}

test_junit_counts_and_keeps_text() {
    failing_log -e "s|no IBS on this part|$MARKUP\xff\x01|" | report 0 junit -
    expect_xpath 'concat(//testsuite/@tests, //testsuite/@failures, //testsuite/@skipped, count(//testcase))' 5115
    expect_xpath 'string(//testcase[failure]/@name)' pebs.sweep@big
    expect_xpath 'count(//script | /testsuites/@skipped)' 0
    expect_xpath 'starts-with(//skipped/@message, "<script>document.title=1</script>]]>&amp;")' true
    report 0 junit /dev/null
    expect_xpath 'count(//testcase/error)' 1
    cp "$PASSING" "$SCRATCH/second.ktap"
    report 0 junit "$PASSING" "$SCRATCH/second.ktap"
    expect_xpath '//testsuite[1]/testcase[1]/@classname = //testsuite[2]/testcase[1]/@classname' false
}

test_page_has_its_parts() {
    failing_log | report 0 html -
    expect_xpath 'starts-with(//body/*[1]/h1, "FAIL on silicon")' true
    expect_xpath 'string(//tr[@class="wrong"]/td[2])' eventing_ip
    expect_xpath 'starts-with(//article/p[@class="dim"], "Source of the rule: SDM")' true
    expect_xpath 'count(//table[@class="grid"]//td[.="checked"])' 9
    expect_xpath 'count(//span[@class="bar"])' 3
    expect_xpath 'string-length(//tr[starts-with(td[2], "PMI-SKID")]/td[3]) > 0' true
    expect_xpath 'count(//td[.="no IBS on this part"])' 1
    expect_xpath 'count(//script | //link | //*[@src])' 0
}

test_verdict_and_page_lead_with_the_largest_group() {
    local larger='# fail: rule=PEBS-IP counter=gp0 count=90 counters=gp0,gp1,gp2,gp4,gp5,gp9,gp10,gp11,fixed12'
    failing_log -e "/^# covered/i $larger" >"$SCRATCH/log"
    report 1 verdict "$SCRATCH/log"
    printed ': PEBS-IP on gp0-2,gp4,gp5,gp9-11,fixed12$'
    report 0 html "$SCRATCH/log"
    expect_xpath 'concat(count(//article), " ", //article/h3)' '2 pebs.sweep@big: PEBS-IP on gp0-2,gp4,gp5,gp9-11,fixed12'
}

test_fleet_page_groups_equal_failures() {
    passing_log >"$SCRATCH/1.ktap"
    failing_log -e s/A1/A2/ >"$SCRATCH/2.ktap"
    failing_log -e s/A1/A3/ -e s/0x1004/0x2004/ >"$SCRATCH/3.ktap"
    report 0 html "$SCRATCH"/?.ktap
    expect_xpath 'count(//table[@class="fleet"]/tbody/tr[td="silicon"])' 3
    expect_xpath 'concat(//h1, "; ", //h2)' 'FAIL: 1 of 3 logs passed, 2 failed; Machines that did not pass'
    expect_xpath 'count(//td[@class="mark fail"])' 2
    expect_xpath 'concat(count(//article), " with ", //article//summary)' '1 with 2 logs'
}

test_page_in_chromium() {
    command -v chromium >/dev/null || skip "Chromium is not installed; scripts/packages.sh ci installs it"
    failing_log -e "s|The eventing IP is|$MARKUP|" | "$BUILD/pmureport" html - >"$SCRATCH/page.html"
    local flags=(--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
        --disable-sync --disable-quic --user-data-dir="$SCRATCH/profile")
    ((EUID != 0)) || flags+=(--no-sandbox)
    timeout 600 chromium "${flags[@]}" --dump-dom "file://$SCRATCH/page.html" >"$SCRATCH/printed" 2>"$SCRATCH/errors"
    printed '<title>pmutest: FAIL</title>'
    printed '<body><header class="fail"><h1>FAIL on silicon'
    printed '<tr class="wrong"><td>0x008</td><td>eventing_ip</td>'
    printed '&lt;script&gt;document.title'
    refuse_line '<script|<img' "$SCRATCH/printed"
}

test_profile_gives_the_same_machine() {
    boot 0 --model lunarlake-p,lunarlake-e -- suite=counters.entry
    grep '^# pmu:' "$LOG" >"$SCRATCH/before"
    "$BUILD/pmureport" profile "$LOG" >"$SCRATCH/lab.cpuid"
    boot 0 --model "$SCRATCH/lab.cpuid" -- suite=counters.entry
    grep '^# pmu:' "$LOG" | diff "$SCRATCH/before" -
    passing_log -e '/^# msr:/d' | report 2 profile -
    printed 'has lost cpuid or msr lines'
}

test_profile_has_no_serial_number() {
    passing_log -e 's/serial=A1/serial=SECRET1 uuid=SECRET2/' >"$SCRATCH/log"
    report 0 profile "$SCRATCH/log"
    printed '^# Example Inc. Board 7 '
    refuse_line SECRET "$SCRATCH/printed"
    sed '/^# pmutest/a # host: name=SECRET3' "$SCRATCH/log" | report 0 profile -
    refuse_line SECRET "$SCRATCH/printed"
}

test_aida64_dump_runs_on_the_model() {
    boot 0 --model tests/fuzz/seeds/aida64/hybrid.txt -- suite=counters.access
    expect_line '^# pmu: cpus=0 .* gp_mask=0x3ff .* core=lion-cove$'
    expect_line '^# cpu: core=skymont .*microcode=0x117 '
}

test_pebs_format_is_never_assumed_silently() {
    failing_log >"$SCRATCH/log"
    "$BUILD/pmureport" profile "$SCRATCH/log" | sed '/msr 0x00000345/d' >"$SCRATCH/cpu"
    report 0 decode pebs --cpu "$SCRATCH/cpu" "$SCRATCH/log"
    printed 'no line for msr 0x345 .* assuming record format 4, as on ice-lake'
    printed '^record 0 at 0x0, 32 bytes: basic'
    sed -i 's/eax=0x000606a6/eax=0x000f06e0/' "$SCRATCH/cpu"
    report 2 decode pebs --cpu "$SCRATCH/cpu" "$SCRATCH/log"
    printed 'does not give the PEBS record format'
    failing_log -e '/^# msr/d' | report 2 decode pebs --cpu - "$SCRATCH/log"
    printed 'has lost cpuid or msr lines'
}

test_words_of_unknown_byte_order_are_refused() {
    local options
    failing_log >"$SCRATCH/log"
    sed -n 's/^# record: //p' "$SCRATCH/log" | basenc -d --base16 >"$SCRATCH/record"
    od -An -v -tx1 "$SCRATCH/record" | report 0 decode pebs --cpu "$SCRATCH/log" -
    printed 'tsc=0x1122334455667788'
    for options in '-An -tx8' '-An -tx8 -w8' '-An -tx4' '-An -tx2' '-Ax -tx1' '-Ad -tx8'; do
        # shellcheck disable=SC2086 # several options
        od -v $options "$SCRATCH/record" | report 2 decode pebs --cpu "$SCRATCH/log" -
        printed 'line 1 is neither .* no known byte order'
    done
}

test_decode_ibs() {
    report 0 decode ibs --family 0x19 --model 0x11 --caps 0xbff --op-data2 0x2 --op-data3 0x160081
    printed '^data_src=0x83629808042$'
    printed '^DcMiss=1$'
    report 0 decode ibs --family=25 --model=17 --caps=bff --op-data2=2 --op-data3=0000000000160081
    printed '^data_src=0x83629808042$'
    report 2 decode ibs --op-data3 0x160081
    report 2 decode ibs --family 0x19 --model 0x11 --caps 0xbff --op-data3 0xg
}

test_decode_pebs() {
    local record=0100000000004000041000000000000002000000000000008877665544332211
    record+=0020000000000000010000000000000007000000000000000000000000000000
    failing_log >"$SCRATCH/log"
    "$BUILD/pmureport" profile "$SCRATCH/log" >"$SCRATCH/cpu"
    report 0 decode pebs --cpu "$SCRATCH/log" "$SCRATCH/log"
    printed '0x018  tsc=0x1122334455667788'
    report 0 decode pebs --cpu "$SCRATCH/cpu" --event 0x01cd - <<<"$record$record"
    printed '^record 1 at 0x40, 64 bytes: memory basic'
    printed 'data_address=0x2000'
    printed 'source=L1 .*weight=7.* transaction=0x'
    cp "$SCRATCH/printed" "$SCRATCH/from-hex"
    { basenc -d --base16 <<<"$record$record" && head -c 100 /dev/zero; } >"$SCRATCH/buffer"
    report 0 decode pebs --cpu "$SCRATCH/cpu" --event 0x01cd "$SCRATCH/buffer"
    cmp "$SCRATCH/printed" "$SCRATCH/from-hex"
    report 2 decode pebs --cpu "$SCRATCH/cpu" - <<<"${record:0:100}"
    printed 'goes on past the end'
    report 2 decode pebs --cpu "$SCRATCH/cpu" - <<<'0x0040000000000001 0x1004'
    printed 'line 1 is neither'
}

# The fixture is a run of version 0.1.0 on the model, with `--fault record:24.63@1 -- level=quick`. Farms keep such
# logs as baselines for years, so it is never made anew.
test_format_1_always_opens() {
    local log=tests/fixtures/format-1.ktap
    report 1 verdict "$log"
    printed '^FAIL on the model \(lion-cove, skymont\): 42 tests passed, 8 failed, 16 skipped'
    report 0 junit "$log"
    expect_xpath 'count(//testcase/failure)' 8
    report 0 html "$log"
    expect_xpath 'string(//tr[@class="wrong"]/td[2])' tsc
    report 0 diff "$log" "$log"
    report 0 profile "$log"
    printed '^CPU 1:'
    report 0 decode pebs --cpu "$log" --core skymont "$log"
    printed 'tsc=0x800000072b3a9330'
}
