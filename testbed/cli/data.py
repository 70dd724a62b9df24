"""The commands that read and write positions."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from testbed.base import defaults, machine
from testbed.base.errors import BadFile
from testbed.cli import options
from testbed.cli.options import AsJson, Define, Jobs, Seed, show
from testbed.files.paths import check_writable, other_than, user_path

if TYPE_CHECKING:
    from testbed.board.positions import Positions
    from testbed.concepts.catalogue import Concept
    from testbed.formats.files import PositionFile

Source = Annotated[str, Argument(metavar="IN", help="A .binpack, .bin or .plain file, which may be compressed.")]
Target = Annotated[str, Argument(metavar="OUT", help="A name ending in .binpack, .bin or .plain.")]


def _caveats(file: "PositionFile", concepts: Iterable["Concept"] = ()) -> dict[str, object]:
    from testbed.concepts.catalogue import warnings_about

    return {"skipped": dict(file.skipped), "first_skipped": file.first_skipped, "warnings": warnings_about(concepts)}


def stats(
    source: Annotated[str, Argument(metavar="FILE", help="Training data, PGN or EPD.")],
    define: Define = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Count a file's positions, games and concepts."""
    from testbed.base.threads import stream_map
    from testbed.concepts.catalogue import find_concepts, parse_definitions
    from testbed.formats.files import PositionFile
    from testbed.report.table import Columns, tabulate

    known = {concept.name: concept for concept in find_concepts(["all"], parse_definitions(define or []))}
    workers = machine.workers(jobs)
    opened = PositionFile(user_path(source), workers)
    counts = dict.fromkeys(known, 0)
    total = 0

    def count_block(block: "Positions") -> tuple[int, list[int]]:
        return len(block), [int(concept(block).sum()) for concept in known.values()]

    for size, found in stream_map(count_block, opened, workers):
        total += size
        counts = {name: count + more for (name, count), more in zip(counts.items(), found, strict=True)}
    title = "\n".join([f"{source}: {total:,} positions from {opened.games:,} games", *opened.skip_summary(), ""])
    columns: Columns[str] = {
        "Concept": str,
        "Positions": lambda name: f"{counts[name]:,}",
        "Share": lambda name: f"{counts[name] / total:.1%}",
    }
    table = tabulate("concepts", title, list(counts), columns)
    result = {"positions": total, "games": opened.games, "concepts": counts}
    show(result | _caveats(opened, known.values()), as_json, [table.text()])


def convert(source: Source, target: Target, as_json: AsJson = False) -> None:
    """Write training data in another format."""
    from testbed.formats.files import training_file, write_positions

    opened = training_file(user_path(source))
    written = write_positions(other_than(user_path(target), user_path(source)), opened, keep_earlier=True)
    show({"positions": written} | _caveats(opened), as_json, [f"Wrote {written:,} positions to {target}"])


def filter_(
    source: Source,
    target: Target,
    without: Annotated[str, Option(metavar="CONCEPT,...", help="Positions with any of these are left out.")],
    define: Define = None,
    as_json: AsJson = False,
) -> None:
    """Write training data without a concept, for any trainer."""
    from testbed.concepts.catalogue import find_concepts, parse_definitions
    from testbed.formats.files import training_file, write_positions

    unwanted = find_concepts([without], parse_definitions(define or []))
    opened = training_file(user_path(source))
    read = 0

    def kept() -> Iterator["Positions"]:
        nonlocal read
        for block in opened:
            read += len(block)
            for concept in unwanted:
                block = block.compress(~concept(block))
            yield block

    written = write_positions(other_than(user_path(target), user_path(source)), kept(), keep_earlier=True)
    summary = f"Wrote {written:,} positions to {target}; removed {read - written:,} ({1 - written / read:.1%})"
    show({"positions": written, "removed": read - written} | _caveats(opened, unwanted), as_json, [summary])


def generate(
    target: Target,
    games: Annotated[int | None, Option(help="Self-play games to walk from.")] = None,
    seed: Annotated[int | None, Option(help="The same seed gives the same bytes.")] = None,
    profile: options.Profile = defaults.PROFILE,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Generate training data, labelled by the official net."""
    from testbed.engine.install import get_engine
    from testbed.experiment.profile_files import load_profile
    from testbed.formats.files import check_output
    from testbed.generation.data import generate_data

    settings = load_profile(profile, generation={"games": games, "seed": seed}).generation
    check_output(user_path(target))
    written = generate_data(get_engine(), settings, user_path(target), machine.workers(jobs, 200), keep_earlier=True)
    show({"positions": written, "games": settings.games}, as_json, [f"Wrote {written:,} positions to {target}"])


def book(
    target: Annotated[str, Argument(metavar="OUT", help="The EPD file to write.")],
    openings: Annotated[int, Option(min=1, max=10_000_000, help="How many; none repeats.")] = 5000,
    seed: Seed = 1,
    as_json: AsJson = False,
) -> None:
    """Generate a book of level openings."""
    from testbed.generation.book import generated_openings, write_book

    if user_path(target).suffix.lower() not in (".epd", ".fen"):
        raise BadFile(target, "the name must end in .epd or .fen")
    check_writable(user_path(target))
    write_book(user_path(target), generated_openings(openings, seed=seed), keep_earlier=True)
    show({"openings": openings}, as_json, [f"Wrote {openings:,} openings to {target}"])
