"""What the concepts are worth: the Elo drops, their controls, and the noise between seeds."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.experiment import paper, summaries
from testbed.experiment.arms import main_arms
from testbed.experiment.importance import ArmRow, Contrast
from testbed.experiment.results import Results
from testbed.report.drawing import BLACK, canvas, drop_bars, look, with_legend
from testbed.report.our_study import among_our_doses
from testbed.report.parts import Part, Plot, Section
from testbed.report.ratings import COUNT_COLUMNS, ELO_COLUMNS, Line, exported_counts, lines_of
from testbed.report.table import Columns, Exported, Table, interval, number, p_value, plus_minus, tabulate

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
        Plot("elo_drop", "Elo drop by concept", partial(_draw_drops, results)),
        drops_table(results),
        _noise_paragraph(results),
        *among_our_doses(results),
        contrasts_table(results),
        noise_floor_table(results),
        *doses,
        targeted_table(results),
    ]


SECTION = Section(
    "The Elo drop over whole games",
    _parts,
    tables=("table4_elo_drop", "controls", "noise_floor", "targeted_openings"),
    figures=("elo_drop", "among_our_doses", "dose_response"),
)


def _noise_paragraph(results: Results) -> str:
    """Returns what the intervals cover of the luck of training.

    Other methods say what theirs cover among their caveats.
    """
    if not results.method.has_baseline_for_each_seed:
        return ""
    if not results.noise.elo and len(results.provenance.seeds) == 1:
        return (
            "These intervals cover the luck of the games, but not of training. Another seed alone can move Elo as much "
            "as a concept does. Several seeds measure that too."
        )
    if not results.noise.elo:
        source = "Only this concept's own seeds show the second, so the intervals are wide."
    elif results.published_noise and results.noise.elo == results.published_noise.elo:
        source = "The second was measured in our study, which had the same recipe."
    else:
        source = "The second is measured on all of this run's concepts together."
    return f"These intervals cover the luck of the games and of training. {source}"


def papers_drop(results: Results, row: ArmRow) -> paper.Drop | None:
    return paper.DROPS.get(row.concept) if summaries.is_comparable(results, row) else None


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
        "This is the paper's Table 4. The paper retrained nets of width 1024 and played 9,000 games each at depths "
        "14 to 16. Its drops are on Ordo's scale, which is 0.9% larger than the logistic one.",
        labels=2,
    )


def contrasts_table(results: Results) -> Table:
    columns: Columns[Contrast] = {
        "Concept": lambda contrast: contrast.concept,
        "Extra drop": lambda contrast: number(contrast.extra_drop),
        "95% interval": lambda contrast: interval(contrast.low, contrast.high),
        "p": lambda contrast: p_value(contrast.p),
    }
    note = "The drop without the concept minus the drop of its control."
    if results.provenance.settings.seeds == 1 and not results.noise.elo:
        note += " With one seed the interval covers the games alone."
    if len(results.contrasts) > 1:
        columns = {**columns, "p (Holm)": lambda contrast: p_value(contrast.p_holm)}
        note += " Holm's correction allows for testing several concepts."
    return tabulate(
        "controls",
        "Each concept against its control, over whole games",
        results.contrasts,
        columns,
        Contrast.plain,
        note,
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


def _draw_drops(results: Results) -> Figure:
    concepts = main_arms(results.rows)
    figure, (panel,) = canvas(1.5 + 0.5 * len(concepts))
    place = {name: index for index, name in enumerate(concepts)}
    controls = [row for row in results.rows if row.is_control]
    for index, (label, rows) in enumerate((("This run", list(concepts.values())), ("Random control", controls))):
        if rows:
            drops, bars = drop_bars(rows)
            heights = [place[row.concept] + 0.2 * index - 0.2 for row in rows]
            panel.errorbar(drops, heights, xerr=bars, ls="", label=label, **look(index))
    if theirs := {name: found for name, row in concepts.items() if (found := papers_drop(results, row))}:
        heights, errors = [place[name] + 0.2 for name in theirs], [found.error for found in theirs.values()]
        panel.errorbar(
            [found.drop for found in theirs.values()], heights, xerr=errors, ls="", label="The paper", **look(BLACK)
        )
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set_yticks(range(len(concepts)), list(concepts))
    panel.set(xlabel="Elo drop, with its 95% interval", ylabel="Concept", ylim=(len(concepts) - 0.5, -0.5))
    return with_legend(figure)


def _draw_doses(results: Results) -> Figure:
    figure, (panel,) = canvas(3.6)
    for index, concept in enumerate(main_arms(results.rows)):
        rows = [row for row in results.rows if row.concept == concept and not row.is_control]
        panel.errorbar([row.share for row in rows], *drop_bars(rows), label=concept, **look(index))
    panel.axhline(0, color="black", linewidth=0.8)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set(xlabel="Share of the concept removed", ylabel="Elo drop, with its 95% interval", xlim=(0, 1.05))
    return with_legend(figure)
