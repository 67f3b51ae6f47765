# Stands in for `go`, so that a script's own GOFLAGS cannot leave arena's out.
if [ "${1-}" = -C ]; then verb=${3-}; else verb=${1-}; fi
[ "$verb" = test ] && [ -n "${ARENA_REPORT-}" ] || PATH=$bare_path exec "$real" "$@"

# The launcher takes the place of the command's own `-exec`, and starts that in turn.
flags=$(PATH=$bare_path "$real" env GOFLAGS)
for flag in $flags; do
    case $flag in *arena_go_test*) ;; -exec=* | --exec=*) export ARENA_GO_EXEC="${flag#*=}" ;; esac
done
is_exec=
for argument do
    shift
    case $is_exec$argument in
        yes:*) export ARENA_GO_EXEC="$argument"; is_exec= ;;
        -exec | --exec) is_exec=yes: ;;
        -exec=* | --exec=*) export ARENA_GO_EXEC="${argument#*=}" ;;
        -failfast | --failfast | -failfast=* | -test.failfast*) ;;
        *) set -- "$@" "$argument" ;;
    esac
done

# The output is kept for the packages that do not build, wherever the command sends it.
command=$(mktemp -d "$ARENA_GO/command.XXXXXX") || exit
{
    GOFLAGS="$flags $ARENA_GOFLAGS" PATH=$bare_path "$real" "$@"
    echo $? >"$command/status"
} | tee "$command/output"
exit "$(cat "$command/status")"
