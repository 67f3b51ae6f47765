# Writes what an image holds into files in the folder $1. It needs only a POSIX shell and cat.
export ARENA_SURVEY="$1"
workdir=$2 activate=$3 user=$4 more_path=$5
shift 5

if [ -z "$HOME" ]; then
    HOME=/
    [ -r /etc/passwd ] && while IFS=: read -r name _ id _ _ folder _; do
        case $user in "$name" | "$id") HOME=$folder && break ;; esac
    done </etc/passwd
fi
export HOME
printf %s "$HOME" >"$ARENA_SURVEY/home"
[ -d "$workdir" ] && cd "$workdir"

shell=$(command -v bash) || shell=/bin/sh
dump='umask 022; printf %s "$PATH" >"$ARENA_SURVEY/path"
command cat /proc/self/environ >"$ARENA_SURVEY/env"'
if [ -n "$activate" ]; then
    "$shell" -c 'eval "$1" || exit; eval "$2"' "$shell" "$activate" "$dump" || exit
elif [ "$shell" = /bin/sh ]; then
    /bin/sh -lc "$dump"
else
    # A login shell reads the profile, and only an interactive one reads all of ~/.bashrc.
    "$shell" -lc 'exec "$0" -ic "$1"' "$shell" "$dump"
fi

[ -f "$ARENA_SURVEY/path" ] && read -r own_path <"$ARENA_SURVEY/path"
search_path=$PATH:$own_path:$more_path
IFS=:
for folder in $search_path; do
    for program in "$folder"/*; do
        [ -f "$program" ] && [ -x "$program" ] && printf '%s\n' "$program"
    done
done >"$ARENA_SURVEY/programs"
unset IFS

for path; do
    case $path in '~'/*) path=${HOME%/}/${path#??} ;; esac
    [ -e "$path" ] && printf '%s\n' "$path"
done >"$ARENA_SURVEY/present"

# The tree's git folder may be outside it: above it, behind a link, or named by a file.
[ -d "$workdir" ] && cd -P "$workdir" && while :; do
    git=.git
    [ -f .git ] && read -r _ git <.git
    (cd -P "$git" 2>/dev/null && pwd)
    [ "$PWD" = / ] && break
    cd -P ..
done >"$ARENA_SURVEY/histories"
[ -d "$workdir" ] && cd -P "$workdir" && pwd >"$ARENA_SURVEY/workdir"
exit 0
