#!/bin/sh
# Gets Stockfish from `debian`, or builds it from `source` for the ARCH that follows.
set -eu
case $1 in
debian) /build/stockfish-debian.sh ;;
source)
    /build/system.sh curl g++ git make
    /build/stockfish-source.sh "$2"
    ;;
*)
    echo "error: ENGINE must be debian or source, but is $1" >&2
    exit 1
    ;;
esac
