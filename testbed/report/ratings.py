"""The table of a plain match or of a PGN file, and the columns that every table of games has."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from testbed.base.spelling import spelled
from testbed.engine.nets import CLASSICAL, player_names
from testbed.matches.ratings import ChallengerRow, MatchResult, Pairings, Performance, PgnRatings, PgnRow
from testbed.report.table import Columns, Table, interval, number, plus_minus, tabulate


class Line(NamedTuple):
    """A player's games at one search limit, or at all."""

    name: str
    limit: str
    games: Performance
    is_pooled: bool = True


GAME_COLUMNS: Columns[Line] = {
    "Games": lambda line: f"{line.games.games:,}",
    "Score": lambda line: number(line.games.score, ".1%"),
    "W/D/L": lambda line: f"{line.games.wins}/{line.games.draws}/{line.games.losses}",
    "Draws": lambda line: number(line.games.draw_rate, ".0%"),
    # Every command shows Elo as a drop: how much weaker the player is than its opponent.
    "Elo drop": lambda line: number(line.games.drop),
    "95% interval": lambda line: interval(line.games.drop_low, line.games.drop_high),
}


def lines_of(row: ChallengerRow) -> list[Line]:
    """Returns a line for each limit and then the pooled one. With one limit, that is the only line."""
    if len(row.by_limit) == 1:
        return [Line(row.name, row.by_limit[0].limit, row)]
    return [
        *(Line(row.name, each.limit, each, is_pooled=False) for each in row.by_limit),
        Line(row.name, "pooled", row),
    ]


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def _table(title: str, lines: list[Line]) -> Table:
    columns: Columns[Line] = {
        "Name": lambda line: _printable(line.name),
        "Limit": lambda line: line.limit,
        **GAME_COLUMNS,
        "LOS": lambda line: number(line.games.los, ".1%"),
        "nElo drop": lambda line: plus_minus(line.games.nelo and -line.games.nelo, line.games.nelo_error),
    }
    return tabulate("ratings", title, lines, columns, labels=2)


def _pairing_in_words(pairing: Pairings) -> str:
    counts = {
        "paired by their book moves": pairing.by_book_moves,
        "paired by their start position": pairing.by_start_position,
        "paired by their round": pairing.by_round,
        "paired by their first moves": pairing.by_first_moves,
        "not paired, so each counts on its own": pairing.unpaired,
    }
    return "Games: " + "; ".join(f"{games:,} {way}" for way, games in counts.items() if games) + "."


def _pentanomials(pairs: Mapping[str, list[int] | None]) -> str:
    lines = [f"  {_printable(name)}: {counts}" for name, counts in pairs.items() if counts and any(counts)]
    return "\n".join(["Pentanomial counts (pairs of games with 0, 0.5, 1, 1.5 and 2 points):", *lines]) if lines else ""


def _tests(rows: Sequence[ChallengerRow | PgnRow]) -> Iterator[str]:
    for name, test in ((_printable(row.name), row.sprt) for row in rows if row.sprt):
        outcome = f"{test.accepted} accepted" if test.accepted else "undecided"
        yield f"SPRT for {name}: LLR {test.llr:.2f} ({test.bounds[0]:.2f}, {test.bounds[1]:.2f}), {outcome}"


def pgn_summary(ratings: PgnRatings) -> Iterator[str]:
    """Yields the blocks of text that the rating of a PGN file prints."""
    subject = f"All players together, with {ratings.baseline} at 0" if ratings.joint else f"Against {ratings.baseline}"
    lines = [Line(row.name, "all", row) for row in ratings.rows]
    yield _table(f"{subject} ({ratings.scale} Elo)", lines).text()
    yield _pairing_in_words(ratings.pairing)
    if not ratings.joint:
        yield _pentanomials({row.name: row.pairs for row in ratings.rows})
    yield from _tests(ratings.rows)


def match_summary(result: MatchResult) -> Iterator[str]:
    """Yields the blocks of text that a match prints."""
    lines = [line for row in result.rows for line in lines_of(row)]
    yield _table(f"Against {result.baseline} ({result.settings.scale} Elo)", lines).text()
    yield _pentanomials({f"{row.name}, {each.limit}": each.pairs for row in result.rows for each in row.by_limit})
    yield from _tests(result.rows)
    for row in result.rows:
        if row.precision_reached is False:
            yield f"{row.name} has not reached the precision asked for."
    yield "\n".join(
        f"Drop of {gap.first} minus that of {gap.second}: {number(-gap.elo)} ({interval(-gap.elo_high, -gap.elo_low)})"
        for gap in result.comparisons
        if gap.elo is not None and gap.elo_low is not None and gap.elo_high is not None
    )
    yield f"Games: {result.folder}/games.pgn ({result.games_reused:,} were already played)"


def undecided(result: MatchResult, baseline: str, challengers: Sequence[str]) -> str:
    """Says which challenger is not shown to be stronger or weaker, if any. The nets are named as the user gave them."""
    given = dict(zip(player_names([baseline, *challengers])[1:], challengers, strict=True))
    for row in result.rows:
        is_stronger, is_weaker = (row.elo_low or 0) > 0, (row.elo_high or 0) < 0
        if row.name in given and not (is_stronger or is_weaker or (row.sprt and row.sprt.accepted)):
            sentence = f"These games do not decide whether {row.name} is stronger or weaker than {result.baseline}."
            if CLASSICAL in (baseline.lower(), given[row.name].lower()):
                return sentence
            return f"{sentence}\nTo see how the two differ, run `{spelled('diagnose', baseline, given[row.name])}`."
    return ""
