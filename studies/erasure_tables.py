"""The tables of erasure/README.md."""

from collections.abc import Callable
from pathlib import Path

from testbed.erasure.records import ErasedNet, ErasureFindings
from testbed.experiment.link import ErasureLink, Link, ProbeLink
from testbed.experiment.methods.erasure import METHOD as ERASURE
from testbed.experiment.results import Observed
from testbed.experiment.rows import ArmRow
from testbed.matches.ratings import Performance
from testbed.report.table import Columns, Table, interval, number, p_value, r_with_interval, tabulate

RESULTS = Path(__file__).parent / "erasure" / "results.json"


class Results(Observed):
    """The study's games are not kept, so its figures are read and not derived."""

    rows: list[ArmRow]
    link: list[ProbeLink]
    erasure_link: list[ErasureLink]


def erasure_blocks() -> dict[str, str]:
    results = Results.read(RESULTS)
    return {table.name: table.markdown() for table in (_drops(results), _links(results))}


def _drop(games: Performance) -> str:
    return f"{number(games.drop, '.0f')} ({interval(games.drop_low, games.drop_high, '.0f')})"


def _drops(results: Results) -> Table:
    arms = {(row.concept, row.kind): row for row in results.rows}

    def pair(nets: slice, figure: Callable[[ErasedNet], float | None]) -> Callable[[ErasureFindings], str]:
        return lambda found: ", ".join(number(figure(net), ".2f") for net in found.rows[nets])

    before_and_after, erased_and_control = slice(0, 2), slice(1, 3)
    columns: Columns[ErasureFindings] = {
        "Erased": lambda found: f"`{found.concept}`",
        "Chance": lambda found: number(found.chance, ".2f"),
        "Ridge": pair(before_and_after, lambda net: net.transferred),
        "Neural probe": pair(before_and_after, lambda net: net.afresh["mlp"]),
        "Elo drop (95%)": lambda found: _drop(arms[found.concept, "restricted"]),
        "Its control's": lambda found: _drop(arms[found.concept, "control"]),
        "Shifts": pair(erased_and_control, lambda net: net.level_shift),
    }
    by_drop = sorted(ERASURE.records_in(results), key=lambda found: arms[found.concept, "restricted"].elo or 0)
    return tabulate("erasure", "", by_drop, columns)


def _links(results: Results) -> Table:
    shifts = {
        f"{net.net}_{found.concept}": net.level_shift for found in ERASURE.records_in(results) for net in found.rows[1:]
    }
    papers = next(link for link in results.erasure_link if link.against == "the paper")
    links: dict[str, Link] = {
        "Erasure's drop and the paper's": papers,
        "Ridge's loss of accuracy and erasure's drop": next(
            each for each in results.link if each.predictor == "regular - restricted"
        ),
        "Shift and drop, erased nets and controls alike": Link.between(
            shifts, {row.name: row.drop for row in results.rows}
        ),
    }
    columns: Columns[str] = {
        "Between": str,
        "Points": lambda name: str(links[name].points),
        "r (95%)": lambda name: r_with_interval(links[name].r, links[name].r_low, links[name].r_high),
        "p": lambda name: p_value(links[name].p),
    }
    return tabulate("erasure_links", "", list(links), columns)
