"""JSON Lines: one object a line, with a position under the key `fen` in any letter case."""

import json
from collections.abc import Iterator

from testbed.base.errors import quoted
from testbed.files.reading import Source, decode
from testbed.formats.epd import Line, LineBlock, Refusal, blocks_of, content_lines


def _position_in(line: Line) -> Line | Refusal:
    try:
        content = json.loads(decode(line.text).removesuffix(","))
    except (ValueError, RecursionError):
        return Refusal(line.number, "unreadable_line", f"it is not valid JSON: {quoted(line.text)}")
    if not isinstance(content, dict):
        return Refusal(line.number, "unreadable_line", f"it is not a JSON object: {quoted(line.text)}")
    fens = [value for key, value in content.items() if key.strip().lower() == "fen"]
    if len(fens) > 1:
        return Refusal(line.number, "unreadable_line", "it has several keys called fen")
    if not fens or not isinstance(fens[0], str):
        return Refusal(line.number, "no_position", f"it has no text under the key fen: {quoted(line.text)}")
    return Line(line.number, fens[0].strip().encode(errors="replace"))


def line_blocks(source: Source) -> Iterator[LineBlock]:
    """Yields the positions of a JSON Lines file, in blocks."""
    return blocks_of(map(_position_in, content_lines(source)))
