#!/bin/sh
# Runs a command in the current folder as an ordinary user, since podman is tested rootless only.
# Started as root, it becomes arena-test, and lends that user the paths in $LENT, one a line, which
# may lie in root's closed HOME. It does so in a mount namespace of its own.
set -eu
[ "$(id -u)" = 0 ] || exec "$@"
[ "${UNSHARED-}" ] || UNSHARED=1 exec unshare --mount "$0" "$@"

home=$(getent passwd 0 | cut -d: -f6)
mkdir -p stage
mount -t tmpfs -o mode=755 tmpfs stage
echo "$LENT" | while read -r path; do
    [ -e "$path" ] || continue
    case $path in "$home"/*) place=stage/${path#"$home"/} ;; *) continue ;; esac
    if [ -d "$path" ]; then mkdir -p "$place"; else mkdir -p "${place%/*}" && : >"$place"; fi
    mount --bind -o ro "$path" "$place"
done
mount --move stage "$home"
chown -h arena-test: . ./*
exec setpriv --reuid arena-test --regid arena-test --clear-groups "$@"
