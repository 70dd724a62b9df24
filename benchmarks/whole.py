"""Whole commands."""

import sys
from typing import Any

from benchmarks.bench import TESTBED, Bench, cost_of, say
from testbed import api


def help_time(bench: Bench) -> None:
    """`testbed --help`, beside an empty Python."""
    ours, empty = (
        min(cost_of(command, bench.folder).seconds for _ in range(5))
        for command in ([*TESTBED, "--help"], [sys.executable, "-c", ""])
    )
    say("testbed --help", f"{ours:.2f} s, {ours / empty:.1f} times an empty Python (target: under 0.5 s)")


def first_run(bench: Bench) -> None:
    """`gauntlet bishop_pair` with an empty cache, beside its second run."""
    cache = {"TESTBED_CACHE": str(bench.folder / "cache"), "NUMBA_CACHE_DIR": str(bench.folder / "numba")}
    first, second = (cost_of([*TESTBED, "gauntlet", "bishop_pair"], bench.folder, cache) for _ in range(2))
    say("from nothing", f"{first.seconds / 60:.1f} min, {first.peak_mb:,.0f} MB (targets: 6 min, 1.5 GB)")
    say("again", f"{second.seconds:.0f} s, {second.seconds / first.seconds:.1%} of the first")


def explaining(bench: Bench) -> None:
    """`explain`, beside the time that its games took."""
    cache = {"TESTBED_CACHE": str(bench.folder / "cache")}
    nets = ["regular", "without_bishop_pair", "control_bishop_pair"]
    games = cost_of([*TESTBED, "match", *nets, "--depths", 4, "--games", 3000, "--out", "match"], bench.folder, cache)
    explained = cost_of([*TESTBED, "explain", "match", "--concept", "bishop_pair"], bench.folder, cache)
    share = explained.seconds / games.seconds
    say("6,000 games at depth 4", f"{explained.seconds:.0f} s, {share:.0%} of the games' time (target: 20%)")
    ranked = cost_of([*TESTBED, "explain", "match"], bench.folder, {"TESTBED_CACHE": str(bench.folder / "other")})
    say("ranking all concepts", f"{ranked.seconds:.0f} s, {ranked.seconds / explained.seconds:.1f} times (target: 3)")


def own_concept(bench: Bench) -> None:
    """A gauntlet of a concept whose nets must be trained: with an empty cache, and then for another concept."""
    cache = {"TESTBED_CACHE": str(bench.folder / "cache")}
    concepts = {"pin=one_side(own.pinned)": 10, "central_knight=one_side(own.knights & center)": 6}
    for definition, target in concepts.items():
        cost = cost_of([*TESTBED, "gauntlet", "--define", definition], bench.folder, cache)
        say(definition.partition("=")[0], f"{cost.seconds / 60:.1f} min, {cost.peak_mb:,.0f} MB (target: {target} min)")


def strength(bench: Bench) -> None:
    """The Elo drop against the official net, over 4,000 games at depth 5."""
    _drops(bench, "classical", depths=[5], games=4000)


def strength_by_nodes(bench: Bench) -> None:
    """The same over 1,000 games at 2,000 nodes a move."""
    _drops(bench, nodes=[2000], games=1000)


def _drops(bench: Bench, *others: str, **settings: Any) -> None:
    played = api.match("official", "regular", *others, out=bench.folder, book=bench.book, hash=1, **settings)
    for row in played["rows"]:
        say(row["name"], f"{-row['elo']:.0f} ({-row['elo_high']:.0f} to {-row['elo_low']:.0f})")
