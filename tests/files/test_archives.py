"""Archives of arrays, after other programs have compressed them or saved them again."""

import gzip
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pytest

from testbed.base.errors import BadFile
from testbed.erasure.jobs import KeepUnseenPositions
from testbed.files.archives import content_sha256, holds_arrays, read_arrays, write_arrays
from testbed.files.hashes import sha256_of
from testbed.runtime.cache import folder_of
from tests.helpers import ROOT

ARRAYS = {"a": np.arange(6).reshape(2, 3), "z": np.zeros(1 << 18)}


@pytest.fixture
def members():
    write_arrays(Path("a.npz"), "net", None, ARRAYS)
    with np.load("a.npz") as archive:
        return dict(archive)


def test_an_archive_reads_the_same_compressed_or_saved_again(members):
    np.savez_compressed("sorted.npz", **{name: np.asfortranarray(members[name]) for name in sorted(members)})
    Path("a.npz.gz").write_bytes(gzip.compress(Path("a.npz").read_bytes(), 1))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.npz")
    for path in map(Path, ["sorted.npz", "a.npz.gz", "a.zip"]):
        arrays = read_arrays(path, "net", limit_mb=3)
        assert holds_arrays(path) and arrays["a"].flags.c_contiguous
        np.testing.assert_equal(arrays, ARRAYS)
        with pytest.raises(BadFile, match="more than 1 MB"):
            read_arrays(path, "net", limit_mb=1)


@pytest.mark.parametrize("name", ["header", "a"])
def test_a_member_that_is_no_array_is_named(members, name):
    np.savez("b.npz", **{other: array for other, array in members.items() if other != name})
    with zipfile.ZipFile("b.npz", "a") as archive:
        archive.writestr(f"{name}.npy", "text")
    with pytest.raises(BadFile, match=f"is not a readable net: its {name} is not an array"):
        read_arrays(Path("b.npz"), "net")


@pytest.mark.parametrize(
    ("method", "level"), [(zipfile.ZIP_STORED, None), (zipfile.ZIP_DEFLATED, 1), (zipfile.ZIP_LZMA, None)]
)
def test_an_archive_is_known_by_its_content_however_it_is_packed(method, level):
    ours, theirs, other = map(Path, ["a.npz", "b.npz", "c.npz"])
    write_arrays(ours, "net", None, ARRAYS)
    write_arrays(other, "net", None, ARRAYS | {"a": ARRAYS["a"].reshape(3, 2)}, compress=True)
    with zipfile.ZipFile(ours) as source, zipfile.ZipFile(theirs, "w", method, compresslevel=level) as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name))
    assert sha256_of(theirs) != sha256_of(ours) == content_sha256(theirs) != content_sha256(other)
    folders = [folder_of(KeepUnseenPositions(positions=path)) for path in (ours, theirs, other)]
    assert folders[0] == folders[1] != folders[2]


def test_the_hash_of_an_archive_that_a_release_wrote_is_still_that_of_its_bytes():
    stored = Path("a.npz")
    stored.write_bytes(lzma.decompress((ROOT / "tests/stored/v1/net.npz.checkpoint.xz").read_bytes()))
    assert content_sha256(stored) == sha256_of(stored)


def test_a_damaged_archive_goes_by_its_bytes():
    write_arrays(path := Path("a.npz"), "net", None, ARRAYS)
    path.write_bytes(path.read_bytes().replace(b"NUMPY", b"numpy"))
    assert content_sha256(path) == sha256_of(path)
