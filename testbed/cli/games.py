"""The commands that play and rate games."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import Argument, Option

from testbed.base.errors import UserError, quoted
from testbed.cli.options import ADJUDICATIONS, AsJson, Cluster, Depths, Folder, Games, Jobs, Where, given, listed, show
from testbed.files.paths import user_path

Scale = Annotated[str | None, Option(metavar="logistic|ordo", help="The Elo scale. Default: logistic.")]
SprtModel = Annotated[str, Option(metavar="normalized|logistic", help="The unit of the SPRT's bounds.")]
Alpha = Annotated[float, Option(help="The SPRT's chance of accepting ELO1 wrongly.")]
Beta = Annotated[float, Option(help="The SPRT's chance of accepting ELO0 wrongly.")]

MOST_GAMES_OF_A_TEST = 100_000


@contextmanager
def rating_when_stopped(as_json: bool) -> Iterator[None]:
    """Prints the rating so far if a match is interrupted or fails."""
    from testbed.matches.match import MatchStopped
    from testbed.report.ratings import match_summary

    try:
        yield
    except MatchStopped as stop:
        result = stop.result
        if any(row.games for row in result.rows):
            show(result.plain(), as_json, [f"So far, in {result.folder} alone:", *match_summary(result)])
        raise


def _assignments(options: list[str]) -> dict[str, str]:
    for option in options:
        if "=" not in option:
            raise UserError(f"--option needs NAME=VALUE, but got {quoted(option)}")
    return dict(option.split("=", 1) for option in options)


def _test(sprt: str | None, model: str, alpha: float, beta: float) -> dict[str, object] | None:
    if sprt is None:
        return None
    if len(bounds := listed(sprt) or []) != 2:
        raise UserError(f"--sprt needs two bounds, such as 0,5, but got {quoted(sprt)}")
    model = model.lower().replace("ised", "ized")
    return {"elo0": bounds[0], "elo1": bounds[1], "model": model, "alpha": alpha, "beta": beta}


def match(
    baseline: Annotated[str, Argument(help="A net's path, `official`, `classical`, or a name in nets/.")],
    challengers: Annotated[list[str], Argument(help="Each plays the baseline from the same openings.")],
    depths: Depths = None,
    nodes: Annotated[str | None, Option(metavar="N,N,...", help="Nodes a move, instead of or beside depths.")] = None,
    games: Games = None,
    book: Annotated[str | None, Option(metavar="FILE", help="Openings (EPD, PGN, CSV). Default: generated.")] = None,
    hash_: Annotated[int | None, Option("--hash", metavar="MB", help="Each engine's hash table. Default: 16.")] = None,
    adjudicate: Annotated[
        str | None, Option(metavar=ADJUDICATIONS, help="Rules for ending games early. Default: none.")
    ] = None,
    option: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="A UCI option for both sides.")] = None,
    sprt: Annotated[str | None, Option(metavar="ELO0,ELO1", help="Play until one of the two is accepted.")] = None,
    sprt_model: SprtModel = "normalized",
    alpha: Alpha = 0.05,
    beta: Beta = 0.05,
    precision: Annotated[
        float | None, Option(metavar="ELO", help="Play until the 95% half-width is this small.")
    ] = None,
    move_timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="When a silent engine counts as hung.")
    ] = None,
    scale: Scale = None,
    out: Folder = None,
    jobs: Jobs = None,
    runtime: Where = "local",
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Play any nets against one of them, and rate them. Running it again resumes or extends it."""
    from testbed.api.games import match
    from testbed.formats.openings import read_book
    from testbed.report.ratings import match_summary, undecided

    test = _test(sprt, sprt_model, alpha, beta)
    if games is None and (test or precision):
        games = 2 * read_book(user_path(book), 0)[1] if book else MOST_GAMES_OF_A_TEST
    named = given(
        depths=listed(depths),
        nodes=listed(nodes),
        games=games,
        sprt=test,
        precision=precision,
        move_timeout=move_timeout,
        hash=hash_,
        adjudicate=adjudicate,
        options=_assignments(option) if option else None,
        scale=scale,
    )
    with rating_when_stopped(as_json):
        result = match(baseline, *challengers, out=out, book=book, jobs=jobs, runtime=runtime, cluster=cluster, **named)
    show(result.plain(), as_json, [*match_summary(result), undecided(result, baseline, challengers)])


def elo(
    pgn: Annotated[str, Argument(help="Any runner's games.")],
    anchor: Annotated[str | None, Option(help="The player at 0 Elo. Default: whoever played most.")] = None,
    joint: Annotated[
        bool, Option("--joint", help="Rate all players together, also from the games without the anchor.")
    ] = False,
    sprt: Annotated[str | None, Option(metavar="ELO0,ELO1", help="Test these two on all the games.")] = None,
    sprt_model: SprtModel = "normalized",
    alpha: Alpha = 0.05,
    beta: Beta = 0.05,
    scale: Scale = None,
    as_json: AsJson = False,
) -> None:
    """Rate the games of a PGN file."""
    from testbed.api.games import rate_pgn
    from testbed.report.ratings import pgn_summary

    ratings = rate_pgn(pgn, anchor, "logistic" if scale is None else scale, joint, _test(sprt, sprt_model, alpha, beta))
    show(ratings.plain(), as_json, pgn_summary(ratings))
