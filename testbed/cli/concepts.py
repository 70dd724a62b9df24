"""The command that lists concepts and shows examples of them."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from testbed.base.progress import paragraph
from testbed.cli.options import AsJson, Define, Jobs, PositionsFile, Sample, Seed, show

BOARDS_IN_A_ROW = 4
BOARD_COLUMNS = 25


def _diagram(number: int, fen: str, owner: str | None) -> list[str]:
    """Returns the lines of one board, from White's side, with White's men in capitals."""
    import chess

    board = chess.Board(fen)
    ranks = [f"{8 - index}  {rank}" for index, rank in enumerate(str(board).splitlines())]
    caption = f"{number}. {chess.COLOR_NAMES[board.turn].capitalize()} to move"
    return [caption, *([f"   {owner} has it"] if owner else []), *ranks, "   a b c d e f g h"]


def _boards(heading: str, fens: Sequence[str], owners: Sequence[str] | None, asked: int) -> list[str]:
    """Blocks of text: the boards side by side, and then their FENs."""
    if not fens:
        return [f"{heading}: no position of the sample."]
    diagrams = [_diagram(index + 1, fen, owners[index] if owners else None) for index, fen in enumerate(fens)]
    blocks = [f"{heading}:" if len(fens) == asked else f"{heading} (the sample has only {len(fens)}):"]
    for start in range(0, len(diagrams), BOARDS_IN_A_ROW):
        lines = zip(*diagrams[start : start + BOARDS_IN_A_ROW], strict=True)
        blocks.append("\n".join("".join(part.ljust(BOARD_COLUMNS) for part in line).rstrip() for line in lines))
    return [*blocks, "\n".join(f"{number}. {fen}" for number, fen in enumerate(fens, 1))]


def concepts(
    names: Annotated[list[str] | None, Argument(metavar="[CONCEPT...]", help="Default: those defined, or all.")] = None,
    examples: Annotated[
        int | None, Option(min=1, max=10_000, metavar="N", help="Show N positions with each concept and N without.")
    ] = None,
    positions: PositionsFile = None,
    sample: Sample = 30_000,
    define: Define = None,
    profile: Annotated[str | None, Option(help="A profile whose own concepts to add.")] = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """List the concepts with how often they occur, or show boards that have one."""
    from testbed import api
    from testbed.concepts.catalogue import find_concepts, parse_definitions
    from testbed.concepts.examples import find_examples
    from testbed.concepts.frequency import frequency
    from testbed.experiment.profile_files import load_profile

    definitions = (load_profile(profile).define if profile else {}) | parse_definitions(define or [])
    chosen = find_concepts(names or (definitions if examples or define else ["all"]), definitions)
    found = api.load_positions(positions, sample, seed, jobs)
    rows = []
    entries = []
    for concept in chosen:
        counted = frequency(concept, found)
        row = {"name": concept.name, "meaning": concept.meaning, "definition": concept.definition, **counted.plain()}
        heading = f"{concept.name} ({counted.share:.1%}): {concept.meaning}"
        warnings = [f"warning: unfit for removal: {objection}" for objection in counted.unfit]
        entries.append("\n    ".join([heading, str(concept.definition), *warnings]))
        if examples:
            drawn = find_examples(concept, found, examples, seed)
            row["examples"] = drawn.plain()
            entries += _boards(f"With {concept.name}", drawn.having, drawn.owners, examples)
            entries += _boards(f"Without {concept.name}", drawn.lacking, None, examples)
        rows.append(row)
    result: dict[str, object] = {"positions": len(found), "rows": rows}
    if examples and len(rows) == 1:
        result["examples"] = rows[0]["examples"]
    source = paragraph(f"Shares are of {len(found):,} positions from {positions or 'generated games'}.")
    show(result, as_json, [("\n\n" if examples else "\n").join(entries), source])
