#!/bin/sh
# Makes FOLDER/testbed, which runs this checkout's command on an emulated ARM processor. It needs no root.
# Debian 12 on x86-64, with the packages qemu-user and gcc-aarch64-linux-gnu.
set -eu
for tool in qemu-aarch64 aarch64-linux-gnu-gcc; do
    command -v "$tool" >/dev/null || { echo "$tool is missing: apt-get install qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross" >&2; exit 1; }
done
mkdir -p "$1"
folder=$(cd "$1" && pwd)
root=$folder/root
cd "$(dirname "$0")/../.."

arm_apt() {
    apt-get -qq -oAPT::Architecture=arm64 -oAPT::Architectures=arm64 -oDebug::NoLocking=1 -oAPT::Sandbox::User="$(id -un)" \
        -oDir::State::Lists="$folder/lists" -oDir::State::status=/dev/null -oDir::Cache="$folder/apt" "$@"
}

if [ ! -f "$folder/unpacked" ]; then
    mkdir -p "$folder/lists/partial" "$folder/apt/archives/partial"
    arm_apt update
    arm_apt install --download-only --no-install-recommends -y python3 libpython3-dev libgomp1 stockfish
    for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    # Debian links to the loader by its absolute path, which would lead out of this folder.
    ln -sf aarch64-linux-gnu/ld-linux-aarch64.so.1 "$root/lib/ld-linux-aarch64.so.1"
    .venv/bin/pip install --quiet --disable-pip-version-check --target "$folder/packages" --only-binary :all: --python-version 3.11 \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 --platform manylinux2014_aarch64 \
        --constraint constraints.txt --requirement .venv/light.txt setuptools
    touch "$folder/unpacked"
fi

emulated() {
    printf '#!/bin/sh\nexec env %s qemu-aarch64 -L "%s" %s "$@"\n' "$2" "$root" "$3" >"$folder/$1"
    chmod +x "$folder/$1"
}
emulated stockfish "" "'$root/usr/games/stockfish'"
emulated python "PYTHONPATH='$folder/packages'" "'$root/usr/bin/python3'"
emulated testbed "PYTHONPATH='$folder/checkout:$folder/packages' STOCKFISH='$folder/stockfish' TESTBED_CACHE='$folder/cache'" "'$root/usr/bin/python3' -P -m testbed"

# The emulated command gets a copy of the package, with a core of its own.
rm -rf "$folder/checkout" && mkdir "$folder/checkout"
git ls-files -z | xargs -0 cp --parents --target-directory "$folder/checkout"
cd "$folder/checkout"
CC=aarch64-linux-gnu-gcc "$folder/python" setup.py --quiet egg_info build_ext --inplace
