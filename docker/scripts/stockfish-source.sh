#!/bin/sh
# Builds Stockfish 15.1 from its release tag for the ARCH given. Its Makefile downloads and embeds the net.
set -eu
cd "$(mktemp -d)"
git clone --depth=1 --branch=sf_15.1 "${2:-https://github.com/official-stockfish/Stockfish.git}" source
make -C source/src net
make -C source/src -j"$(nproc)" build ARCH="$1" COMP=gcc
install -D source/src/stockfish /opt/testbed/stockfish
