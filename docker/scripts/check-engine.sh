#!/bin/sh
# Fails unless the engine's bench gives the signature.
# The pass and the official net stay in the image's cache, unless the argument is `discard`.
set -eu
export TESTBED_CACHE=/opt/testbed/cache
/opt/testbed/venv/bin/python -c 'from testbed.engine.install import get_engine, official_net; official_net(get_engine())'
chmod -R a+rX "$TESTBED_CACHE"
[ "${1:-}" != discard ] || rm -r "$TESTBED_CACHE"
