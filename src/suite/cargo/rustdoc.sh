#!/bin/sh
# Runs rustdoc, and records the results of its tests.

rustdoc=${ARENA_CARGO_OWN_RUSTDOC:-${CARGO%/*}/rustdoc}
command -v "$rustdoc" >/dev/null || rustdoc=rustdoc
case " $* " in *" --test "*) ;; *) exec "$rustdoc" "$@" ;; esac
case " $* " in *" --test-args --list "*) exec "$rustdoc" "$@" ;; esac
run=${ARENA_CARGO_RUN-}
[ -n "$run" ] || exec "$rustdoc" "$@"

record=$(mktemp -d "$run/docs.XXXXXX") || exit
root=''
for argument; do
    case $argument in -*) ;; *.rs) root=${root:-$argument} ;; esac
done
printf '%s\n' docs "$CARGO_MANIFEST_DIR" "$(pwd -P)" "$root" >"$record/target"

# Make's jobserver may have the descriptor that is needed below.
unset ARENA_REPORT ARENA_CARGO_RUN CARGO_MAKEFLAGS MAKEFLAGS
# rustdoc may start several harnesses, each of which would empty a plain file.
exec 8>&1
{
    "$rustdoc" "$@" --test-args --logfile=/dev/fd/9 9>&1 >&8 8>&-
    echo $? >"$record/exit"
} | cat >"$record/log"
[ "$(cat "$record/exit")" = 0 ] || : >"$run/failed"
