"""The page that ranks all concepts by how differently two players treat them."""

from collections.abc import Sequence

from testbed.experiment.explained_folder import StoredExplanation, StoredRanking
from testbed.explaining.ranking import RankedConcept
from testbed.report.page import Page
from testbed.report.parts import Explained, Verdict
from testbed.report.sections import EXPLAINING_SECTIONS
from testbed.report.table import Columns, Exported, Table, exported, number, tabulate, with_interval
from testbed.report.verdict import where_the_points_went

MOST_PRINTED = 10


def ranking_table(rows: Sequence[RankedConcept], baseline: str) -> Table:
    columns: Columns[RankedConcept] = {
        "Player": lambda row: row.name,
        "Concept": lambda row: row.concept,
        "Has it first": lambda row: number(row.challenger_first, ".1%"),
        f"{baseline} has it first": lambda row: number(row.baseline_first, ".1%"),
        "Preference (95%)": lambda row: with_interval(row.preference, "+.1%"),
        "Stands out": lambda row: "yes" if row.stands_out else "",
    }

    def export(row: RankedConcept) -> Exported:
        shares = {"challenger_first": row.challenger_first, "baseline_first": row.baseline_first}
        tested = {"p": row.preference.p, "stands_out": row.stands_out}
        return {"net": row.name, "concept": row.concept, **shares, **exported("preference", row.preference), **tested}

    note = (
        "A stronger player gets more of every good thing. So the preference is the difference between the two shares, "
        "less the part that goes with the score. It stands out if it is still significant after Holm's correction."
    )
    return tabulate("ranking", "Who gets each concept first", rows, columns, export, note, labels=2)


def ranking_verdict(ranking: StoredRanking, explained: Sequence[StoredExplanation]) -> Verdict:
    first = ranking.rows[0]
    concepts = len({row.concept for row in ranking.rows})
    basis = f"Based on {ranking.games:,} games and {concepts} concepts. This speaks of these very players."
    if not first.stands_out:
        return Verdict(
            f"No ranked player is shown to treat any concept differently from {ranking.baseline}.", {}, [basis]
        )
    lines = {
        "Style": f"It gets {first.concept} first in {first.challenger_first:.0%} of the games, "
        f"and {ranking.baseline} in {first.baseline_first:.0%}."
    }
    for row in (row for each in explained for row in each.rows):
        if (row.name, row.concept) == (first.name, first.concept):
            lines["Where"] = where_the_points_went(row)
    return Verdict(f"{first.name} differs from {ranking.baseline} most clearly in {first.concept}.", lines, [basis])


def ranking_page(ranking: StoredRanking, explained: Sequence[StoredExplanation]) -> Page:
    details = Explained(explained, ranking.baseline)
    sections = EXPLAINING_SECTIONS if explained else ()
    return Page(
        "Which concepts do the players treat differently?",
        f"games against {ranking.baseline}",
        ranking_verdict(ranking, explained),
        list(ranking.warnings),
        [
            ("All concepts", [ranking_table(ranking.rows, ranking.baseline)]),
            *((section.heading, section.explaining_parts(details)) for section in sections),
        ],
        ["The concepts shown in detail were chosen on the same games, so their figures may be a little high."],
    )
