"""What the commands share: their flags, and their way of printing."""

import json
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Option

from testbed.files.paths import user_path

if TYPE_CHECKING:
    from testbed.board.positions import Positions

ADJUDICATIONS = "none|paper|fishtest|early"

AsJson = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Jobs = Annotated[int | None, Option(min=1, max=4096, help="Cores to use. Default: all that this process has.")]
Profile = Annotated[str, Option(help="smoke, quick, laptop, workstation, paper or a file.")]
Define = Annotated[
    list[str] | None, Option(metavar="NAME=DEFINITION", help="A concept of your own; see docs/concepts.md.")
]
Depths = Annotated[str | None, Option(metavar="N,N,...", help="Search depths, such as 14,15,16.")]
Games = Annotated[int | None, Option(help="Games for each challenger and depth; an even number.")]
Data = Annotated[
    list[str] | None,
    Option(metavar="FILE", help="Training data (.binpack, .bin, .plain); repeat for more. Default: generated."),
]
PositionsFile = Annotated[
    str | None,
    Option("--positions", metavar="FILE", help="Games or positions (PGN, EPD, .binpack). Default: generated games."),
]
Sample = Annotated[int, Option(help="The most distinct positions to take.")]
Device = Annotated[
    str | None,
    Option(metavar="cpu|cuda|cuda:N", help="Where nets are trained. `cuda` uses every card, one net on each."),
]
NetOut = Annotated[str, Option(metavar="FILE", help="The net to write: .nnue for the engine, or compact .npz.")]
Where = Annotated[str, Option("--runtime", metavar="local|docker", help="Plain processes, or containers.")]
Cluster = Annotated[str | None, Option(help="Run on Dask: `local`, a scheduler's address, or a SLURM description.")]
Folder = Annotated[str | None, Option(metavar="DIR", help="The run's folder. Default: one under runs/.")]
SOURCES = "a path, `official`, `classical`, a name in nets/, `uci:PATH[,OPTION=VALUE]` or `table:FILE[,column=NAME]`"
WritePositions = Annotated[
    str | None, Option(metavar="FILE", help="Only write the positions that a table must have, as CSV.")
]
Seed = Annotated[int, Option(min=0, help="Seeds all random choices.")]


def listed(text: str | None) -> list[str] | None:
    return None if text is None else text.lower().replace(",", " ").split()


def given(**options: object) -> dict[str, object]:
    """Returns the options that the user did not leave out."""
    return {name: value for name, value in options.items() if value is not None}


def show(result: Mapping[str, object], as_json: bool, blocks: Iterable[str]) -> None:
    """Prints the result as JSON, or else its blocks of text."""
    print(json.dumps(result, allow_nan=False) if as_json else "\n\n".join(filter(None, blocks)))


def write_wanted(file: str, positions: "Positions", as_json: bool) -> None:
    from testbed.sources.tables import write_positions

    count = write_positions(user_path(file), positions)
    told = f"Wrote {count:,} positions to {file}. Add a column of values, and name it as table:{file}"
    show({"file": file, "positions": count}, as_json, [told])
