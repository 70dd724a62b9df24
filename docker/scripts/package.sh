#!/bin/sh
# Installs the testbed itself. It comes last, because it changes most often.
set -eu
/opt/testbed/venv/bin/pip install --quiet --no-cache-dir --no-deps /build/wheel/*.whl
