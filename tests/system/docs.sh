# shellcheck shell=bash
# The code in the docs. The suite example is the public API.

# extract_suite_example PAGE: prints the first C block under "Adding a suite", and fails if there is none.
extract_suite_example() {
    awk '
        in_block && /^```$/ { found = 1; exit }
        in_block { print; next }
        /^## / { in_section = $0 == "## Adding a suite" }
        in_section && /^```c$/ { in_block = 1; printf "#line %d \"%s\"\n", NR + 1, FILENAME }
        END {
            if (!found)
                print FILENAME ": no C block under \"Adding a suite\"" >"/dev/stderr"
            exit !found
        }' "$1"
}

# compile_example EXPECTED_STATUS: compiles $SCRATCH/example.c.
compile_example() {
    expect_status "$1" env -u MAKEFLAGS make compile-example BUILD="$BUILD" EXAMPLE="$SCRATCH/example.c"
}

test_suite_example_compiles() {
    extract_suite_example docs/development.md >"$SCRATCH/example.c"
    expect_line '^SUITE\(' "$SCRATCH/example.c"
    compile_example 0
    [[ -s $SCRATCH/example.c.o ]] || fail "make wrote no object file"

    echo 'int undeclared_value(void) { return 0; }' >>"$SCRATCH/example.c"
    compile_example 2
    expect_line 'Werror=missing-prototypes' "$SCRATCH/printed"
}

test_missing_suite_example_fails() {
    grep -v '^```c$' docs/development.md >"$SCRATCH/page.md"
    expect_status 1 extract_suite_example "$SCRATCH/page.md"
    expect_line 'no C block' "$SCRATCH/printed"
}
