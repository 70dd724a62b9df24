"""What an experiment's nets give its concepts, and how far they stray from their baseline."""

from collections.abc import Mapping

from testbed.engine.nets import OFFICIAL
from testbed.experiment import side_figures
from testbed.experiment.arms import controls_of
from testbed.experiment.results import Results
from testbed.report.parts import Part, Section
from testbed.report.table import Columns, Exported, interval, number, tabulate
from testbed.worth.records import NetWorth, Unit, Worth

NO_OWNER = "A concept has a worth in pawns only if one side owns it, as in one_side(own.knights & file_a)."


def amount(worth: float, unit: Unit) -> str:
    return f"{number(worth, '.2f')} pawns" if unit == "pawns" else f"a discount of {number(worth, '.0%')} on a lead"


def pawns_of(units: Mapping[str, float]) -> list[str]:
    sentence = "For {}, a score of {:.3g} is taken for a pawn, so that it values material as the official net does."
    return [sentence.format(*each) for each in units.items() if each[0] != OFFICIAL]


def with_ends(row: Worth) -> str:
    return f"{number(row.worth, '+.2f')} ({interval(row.worth_low, row.worth_high, '+.2f')})"


def too_small(row: Worth) -> str:
    ends = interval(row.worth_low, row.worth_high, ".2f" if row.unit == "pawns" else ".0%")
    answer = (
        f"The net gives {row.concept} {amount(row.worth or 0, row.unit)} ({ends}). "
        "That is not measurably enough to take away, so no games were played for it."
    )
    if row.changes_sign:
        phases = (f"{amount(own.value, row.unit)} in the {phase}" for phase, own in row.by_phase.items() if own)
        answer += f" That mean hides a change of sign: {', '.join(phases)}."
    return answer if row.unit == "pawns" else f"{answer} {NO_OWNER}"


def worth_lines(results: Results, concept: str, arm: str) -> dict[str, str]:
    """Returns the verdict's lines that say why a net has lost what it has."""
    nets, name = side_figures.worths(results, concept), f"the {results.baseline} net"
    if not (own := nets.get(arm)) or not (baseline := nets.get(results.baseline)):
        return {}
    gives, gave = (amount(row.worth or 0, row.unit) for row in (own, baseline))
    value = f"The net gives {concept} {gives}, and {name} gives it {gave}."
    if baseline.is_negligible and baseline.unit == "pawns":
        value = f"Even {name} gives {concept} no clear worth ({gave}), so a cost here is not the concept's value."
    if results.method.takes_a_net:  # its gap is the edit itself
        return {"Value": value}
    errors = f"With {concept} on the board, its values typically differ from {name}'s by {own.gap_with:.2f} pawns"
    if control := nets.get(controls_of(results.arms).get(arm, "")):
        errors += f", against {control.gap_with:.2f} after {results.method.control}"
    return {"Value": value, "Errors": f"{errors}. Elsewhere, they differ by {own.gap_without:.2f}."}


def _parts(results: Results) -> list[Part]:
    rows = [row for concept in results.concepts for row in side_figures.worths(results, concept.name).values()]
    columns: Columns[NetWorth] = {
        "Concept": lambda row: row.concept + ("" if row.unit == "pawns" else " (share of a lead)"),
        "Net": lambda row: row.net,
        "Worth in pawns (95%)": with_ends,
        "Gap with it": lambda row: number(row.gap_with, ".2f"),
        "Gap without": lambda row: number(row.gap_without, ".2f"),
    }
    note = (
        "The worth is what a net adds for the concept when it chooses between moves; its interval covers the choice of "
        f"positions, and any seeds. A gap is how far the net typically strays from {results.baseline}, in pawns. "
        "A net that keeps the worth but has a large gap loses its Elo by being erratic."
    )

    def export(row: NetWorth) -> Exported:
        return row.model_dump(exclude={"by_phase", "seed"})

    return [tabulate("worths", "What each net gives the concept", rows, columns, export, note, labels=2)]


SECTION = Section("The concept's worth", _parts, tables=("worths",))
