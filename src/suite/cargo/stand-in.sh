#!/bin/sh
# Usage: stand-in.sh CARGO ARGUMENT...
# Runs Cargo with arena's wrappers around rustc, rustdoc and every test binary. They leave their
# records in a folder for this run. Every setting is one that Cargo keeps out of its fingerprints.

cargo=$1
shift

subcommand='' action='' previous=''
for argument; do
    case $previous in -C | -Z | --color | --config) previous='' && continue ;; esac
    previous=$argument
    case $argument in +* | -*) continue ;; esac
    [ -n "$subcommand" ] && action=$argument && break
    subcommand=$argument
done
# What is left is `test`, or an alias or a plugin that may run it.
case $subcommand in
    '' | add | b | bench | build | c | check | clean | clippy | d | doc | fetch | fix | fmt | \
        install | metadata | miri | package | r | run | rustc | rustdoc | tree | update | vendor)
        exec "$cargo" "$@"
        ;;
esac
[ -n "${ARENA_REPORT-}" ] && [ -z "${ARENA_CARGO_RUN-}" ] || exec "$cargo" "$@"

mkdir -p "$ARENA_CARGO_RECORDS"
run=$(mktemp -d "$ARENA_CARGO_RECORDS/run.XXXXXX") || exit
case $subcommand:$action in
    test:* | t:*) : >"$run/cargo" ;;
    nextest:run | nextest:r) : >"$run/nextest" && export ARENA_CARGO_KEEPS_GOING=1 ;;
esac

# Half of a patch is not what its lockfile was written for, so `--locked` goes.
is_cargos=1 is_value='' needs_flag=${ARENA_CARGO_KEEPS_GOING-}
for argument; do
    shift
    [ -n "$is_value" ] && is_value='' && continue
    case $is_cargos:${ARENA_CARGO_KEEPS_GOING-}:$argument in
        1:*:--) is_cargos='' ;;
        1:*:--locked | 1:1:--fail-fast | 1:1:--ff | 1:1:--no-fail-fast | 1:1:--nff) continue ;;
        1:1:--max-fail=*) continue ;;
        1:1:--max-fail) is_value=1 && continue ;;
        1:*:--frozen) argument=--offline ;;
        1:*:--no-run | 1:*:--help | 1:*:-h) rm -f "$run/cargo" "$run/nextest" ;;
    esac
    set -- "$@" "$argument"
    if [ -n "$needs_flag" ] && [ "$argument" = "$action" ]; then
        set -- "$@" --no-fail-fast
        needs_flag=''
    fi
done

chmod +x "$ARENA_HOOKS"/cargo-*.sh
runner=$ARENA_HOOKS/cargo-binary.sh
# Cargo cuts a runner at its spaces. A longer PATH is the last resort, as build scripts watch it.
case $runner in *[[:space:]]*) PATH=$PATH:$ARENA_HOOKS runner=cargo-binary.sh ;; esac
for variable in $ARENA_CARGO_RUNNER_VARIABLES; do
    eval "export ARENA_CARGO_OWN_RUNNER=\"\${$variable:-\${ARENA_CARGO_OWN_RUNNER-}}\""
    export "$variable=$runner"
done
export ARENA_CARGO_RUN="$run"
export ARENA_CARGO_OWN_WRAPPER="${RUSTC_WRAPPER-${CARGO_BUILD_RUSTC_WRAPPER-${ARENA_CARGO_OWN_WRAPPER-}}}"
export ARENA_CARGO_OWN_RUSTDOC="${RUSTDOC:-${CARGO_BUILD_RUSTDOC-}}"
unset RUSTC_WRAPPER RUSTDOC
export CARGO_BUILD_RUSTC_WRAPPER="$ARENA_HOOKS/cargo-rustc.sh"
export CARGO_BUILD_RUSTDOC="$ARENA_HOOKS/cargo-rustdoc.sh"

"$cargo" "$@"
status=$?
echo "$status" >"$run/exit"
# Without its source, Cargo takes no stub for fresh.
rm -f "$run"/broken.*/*.rs
# The wrappers hide failures from Cargo, which would stop at the first.
[ "$status" = 0 ] && [ -e "$run/failed" ] && status=101
exit "$status"
