"""Tells which format a file has. The content decides if it can, and else the name."""

import re
from pathlib import Path

from testbed.base.errors import BadFile
from testbed.files.reading import open_source, text_blocks
from testbed.formats import binpack, polyglot, tables

_FIRST_LINE = re.compile(rb"^[ \t]*([^\s#;%/`].*)", re.MULTILINE)
_PLACEMENT = re.compile(rb'"?([1-8pnbrqkPNBRQK]+/){3}')
_PLAIN_ENTRY = re.compile(rb"fen[ \t]+" + _PLACEMENT.pattern, re.IGNORECASE)
_JSON_OBJECT = re.compile(rb'\{[ \t]*"[^"]*"[ \t]*:')
_JSON_DOCUMENT = re.compile(rb'\s*(\[\s*\{\s*|\{[ \t]*\n\s*)"[^"\n]*"\s*:')
_FIRST_MOVE = re.compile(rb"([a-h]2[a-h][34]|[bg]1[acfh]3|[a-h][34]|N[acfh]3)(\s|$)")
_TAG_LINE = re.compile(rb'^[ \t]*\[\w+ "', re.MULTILINE)
_LINE_OF_POSITION = re.compile(rb"^[ \t]*" + _PLACEMENT.pattern, re.MULTILINE)

_BY_SUFFIX = {
    ".plain": ".plain",
    ".pgn": ".pgn",
    ".csv": ".csv",
    ".tsv": ".csv",
    ".jsonl": ".jsonl",
    ".ndjson": ".jsonl",
}
_NAMES = {".pgn": "PGN", ".epd": "EPD", ".csv": "a table", ".jsonl": "JSON Lines"}


def format_name(kind: str) -> str:
    """Returns what a message calls a format."""
    return _NAMES.get(kind, f"{kind} training data")


def _text_format(text: bytes, suffix: str) -> str | None:
    """Returns the format of a text file, from its first block and its name's suffix."""
    first = _FIRST_LINE.search(text)
    line = first[1] if first else b""
    by_suffix = _BY_SUFFIX.get(suffix)
    if _PLACEMENT.match(line):
        return ".csv" if by_suffix == ".csv" else ".epd"
    if _PLAIN_ENTRY.match(line):
        return ".plain"
    if _JSON_OBJECT.match(line):
        return ".jsonl"
    # A table's title or first cell can start as a game does.
    if _TAG_LINE.match(line) or (line.startswith((b"[", b"1.", b"{")) and by_suffix not in (".csv", ".jsonl")):
        return ".pgn"
    if by_suffix:
        return by_suffix
    if tables.has_header(text):
        return ".csv"
    if line.lower().startswith(b"fen "):
        return ".plain"
    if suffix in (".epd", ".fen") or not line:
        return ".epd"
    if _FIRST_MOVE.match(line) or _TAG_LINE.search(text):
        return ".pgn"
    return ".epd" if _LINE_OF_POSITION.search(text) else None


def format_of(path: Path) -> str:
    """Returns a file's format: .binpack, .bin, .plain, .pgn, .epd, .jsonl, or .csv for a table with any separator."""
    with open_source(path) as source:
        head = source.read(4096)
    if head.startswith(binpack.MAGIC):
        return ".binpack"
    if polyglot.is_book(head):
        raise BadFile(path, "is a Polyglot book, which stores no positions; use the PGN or EPD that it was made from")
    if source.suffix in (".binpack", ".bin"):
        return source.suffix
    with open_source(path) as source:
        text = next(text_blocks(source), b"")
    if _JSON_DOCUMENT.match(text):
        raise BadFile(path, "is one JSON document; save it as JSON Lines, with one object on each line")
    if kind := _text_format(text, source.suffix):
        return kind
    raise BadFile(path, "is none of .binpack, .bin, .plain, PGN, EPD, JSON Lines and a table with a column called FEN")
