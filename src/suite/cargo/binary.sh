#!/bin/sh
# Usage: binary.sh BINARY ARGUMENT...
# Cargo's and nextest's runner. It has a test binary list its tests and write their results to a
# file, apart from the output that it shares with the code under test.

binary=$1
shift
run=${ARENA_CARGO_RUN-}
own_runner=${ARENA_CARGO_OWN_RUNNER-}
keeps_going=${ARENA_CARGO_KEEPS_GOING-}

# From Cargo 1.100, test binaries lie in build/PACKAGE/HASH/out, and no longer in deps.
# shellcheck disable=SC2086 # The runner is a program with its arguments.
case ${run:+recording}:$binary in
    recording:*/deps/* | recording:*/examples/*-* | recording:*/build/*/*/out/*-*) ;;
    *) exec $own_runner "$binary" "$@" ;;
esac
# shellcheck disable=SC2086
start() { $own_runner "$binary" "$@"; }

grep -qs 'arena_stub\.rs' "$binary.d" && exit 0

# A test that starts Cargo gets it as it was, and no test rewrites its own snapshot.
for variable in $ARENA_CARGO_RUNNER_VARIABLES; do
    unset "$variable"
done
unset ARENA_REPORT ARENA_CARGO_RUN CARGO_BUILD_RUSTC_WRAPPER CARGO_BUILD_RUSTDOC
unset UPDATE_EXPECT INSTA_FORCE_UPDATE INSTA_FORCE_UPDATE_SNAPSHOTS UPDATE_GOLDENFILES
unset REGENERATE_GOLDENFILES SNAPSHOTS TRYBUILD TRYCMD MACROTEST EXPECTORATE BLESS
export INSTA_UPDATE=no INSTA_FORCE_PASS=0

record=$run/binary.${binary##*/}
if [ ! -d "$record" ]; then
    # nextest lists a binary twice at once, so the record appears whole or not at all.
    draft=$(mktemp -d "$run/draft.XXXXXX") || exit
    cp "$binary.d" "$draft/sources" 2>/dev/null
    printf '%s\n' "${CARGO_MANIFEST_DIR:-$(pwd -P)}" >"$draft/package"
    [ -n "${NEXTEST-}" ] && : >"$run/nextest"
    # Only the built-in harness holds this text. Another would take `--list` for an order to run.
    if grep -q RUST_TEST_SHUFFLE_SEED "$binary"; then
        : >"$draft/libtest"
        start --list >"$draft/all" 2>/dev/null </dev/null || : >"$draft/unlisted"
    fi
    mv -T "$draft" "$record" 2>/dev/null
fi

end() {
    [ "$1" = 0 ] || : >"$run/failed"
    [ -n "$keeps_going" ] && exit "$1"
    exit 0
}

# Usage: attempt NAME ARGUMENT...
# One process, for the named test or, with no name, for all that the arguments select.
attempt() {
    attempt=$(mktemp "$record/attempt.XXXXXX") || exit
    printf '%s' "$1" >"$attempt"
    shift
    [ -e "$record/libtest" ] && set -- --logfile "$attempt.log" "$@"
    start "$@"
    status=$?
    echo "$status" >"$attempt.exit"
    return "$status"
}

is_listing='' ignored='' is_value='' name=''
for argument; do
    shift
    [ -n "$is_value" ] && is_value='' && continue
    case $argument in
        --list) is_listing=1 ;;
        --ignored | --include-ignored) ignored=$argument ;;
        --logfile) is_value=1 && continue ;;
        --logfile=*) continue ;;
        -*) ;;
        *) name=${name:-$argument} ;;
    esac
    set -- "$@" "$argument"
done

if [ -n "$is_listing" ]; then
    list=$(mktemp "$record/list.XXXXXX") || exit
    start "$@" >"$list"
    status=$?
    cat "$list"
    [ "$ignored" = --ignored ] && mv "$list" "$record/ignored"
    exit "$status"
fi
if [ -n "${NEXTEST-}" ]; then
    attempt "$name" "$@"
    end $?
fi

[ -e "$record/libtest" ] && start --list "$@" >"$record/selected" 2>/dev/null </dev/null
attempt '' "$@"
whole=$?
[ -e "$record/libtest" ] || end "$whole"

# If one test took the process down, each that has no result gets a process to itself.
: >>"$attempt.log"
awk 'FILENAME == ARGV[1] { ended[$NF] = 1; next }
     sub(/: (test|benchmark)$/, "") && !($0 in ended)' "$attempt.log" "$record/selected" >"$record/left"
while IFS= read -r name; do
    whole=101
    # shellcheck disable=SC2086 # It is one flag or none.
    attempt "$name" --exact "$name" $ignored </dev/null
done <"$record/left"
end "$whole"
