"""The Elo drops against the baseline, as the paper gives them, and the noise between seeds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.experiment import paper, side_figures
from testbed.experiment.arms import main_arms
from testbed.experiment.results import Results
from testbed.experiment.rows import ArmRow
from testbed.report.drawing import canvas, drop_bars, look, with_legend
from testbed.report.our_study import among_our_doses
from testbed.report.parts import Part, Plot, Section
from testbed.report.ratings import COUNT_COLUMNS, ELO_COLUMNS, Line, exported_counts, lines_of
from testbed.report.table import Columns, Exported, Table, plus_minus, tabulate

Row = TypeVar("Row", bound=ArmRow)

_DROP_COLUMNS: Columns[Line] = {
    "Net": lambda line: line.name,
    "Limit": lambda line: line.limit,
    **COUNT_COLUMNS,
    **ELO_COLUMNS,
}


def _parts(results: Results) -> list[Part]:
    has_doses = len({arm.share for arm in results.arms}) > 1
    doses = [Plot("dose_response", "The drop by the share removed", partial(_draw_doses, results))] if has_doses else []
    return [
        drops_table(results),
        *among_our_doses(results),
        noise_floor_table(results),
        *doses,
        targeted_table(results),
    ]


SECTION = Section(
    "The drop against the baseline",
    _parts,
    tables=("table4_elo_drop", "noise_floor", "targeted_openings"),
    figures=("among_our_doses", "dose_response"),
)


def papers_drop(results: Results, row: ArmRow) -> paper.Drop | None:
    return paper.DROPS.get(row.concept) if side_figures.is_comparable(results, row) else None


def _exporter(rows: Sequence[Row], extra: Callable[[Line], Exported]) -> Callable[[Line], Exported]:
    concepts = {row.name: row.concept for row in rows}
    return lambda line: {
        **{"net": line.name, "concept": concepts[line.name], "limit": line.limit},
        **exported_counts(line.games),
        **{"drop": line.games.drop, "drop_low": line.games.drop_low, "drop_high": line.games.drop_high},
        **extra(line),
    }


def drops_table(results: Results) -> Table:
    by_name = {row.name: papers_drop(results, row) for row in results.rows}

    def papers(line: Line) -> paper.Drop | None:
        return by_name[line.name] if line.is_pooled else None

    def export_papers(line: Line) -> Exported:
        percent, drop, error = papers(line) or (None, None, None)
        return {"paper_score": percent and round(percent / 100, 4), "paper_drop": drop, "paper_error": error}

    beside: Columns[Line] = {"Paper's drop": lambda line: plus_minus(p.drop, p.error) if (p := papers(line)) else ""}
    return tabulate(
        "table4_elo_drop",
        f"Elo drop against the {results.baseline} net ({results.provenance.settings.match.scale} scale)",
        [line for row in results.rows for line in lines_of(row)],
        {**_DROP_COLUMNS, **(beside if any(by_name.values()) else {})},
        _exporter(results.rows, export_papers),
        "A positive drop is a weaker net. For its Table 4, the paper retrained nets of width 1024 and played 9,000 "
        "games each at depths 14 to 16. Its drops are on Ordo's scale, which is 0.9% larger than the logistic one.",
        labels=2,
    )


def noise_floor_table(results: Results) -> Table:
    seeds = {f"{seed + 1} against {seed}": seed for seed in results.provenance.seeds}

    def export(line: Line) -> Exported:
        seed, games = seeds[line.name], line.games
        ratings = {"elo": games.elo, "elo_low": games.elo_low, "elo_high": games.elo_high}
        return {"seed": seed + 1, "against_seed": seed, **exported_counts(games), **ratings}

    return tabulate(
        "noise_floor",
        "Regular against regular of another seed",
        [Line(name, "all", row) for name, row in zip(seeds, results.noise_floor, strict=False)],
        {"Seeds": lambda line: line.name, **COUNT_COLUMNS, **ELO_COLUMNS},
        export,
        "Nothing was removed from either net. These intervals cover the games alone.",
    )


def targeted_table(results: Results) -> Table:
    by_name = {row.name: row.games_saved for row in results.targeted}

    def saved(line: Line) -> float | None:
        return by_name[line.name] if line.is_pooled else None

    return tabulate(
        "targeted_openings",
        "From openings that lead to the concept (not comparable with the ordinary drops)",
        [line for row in results.targeted for line in lines_of(row)],
        {**_DROP_COLUMNS, "Worth in ordinary games": lambda line: f"{saved(line):.3g}×" if saved(line) else ""},
        _exporter(results.targeted, lambda line: {"games_saved": saved(line)}),
        "The last column says how many ordinary games give the evidence of one of these. It is a ratio of two noisy "
        "estimates, and is left out unless both show a drop.",
        labels=2,
    )


def _draw_doses(results: Results) -> Figure:
    figure, (panel,) = canvas(3.6)
    for index, concept in enumerate(main_arms(results.rows)):
        rows = [row for row in results.rows if row.concept == concept and not row.is_control]
        panel.errorbar([row.share for row in rows], *drop_bars(rows), label=concept, **look(index))
    panel.axhline(0, color="black", linewidth=0.8)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set(xlabel="Share of the concept removed", ylabel="Elo drop, with its 95% interval", xlim=(0, 1.05))
    return with_legend(figure)
