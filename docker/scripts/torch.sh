#!/bin/sh
# Installs torch's build for `cpu` or for `cuda`.
set -eu
install() {
    /opt/testbed/venv/bin/pip install --quiet --no-cache-dir --constraint /build/constraints.txt "$@"
}

case $1 in
cpu)
    # This build is on PyTorch's own index, and on some mirrors.
    build="$(grep '^torch==' /build/constraints.txt)+cpu"
    install --no-deps "$build" || install --no-deps "$build" --index-url https://download.pytorch.org/whl/cpu
    ;;
cuda)
    # Triton compiles its launchers when it runs.
    /build/system.sh gcc libc6-dev python3-dev
    ;;
*)
    echo "error: TORCH must be cpu or cuda, but is $1" >&2
    exit 1
    ;;
esac
# On Linux, PyPI's torch is the CUDA build. It brings its own CUDA libraries, and also runs without a GPU.
install torch
