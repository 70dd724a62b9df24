#!/bin/sh
# Unpacks Debian's Stockfish 15.1-4.
set -eu
cd "$(mktemp -d)"
apt-get update -qq
apt-get download -qq stockfish=15.1-4
dpkg-deb --extract stockfish_*.deb root
install -D root/usr/games/stockfish /opt/testbed/stockfish
