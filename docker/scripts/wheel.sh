#!/bin/sh
# Compiles the testbed, in a stage whose compiler is left behind.
set -eu
# An empty README, so that editing the real one changes no image.
touch /build/source/README.md
/opt/testbed/venv/bin/pip wheel --quiet --no-cache-dir --no-deps --no-build-isolation --wheel-dir /build/wheel /build/source
