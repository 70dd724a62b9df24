"""Places a run's concepts among those of our study, by the data that they take and the Elo that they lose."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.experiment.findings import Contrast
from testbed.experiment.records import PublishedStudy
from testbed.experiment.results import Results
from testbed.report.drawing import COLOURS, GREY, bars, canvas, look, with_legend
from testbed.report.parts import Plot

# More concepts than this are a study of their own, and would hide ours.
MOST_PLACED = 6
NAMED_FROM = 16  # Elo; below this the names would overprint


def among_our_doses(results: Results) -> list[Plot]:
    """Returns nothing for another method than the study's, or if it is not known how much data the run's nets lost."""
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
    return [Plot("among_our_doses", title, partial(_draw, own, study), note)]


def _draw(contrasts: Sequence[Contrast], study: PublishedStudy) -> Figure:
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
