#!/bin/sh
# Python, any further Debian packages named as arguments, and the user that jobs run as.
set -eu
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends ca-certificates python3-venv "$@"
rm -rf /var/lib/apt/lists/*
id testbed >/dev/null 2>&1 || useradd --uid 1000 --no-create-home --home-dir /tmp testbed
[ -d /opt/testbed/venv ] || python3 -m venv /opt/testbed/venv
