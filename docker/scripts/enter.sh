#!/bin/sh
# The full image's entry point. It runs `testbed` as the owner of the current folder, and keeps its cache there.
set -eu

if [ "$(id -u)" = 0 ] && [ "$(stat -c %u .)" != 0 ]; then
    exec setpriv --reuid "$(stat -c %u .)" --regid "$(stat -c %g .)" --clear-groups "$0" "$@"
fi

if [ "$PWD" = /work ] && [ -e /work/.not-mounted ]; then
    # shellcheck disable=SC2016
    echo 'warning: no folder is mounted, so all results go when the container does; add -v "$PWD":/work' >&2
fi

# Docker passes a closed terminal on even under nohup, so docker/run says when to ignore it.
[ -z "${TESTBED_NOHUP:-}" ] || trap '' HUP

export TESTBED_CACHE="${TESTBED_CACHE:-$PWD/.cache}"
export NUMBA_CACHE_DIR="$TESTBED_CACHE/numba" MPLCONFIGDIR="$TESTBED_CACHE/matplotlib" TRITON_CACHE_DIR="$TESTBED_CACHE/triton"
exec /opt/testbed/venv/bin/testbed "$@"
