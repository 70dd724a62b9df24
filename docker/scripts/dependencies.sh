#!/bin/sh
# The pinned Python packages of one image, or of the stage that builds the wheel. torch.sh installs torch.
set -eu
engine="backports.zstd charset-normalizer chess filelock jinja2 joblib matplotlib numpy platformdirs pydantic rich scipy threadpoolctl tomli-w typer"
trainer="$engine lightgbm numba scikit-learn"
case $1 in
wheel) packages=setuptools ;;
engine) packages=$engine ;;
trainer) packages=$trainer ;;
full) packages="$trainer cryptography dask dask-jobqueue distributed docker pandas requests urllib3" ;;
esac
# shellcheck disable=SC2086
/opt/testbed/venv/bin/pip install --quiet --no-cache-dir --constraint /build/constraints.txt $packages
