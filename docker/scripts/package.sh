#!/bin/sh
# Installs the testbed itself. It comes last, because it changes most often.
set -eu
/opt/testbed/venv/bin/pip install --quiet --no-cache-dir --no-deps /build/wheel/*.whl
if [ -d /opt/testbed/nets ]; then
    ln -s /opt/testbed/nets /opt/testbed/venv/lib/python3*/site-packages/testbed/
fi
