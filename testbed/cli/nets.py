"""The commands that work on one net."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from testbed.base.defaults import EDIT_SAMPLES
from testbed.base.errors import UserError
from testbed.base.progress import paragraph
from testbed.cli import options
from testbed.cli.options import AsJson, Define, Folder, Jobs, NetOut, PositionsFile, Sample, Seed, Where, show
from testbed.files.paths import optional_path, user_path

if TYPE_CHECKING:
    from testbed.board.positions import Positions
    from testbed.nnue.architecture import Net

NetName = Annotated[str, Argument(metavar="NET", help="A path, `official`, or a name in nets/.")]


def _in_pawns(net: "Net", positions: "Positions", values: list[int]) -> list[str]:
    """Returns the values as the net's engine prints them. Each release has its own pawn, and we know two of them."""
    from testbed.nnue.architecture import INTERNAL_PAWN
    from testbed.nnue.later_nets import is_of_17, pawn_of_17

    if is_of_17(net):
        return [f"{value / pawn:+.2f}" for value, pawn in zip(values, pawn_of_17(positions), strict=True)]
    return ["n/a" if net.is_later else f"{value / INTERNAL_PAWN:+.2f}" for value in values]


def eval_(
    net: NetName,
    fens: Annotated[list[str], Argument(metavar="FEN...", help="Each in quotes.")],
    as_json: AsJson = False,
) -> None:
    """Evaluate positions with the engine's integer forward pass."""
    from testbed import api

    if len(fens) > 1 and fens[1] in ("w", "b"):
        raise UserError("put each FEN in quotes")
    loaded = api.load_net(net)
    positions = api.from_fens(fens)
    values = api.evaluate(loaded, positions).tolist()
    rows = [{"fen": fen, "value": value} for fen, value in zip(fens, values, strict=True)]
    pawns = _in_pawns(loaded, positions, values)
    lines = [f"{value:>6}  {shown:>6}  {fen}" for value, shown, fen in zip(values, pawns, fens, strict=True)]
    show({"rows": rows}, as_json, ["\n".join([" Value   Pawns  FEN (both for the side to move)", *lines])])


def worth(
    nets: Annotated[list[str] | None, Argument(metavar="NET...", help=f"Each is {options.SOURCES}.")] = None,
    concepts: Annotated[
        str | None, Option(metavar="A,B,...", help="Default without --target: those defined, or all.")
    ] = None,
    target: Annotated[
        list[str] | None, Option(metavar="NAME=EXPRESSION", help="A number, whose worth is that of one more.")
    ] = None,
    define: Define = None,
    positions: PositionsFile = None,
    write_positions: options.WritePositions = None,
    out: Folder = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Say how many pawns a net gives each concept, beyond counting material."""
    from testbed.api.valuing import positions_for_worth, worth
    from testbed.concepts.catalogue import parse_definitions
    from testbed.concepts.targets import find_targets
    from testbed.report.worths import worth_tables

    definitions = parse_definitions(define or [])
    names, targets = [] if concepts is None else [concepts], find_targets(target or [], definitions)
    if write_positions is not None:
        wanted = positions_for_worth(*names, *targets, positions=positions, define=definitions)
        return options.write_wanted(write_positions, wanted, as_json)
    found = worth(nets or [], *names, *targets, positions=positions, define=definitions, out=out, jobs=jobs)
    tables = [table.text() for table in worth_tables(found)]
    return show(found.plain(), as_json, [*tables, found.verdict, f"Report: {found.report}"])


def edit(
    net: NetName,
    concept: Annotated[str, Option(help="The concept whose worth is to change.")],
    out: NetOut,
    worth: Annotated[float | None, Option(metavar="PAWNS", help="The worth that it is to have.")] = None,
    by: Annotated[float | None, Option(metavar="PAWNS", help="Or by how much its worth is to grow.")] = None,
    define: Define = None,
    samples: Annotated[int, Option(help="How many positions the net learns from.")] = EDIT_SAMPLES,
    seed: Seed = 1,
    jobs: Jobs = None,
    runtime: Where = "local",
    as_json: AsJson = False,
) -> None:
    """Write a net that gives a concept another worth, and changes little else."""
    from testbed.api.valuing import edit
    from testbed.concepts.catalogue import parse_definitions

    definitions = parse_definitions(define or [])
    done = edit(
        net,
        concept,
        out,
        worth=worth,
        by=by,
        define=definitions,
        samples=samples,
        seed=seed,
        jobs=jobs,
        runtime=runtime,
    )
    show(done.plain(), as_json, [done.verdict, f"Wrote {out}"])


def erase(
    net: NetName,
    concept: Annotated[str, Option(help="The concept to erase.")],
    out: NetOut,
    positions: PositionsFile = None,
    control: Annotated[str | None, Option(metavar="FILE", help="Also write a random erasure of the same size.")] = None,
    sample: Sample = 200_000,
    define: Define = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    runtime: Where = "local",
    as_json: AsJson = False,
) -> None:
    """Restrict a net without training, by erasing a concept from its first dense layer."""
    from testbed.api.erasing import erase_named
    from testbed.concepts.catalogue import one_concept, parse_definitions
    from testbed.report.net_tables import erasure_table
    from testbed.runtime.choice import RuntimeChoice

    erased, source = one_concept(concept, parse_definitions(define or [])), optional_path(positions)
    where = RuntimeChoice(runtime, jobs=jobs)
    finished = erase_named(net, erased, source, sample, user_path(out), optional_path(control), seed, where)
    table = erasure_table([finished.output])
    result = {"net": out, **finished.output.plain(), "made_with": finished.made_with.plain()}
    show(result, as_json, [table.text(), paragraph(table.note), f"Wrote {out}"])


def export(
    net: NetName, out: Annotated[str, Argument(help="A name ending in .nnue or .npz.")], as_json: AsJson = False
) -> None:
    """Write a net as .nnue for the engine, or as compact .npz."""
    from testbed import api
    from testbed.engine.nets import load_playable_net

    api.save_net(load_playable_net(net), user_path(out))
    show({"net": out}, as_json, [f"Wrote {out}"])
