# Read by Maven's launcher, whose arguments it changes: every test runs, and nothing is downloaded.

# A build that a test starts is left alone.
unset ARENA_REPORT
[ -e "$ARENA_MAVEN/started" ] || : >"$ARENA_MAVEN/started"

for arena_argument do
    shift
    case $arena_argument in
        -ff | --fail-fast | -U | --update-snapshots) ;;
        -D*.skipAfterFailureCount=* | -Dmaven.test.failure.ignore=*) ;;
        *) set -- "$@" "$arena_argument" ;;
    esac
done
set -- "$@" --offline --fail-at-end -Dmaven.test.failure.ignore=true \
    -Dsurefire.skipAfterFailureCount=0 -Dfailsafe.skipAfterFailureCount=0 \
    -Dmaven.build.cache.enabled=false

if [ -e "$ARENA_MAVEN/excludes.txt" ]; then
    # With a JVM for each class, one that dies takes only that class with it.
    set -- "$@" -DreuseForks=false -DfailIfNoTests=false \
        "-Dsurefire.excludesFile=$ARENA_MAVEN/excludes.txt" \
        "-Dfailsafe.excludesFile=$ARENA_MAVEN/excludes.txt"
fi
