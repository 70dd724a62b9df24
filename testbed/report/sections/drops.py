"""The Elo drops against the baseline, as the paper gives them and among our study's, and the noise between seeds."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.experiment import paper, side_figures
from testbed.experiment.arms import main_arms
from testbed.experiment.findings import Contrast
from testbed.experiment.records import PublishedStudy
from testbed.experiment.results import Results
from testbed.experiment.rows import ArmRow
from testbed.matches.ratings import Performance
from testbed.report.drawing import COLOURS, GREY, bars, canvas, drop_bars, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.ratings import GAME_COLUMNS, Line, lines_of
from testbed.report.table import Columns, Exported, Table, plus_minus, tabulate

# More concepts than this are a study of their own, and would hide ours.
MOST_PLACED = 6
NAMED_FROM = 16  # Elo; below this the names would overprint

_DROP_COLUMNS: Columns[Line] = {"Net": lambda line: line.name, "Limit": lambda line: line.limit, **GAME_COLUMNS}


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


def _exported(games: Performance, *ratings: str) -> Exported:
    return {name: getattr(games, name) for name in ("games", "wins", "draws", "losses", "score", "draw_rate", *ratings)}


def _exporter(rows: Sequence[ArmRow], extra: Callable[[Line], Exported]) -> Callable[[Line], Exported]:
    concepts = {row.name: row.concept for row in rows}
    return lambda line: {
        **{"net": line.name, "concept": concepts[line.name], "limit": line.limit},
        **_exported(line.games, "drop", "drop_low", "drop_high"),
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
        seed = seeds[line.name]
        return {"seed": seed + 1, "against_seed": seed, **_exported(line.games, "elo", "elo_low", "elo_high")}

    return tabulate(
        "noise_floor",
        "Regular against regular of another seed",
        [Line(name, "all", row) for name, row in zip(seeds, results.noise_floor, strict=False)],
        {"Seeds": lambda line: line.name, **GAME_COLUMNS},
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


def among_our_doses(results: Results) -> list[Plot]:
    """Places the run's concepts among those of our study, by the data that they take and the Elo that they lose.

    Returns nothing for another method than the study's, or if it is not known how much data the run's nets lost.
    """
    study, own = results.published_study, [each for each in results.contrasts if each.drop and each.removed_share]
    if not (study and study.removed_shares and 0 < len(own) <= MOST_PLACED):
        return []
    note = (
        f"Our study retrained {len(study.drops) - len(study.shams)} concepts with {study.seeds} seeds, and played at "
        f"{study.limit}. The largest drops are named. Bars are 95% intervals."
    )
    if study.shams:
        note += " A sham is a pattern without chess meaning, so its drop shows that a drop is not a concept's value."
    if not results.has_its_recipe:
        note += " This run's nets have another recipe or other data, so the comparison is rough."
    title = "The data removed against the Elo drop: this run among our study"
    return [Plot("among_our_doses", title, partial(_draw_among_ours, own, study), note)]


def _draw_among_ours(contrasts: Sequence[Contrast], study: PublishedStudy) -> Figure:
    figure, (panel,) = canvas(4)
    of_concepts = look(0, color=COLOURS[GREY], elinewidth=0.4, capsize=0, label="Our study")
    of_shams = of_concepts | {"color": "black", "marker": "X", "markersize": 7, "label": "Its shams"}
    for concept, share in study.removed_shares.items():
        drop, low, high = study.drops[concept]
        style = of_shams if concept in study.shams else of_concepts
        panel.errorbar(share, drop, [[drop - low], [high - drop]], ls="", **style)
        if drop > NAMED_FROM:
            panel.annotate(concept, (share, drop), (5, 3), textcoords="offset points", fontsize=8, color="#555555")
    if study.control_drop is not None:
        panel.axhline(study.control_drop, color="black", linewidth=1, ls="--", label="Its random controls")
    for index, each in enumerate(contrasts, 1):
        assert each.drop and each.removed_share
        style = look(index, markersize=7, label=f"This run: {each.concept}")
        panel.errorbar([each.removed_share], *bars([each.drop]), ls="", **style)
    panel.axhline(0, color="black", linewidth=0.8)
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.set(xlabel="Training data removed", ylabel="Elo drop", xlim=(0, None))
    return with_legend(figure, 2)
