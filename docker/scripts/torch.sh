#!/bin/sh
# Installs torch's build for `cuda`, or that for `cpu` if pip can get it.
set -eu
install() {
    /opt/testbed/venv/bin/pip install --quiet --no-cache-dir --constraint /build/constraints.txt "$@"
}

case $1 in
cpu)
    # This build is on PyTorch's own index, and on some mirrors.
    build="$(grep '^torch==' /build/constraints.txt)+cpu"
    # pip would report a missing build as a conflict with the constraints.
    install --no-deps "$build" 2>/dev/null ||
        install --no-deps "$build" --index-url https://download.pytorch.org/whl/cpu --retries 1 --timeout 15 2>/dev/null ||
        echo "Note: pip cannot get the small CPU build of torch, so it takes the one on PyPI, whose CUDA libraries are gigabytes"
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
