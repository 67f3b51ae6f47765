#!/bin/sh
# Runs one package's test binary for `go test -exec`, and keeps what it prints. When a test takes
# the process down, the tests that were left run in a new one.

MOST_ATTEMPTS=100
# Beyond this many lines, only those of the `testing` package are kept.
MOST_LINES=200000

binary=$1
shift
start() { eval "${ARENA_GO_EXEC-}" '"$binary" "$@"'; }

# `go run` comes this way too, and so does a `go test` that a test starts.
case $binary in *.test) ;; *) ARENA_REPORT= ;; esac
[ -n "${ARENA_REPORT-}" ] || { start "$@"; exit; }
unset ARENA_REPORT UPDATE_GOLDEN GOLDEN_UPDATE UPDATE_SNAPS UPDATE_SNAPSHOTS

folder=$(pwd -P)
if [ -n "${ARENA_SELECTION-}" ]; then
    case $folder in
        "$ARENA_WORKSPACE"/*)
            grep -qF "\"${folder#"$ARENA_WORKSPACE"/}/" "$ARENA_SELECTION" || exit 0 ;;
    esac
fi

mark=$(printf '\026')
unmark="s/$mark//g"
own_skip=
for argument do
    shift
    case $argument in
        -test.v=test2json) unmark= ;;
        -test.skip=*) own_skip=${argument#*=} ;;
        -test.v | -test.v=* | -test.failfast* | -test.testlogfile=*) ;;
        -update | --update | -update=* | -update[-_]golden* | -update[-_]snap* | -test.update*) ;;
        *) set -- "$@" "$argument" ;;
    esac
done

run=$(mktemp -d "$ARENA_GO/package.XXXXXX") || exit
printf %s "$folder" >"$run/folder"
# Before Go 1.20, results have no mark to tell them from other output, and there is no `-skip`.
verbose=test2json
LC_ALL=C grep -q '=== NAME  ' "$binary" || { verbose=true; : >"$run/unmarked"; }

attempt=1
skip=$own_skip
has_crashed=
while :; do
    this=$run/$attempt
    # `sed` stops at the last line, since a child that a test left behind may hold the pipe open.
    {
        start "-test.v=$verbose" "-test.testlogfile=$this.began" ${skip:+"-test.skip=$skip"} "$@"
        echo $? >"$this.status"
        printf '\n%s\n' "${mark}END ${run##*.}"
    } 2>&1 | LC_ALL=C sed -n -e "/^${mark}END ${run##*.}\$/q" \
        -e "$MOST_LINES,\${" -e "/$mark/!d" -e '}' -e "w $this.output" -e "$unmark" -e p
    status=$(cat "$this.status")
    [ -e "$this.began" ] && [ "$verbose" = test2json ] || break
    [ -s "$this.began" ] && LC_ALL=C grep -Eq "$mark(PASS|FAIL)\$" "$this.output" && break

    has_crashed=yes
    more=$(CULPRIT=$this.culprit LC_ALL=C awk -f "$ARENA_HOOKS/arena_go_crash.awk" "$this.output")
    [ -n "$more" ] && [ "$attempt" -lt "$MOST_ATTEMPTS" ] || break
    cmp -s "$this.culprit" "$run/$((attempt - 1)).culprit" && break
    skip=${skip:+$skip|}$more
    attempt=$((attempt + 1))
done
[ -z "$has_crashed" ] || [ "$status" != 0 ] || status=1
exit "${status:-1}"
