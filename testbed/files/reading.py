"""Opens files as people have them: compressed, in the usual encodings, with any line ends."""

import bz2
import codecs
import gzip
import lzma
import math
import sys
import tarfile
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import IO, Any, cast

from testbed.base.errors import BadFile
from testbed.files import tars
from testbed.files.versioned import check_version

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
LONGEST_SETTINGS = 1 << 20
LONGEST_LINE = 8 << 20
BLOCK = 1 << 20
SAMPLE_FOR_SIZE = 8 << 20

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError)
_MAGIC_NUMBERS = {
    b"\x1f\x8b\x08": ".gz",
    b"\xfd7zXZ": ".xz",
    b"\x28\xb5\x2f\xfd": ".zst",
    b"PK\x03\x04": ".zip",
    b"PK\x05\x06": ".zip",
}
_WIDE_ENCODINGS = ("utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be")
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"
_DOS_END_OF_FILE = b"\x1a"


def _open_zstd(packed: IO[bytes]) -> BufferedIOBase:
    """Returns a reader of zstd that also accepts the 2 GB window of `zstd --long=31`."""
    return zstd.ZstdFile(packed, options={zstd.DecompressionParameter.window_log_max: 31})


_OPENERS: dict[str, Callable[[IO[bytes]], BufferedIOBase]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": _open_zstd,
}


def _compression(head: bytes) -> str:
    """Returns the suffix of the compression that a file's first bytes show, or nothing."""
    is_skippable_frame = head[1:4] == b"\x2a\x4d\x18" and head[0] >> 4 == 5
    if is_skippable_frame:
        return ".zst"
    if head.startswith(b"BZh") and head[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return ".bz2"
    for magic_number, suffix in _MAGIC_NUMBERS.items():
        if head.startswith(magic_number):
            return suffix
    return ""


def _only_member(path: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Returns the one file to read in an archive. Hidden files do not count, nor do others beside a chess file."""
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(".")
    ]
    wanted = (".pgn", ".epd", ".fen", ".binpack", ".bin", ".plain", ".nnue", ".npz")
    chess_files = [member for member in members if member.filename.lower().endswith(wanted)]
    tables = [member for member in members if member.filename.lower().endswith((".csv", ".tsv", ".jsonl"))]
    members = chess_files or tables or members
    if len(members) != 1:
        raise BadFile(path, f"holds {len(members)} files; unpack it and name the one to use")
    return members[0]


def first_bytes(path: Path, size: int = 512) -> bytes:
    """Returns the start of a file as it is on disk. Refuses anything but a readable file with content."""
    if path.is_dir():
        raise BadFile(path, "is a folder, not a file")
    if path.exists() and not path.is_file():
        raise BadFile(path, "is a pipe or device; save its content to a file first")
    try:
        with path.open("rb") as file:
            head = file.read(size)
    except OSError as error:
        raise BadFile(path, f"cannot be read: {error.strerror}") from error
    if not head:
        raise BadFile(path, "is empty")
    return head


def is_compressed(path: Path) -> bool:
    """Says whether the content must be unpacked, as that of an archive must too."""
    head = first_bytes(path)
    return bool(_compression(head)) or tars.is_tar(head)


class Source:
    """A file's content, unpacked."""

    def __init__(
        self, path: Path, stream: IO[bytes] | BufferedIOBase, packed: IO[bytes], name: str, size: int | None
    ) -> None:
        self.path = path
        self.size = size  # None if only unpacking can tell
        self.suffix = Path(name).suffix.lower()
        self.passed_over: list[str] = []  # the files of a tar archive that are not read, as far as it has been
        self._stream = stream
        self._packed = packed

    def read(self, size: int) -> bytes:
        try:
            return self._stream.read(size)
        except _DAMAGE as error:
            raise BadFile(self.path, f"is damaged or cut off: {error}") from error

    @property
    def megabytes_read(self) -> int:
        """How much has been read of the file as it is on disk, before unpacking."""
        return self._packed.tell() >> 20

    @property
    def share_read(self) -> float:
        return self._packed.tell() / self.path.stat().st_size


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    """Opens a file and unpacks it. Compression is recognised by content, whatever the file is called."""
    compression = _compression(first_bytes(path))
    name = path.stem if path.suffix.lower() in COMPRESSED else path.name
    size = None if compression else path.stat().st_size
    with ExitStack() as stack:
        packed = stack.enter_context(path.open("rb"))
        stream: IO[bytes] | BufferedIOBase = packed
        if compression == ".zip":
            try:
                archive = stack.enter_context(zipfile.ZipFile(packed))
                member = _only_member(path, archive)
                stream = stack.enter_context(archive.open(member))
                name = member.filename
                size = member.file_size
            except (*_DAMAGE, RuntimeError, ValueError) as error:
                raise BadFile(path, f"cannot be unzipped: {error}") from error
        elif compression:
            stream = stack.enter_context(_OPENERS[compression](packed))
        source = Source(path, stream, packed, name, size)
        try:
            if tars.is_tar(_peeked(stream)):
                joined = tars.JoinedFiles(path, cast(IO[bytes], stream), COMPRESSED, _unpacked_member)
                source = Source(path, BufferedReader(joined), packed, f"joined{joined.kind}", None)
                source.passed_over = joined.passed_over
        except _DAMAGE as error:
            raise BadFile(path, f"is damaged or cut off: {error}") from error
        yield source


def _peeked(stream: Any) -> bytes:
    """Returns the first bytes of a stream, which stays at its start."""
    head: bytes = stream.read(tars.HEADER_BYTES)
    stream.seek(0)
    return head


def _unpacked_member(member: Any) -> Any:
    opener = _OPENERS.get(_compression(member.peek(16)[:16]))
    return opener(member) if opener else member


def unpacks_to_more_than(path: Path, limit: int) -> bool:
    """Says whether a file's content is larger than `limit` bytes. This takes seconds at most, however large it is.

    Unpacking a gigabyte can take a minute. So a file is also too large once the part that has been unpacked shows
    that the whole, packed as tightly, would be.
    """
    with open_source(path) as source:
        if source.size is not None:
            return source.size > limit
        unpacked = 0
        while block := source.read(BLOCK):
            unpacked += len(block)
            is_foreseen = unpacked >= SAMPLE_FOR_SIZE and unpacked / source.share_read > limit * 1.02
            if unpacked > limit or is_foreseen:
                return True
    return False


def disguise(head: bytes) -> str:
    """Returns a complaint if a file's first bytes show that its download went wrong, or else nothing."""
    start = head.removeprefix(codecs.BOM_UTF8).lstrip().lower()
    if start.startswith((b"<!doctype", b"<html", b"<?xml", b"<head")):
        return "looks like a saved web page; download the raw file instead"
    if start.startswith(b"version https://git-lfs"):
        return "looks like a Git LFS pointer; run `git lfs pull` to get the real file"
    return ""


def _wide_encoding(block: bytes) -> str | None:
    """Returns the kind of UTF-16 or UTF-32 that a file's first block is in, if any."""
    # These encodings give every ASCII character a zero byte. Without one, a guess could only be wrong.
    if b"\0" not in block[:64]:
        return None
    import charset_normalizer  # here, because few files need it and it is slow to import

    candidates = ["utf_8", "latin_1", *_WIDE_ENCODINGS]
    # No threshold, because chess notation has so much punctuation that it can pass for noise.
    matches = charset_normalizer.from_bytes(block[:2048], cp_isolation=candidates, threshold=math.inf)
    best = matches.best()
    return best.encoding if best and best.encoding in _WIDE_ENCODINGS else None


def _end_of_whole_lines(text: bytes) -> int:
    """Returns the offset after the last line end. A CR at the very end does not count, as it may be half of a CRLF."""
    last_lf = text.rfind(b"\n")
    last_cr = text.rfind(b"\r", 0, -1)
    return max(last_lf, last_cr) + 1


def _tidied(text: bytes) -> bytes:
    """Returns the text with LF for every line end, with plain spaces, and without byte-order marks."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n")
        text = text.replace(b"\r", b"\n")
    if not text.isascii():
        text = text.replace(codecs.BOM_UTF8, b"")
        text = text.replace(_NO_BREAK_SPACE.encode(), b" ")
    return text


def count_lines(text: bytes, end: int = -1) -> int:
    """Counts the line ends before that offset, or all, several times as fast as `bytes.count` does."""
    import numpy as np  # here, because commands that only read settings start without it

    return int(np.count_nonzero(np.frombuffer(text, np.uint8, end) == ord("\n")))


def text_blocks(source: Source) -> Iterator[bytes]:
    """Yields a file's text in blocks of whole lines that end in LF. UTF-16 and UTF-32 become UTF-8.

    Other text keeps its bytes, because moves and FENs are ASCII. `decode` reads the parts that are not.
    """
    block = source.read(BLOCK)
    if cause := disguise(block[:512]):
        raise BadFile(source.path, cause)
    encoding = _wide_encoding(block)
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace") if encoding else None
    unfinished_line = b""
    lines = 0
    while block:
        if decoder:
            block = decoder.decode(block).encode()
        text = unfinished_line + block
        block = source.read(BLOCK)
        is_last = not block
        end = len(text) if is_last else _end_of_whole_lines(text)
        unfinished_line = text[end:]
        text = text[:end]
        text = _tidied(text)
        if is_last:
            text = text.rstrip(_DOS_END_OF_FILE)
            text = text.removesuffix(b"\n") + b"\n"
        zero_byte = text.find(b"\0")
        if zero_byte >= 0:
            line = lines + text.count(b"\n", 0, zero_byte) + 1
            raise BadFile(source.path, "holds binary data, not text", f"line {line}")
        lines += count_lines(text)
        if len(unfinished_line) > LONGEST_LINE:
            raise BadFile(source.path, f"the line is longer than {LONGEST_LINE >> 20} MB", f"line {lines + 1}")
        if text:
            yield text


def text_lines(source: Source) -> Iterator[bytes]:
    """Yields the lines of `text_blocks`, each with its LF."""
    for text in text_blocks(source):
        yield from text.splitlines(keepends=True)


def decode(text: bytes) -> str:
    """Returns a piece of `text_blocks` as a string: UTF-8, or else cp1252, which has all of the PGN standard's Latin-1.

    Each piece is read on its own, because PGN files are often joined from files in both encodings.
    charset-normalizer is not asked: on a name, or on a file with few accents, it can pick a wrong encoding.
    """
    try:
        return text.decode()
    except UnicodeDecodeError:
        # cp1252 lacks five bytes. Spelling them out keeps different names different.
        return text.decode("cp1252", errors="backslashreplace").replace(_NO_BREAK_SPACE, " ")


def read_toml(path: Path) -> dict[str, object]:
    """Returns the settings in a TOML file, without the format version, which this checks."""
    text = b""
    with open_source(path) as source:
        for block in text_blocks(source):
            text += block
            if len(text) > LONGEST_SETTINGS:
                raise BadFile(path, "is longer than 1 MB, the limit for settings")
    try:
        values = tomllib.loads(decode(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadFile(path, f"is not valid TOML: {error}") from None
    if not values:
        raise BadFile(path, "has no settings")
    version = values.pop("version", 1)
    check_version(path, version)
    return values
