#!/bin/sh
# Usage: rustc.sh RUSTC ARGUMENT...
# `cargo test` runs nothing if one target does not compile. This records such a target, and builds
# an empty stub in its place.

[ -n "${ARENA_CARGO_OWN_WRAPPER-}" ] && set -- "$ARENA_CARGO_OWN_WRAPPER" "$@"
[ -n "${ARENA_CARGO_RUN-}" ] || exec "$@"

root='' kind=product is_cargos='' links='' previous=''
for argument; do
    case $previous:$argument in
        *:--test | --cfg:test) kind=test ;;
        --out-dir:*/examples) [ "$kind" = test ] || kind=example ;;
        --crate-name:build_script_* | --cap-lints:*) exec "$@" ;;
        *:--json=*) is_cargos=1 ;;
        *:--emit=*link*) links=1 ;;
        *:-*) ;;
        *:*.rs) root=${root:-$argument} ;;
    esac
    previous=$argument
done
# From Cargo 1.100, the folder of its output no longer tells an example.
case $kind:$(pwd -P)/$root in product:"${CARGO_MANIFEST_DIR-}"/examples/*) kind=example ;; esac
# A build script's probe may be meant to fail.
[ -n "$root" ] && [ -n "$is_cargos" ] && [ -n "$links" ] || exec "$@"

messages=$(mktemp "$ARENA_CARGO_RUN/messages.XXXXXX") || exit
"$@" 2>"$messages"
status=$?
if [ "$status" = 0 ]; then
    cat "$messages" >&2
    exit 0
fi
# Told of an artifact twice, Cargo would take the first for the stub's.
grep -v '^{[^{]*"artifact":' "$messages" >&2

record=$(mktemp -d "$ARENA_CARGO_RUN/broken.XXXXXX") || exit
mv "$messages" "$record/messages"
printf '%s\n' "$kind" "$CARGO_MANIFEST_DIR" "$(pwd -P)" "$root" >"$record/target"
: >"$ARENA_CARGO_RUN/failed"
echo 'fn main() {}' >"$record/arena_stub.rs"
for argument; do
    shift
    [ "$argument" = "$root" ] && argument=$record/arena_stub.rs
    set -- "$@" "$argument"
done
exec "$@" --cap-lints allow
