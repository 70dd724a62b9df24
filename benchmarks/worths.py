"""Whether `worth`, `edit` and the method `ignore` find planted truths, and how long they take."""

import json

import chess

from benchmarks.bench import TESTBED, Bench, cost_of, say
from benchmarks.flaws import PlantedFlaw
from testbed import api

RIM = "one_side(own.knights & (file_a | file_h))"
SHAMS = {
    "rook_on_fifth": "one_side(own.rooks & own.rank_5)",
    "bishop_pawn_on_fifth": "one_side(own.pawns & own.rank_5 & (file_c | file_f))",
}
GAMES = 3000


def _with_rim_knights_dearer(bench: Bench, pawns: float) -> str:
    path = bench.folder / f"rim{pawns:+}.npz"
    flaw = PlantedFlaw(chess.KNIGHT, chess.BB_FILE_A | chess.BB_FILE_H, pawns)
    api.save_net(flaw.planted_in(api.load_net("regular")), path)
    return str(path)


def planted(bench: Bench) -> None:
    """The worth that is read, less that of the net without the flaw."""
    sizes = (-0.6, -0.1, 0.1, 0.6)
    nets = ["regular", *(_with_rim_knights_dearer(bench, size) for size in sizes)]
    count = api.target("count", "count(us.knights & (file_a | file_h))")
    rows = api.worth(nets, api.define("rim", RIM), count, out=bench.folder / "worth")["rows"]
    for first, name in enumerate(("as a concept", "as a target")):
        before, *after = (row["worth"] for row in rows[first::2])
        say(name, ", ".join(f"{size:+} reads {each - before:+.3f}" for size, each in zip(sizes, after, strict=True)))


def _gain(bench: Bench, baseline: str, challenger: str) -> str:
    out = bench.folder / f"match-{len(list(bench.folder.glob('match-*')))}"
    (row,) = api.match(baseline, challenger, out=out, depths=[4], games=GAMES, hash=1)["rows"]
    return f"{row['elo']:+.1f} Elo ({row['elo_low']:.1f} to {row['elo_high']:.1f})"


def in_games(bench: Bench) -> None:
    """The Elo that edits of `regular` gain at depth 4."""
    for size in (1.0, -1.0):
        flawed, mended = _with_rim_knights_dearer(bench, size), str(bench.folder / f"mended{size:+}.npz")
        api.edit(flawed, api.define("rim", RIM), mended, worth=0)
        say(f"a false value of {size:+} pawns", _gain(bench, "regular", flawed))
        say("  ignoring it", _gain(bench, flawed, mended))
    api.edit("regular", "bishop_pair", twin := str(bench.folder / "twin.npz"), by=0)
    say("a twin", _gain(bench, "regular", twin))
    for name, definition in SHAMS.items():
        done = api.edit("regular", api.define(name, definition), net := str(bench.folder / f"{name}.npz"), worth=0)
        say(f"{name}, worth {done['before']:+.2f}", _gain(bench, "regular", net))


def speed(bench: Bench) -> None:
    """Each command from an empty cache, beside its target."""
    ignoring = ["gauntlet", f"--define=rim={RIM}", "--method=ignore", "--json"]
    for number, (what, command, target) in enumerate(
        [
            ("worth of the catalogue", ["worth", "official", "--json"], 30),
            ("ignore with official", ignoring, 240),
            ("ignore with regular", [*ignoring, "--net=regular"], 150),
        ]
    ):
        cache = {
            "TESTBED_CACHE": str(bench.folder / f"cache-{number}"),
            "NUMBA_CACHE_DIR": str(bench.folder / f"numba-{number}"),
        }
        cost = cost_of([*TESTBED, *command], bench.folder, cache)
        games = json.loads(cost.output).get("games", 0)
        say(
            what,
            f"{cost.seconds:.0f} s, {cost.seconds / target:.2f} of its target; {cost.peak_mb:,.0f} MB, {games:,} games",
        )
