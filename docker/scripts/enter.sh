#!/bin/sh
# The full image's entry point. It runs `testbed` as the owner of the current folder, and keeps its cache there.
set -eu

if [ "$(id -u)" = 0 ] && [ "$(stat -c %u .)" != 0 ]; then
    group=$(stat -c %g .)
    # docker/run names the caller's groups, because data on another disk is often readable through one of them.
    exec setpriv --reuid "$(stat -c %u .)" --regid "$group" --groups "${TESTBED_GROUPS:-$group}" "$0" "$@"
fi

# Docker hands on neither of these, so docker/run does.
[ -z "${TESTBED_UMASK:-}" ] || umask "$TESTBED_UMASK"
[ -z "${TESTBED_NOHUP:-}" ] || trap '' HUP

export TESTBED_CACHE="${TESTBED_CACHE:-$PWD/.cache}"
export NUMBA_CACHE_DIR="$TESTBED_CACHE/numba" MPLCONFIGDIR="$TESTBED_CACHE/matplotlib" TRITON_CACHE_DIR="$TESTBED_CACHE/triton"
exec /opt/testbed/venv/bin/testbed "$@"
