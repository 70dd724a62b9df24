#!/bin/sh
# Compiles the testbed, in a stage whose compiler is left behind.
set -eu
/opt/testbed/venv/bin/pip wheel --quiet --no-cache-dir --no-deps --wheel-dir /build/wheel /build/source
