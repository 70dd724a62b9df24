"""Places a run's concepts among those of our study: by their dose, and by what the probes lose."""

from collections.abc import Mapping
from functools import partial
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from testbed.concepts.catalogue import PAPER_CONCEPTS
from testbed.experiment import summaries
from testbed.experiment.arms import main_arms
from testbed.experiment.link import MEAN_PROBE
from testbed.experiment.records import PublishedStudy
from testbed.experiment.results import Results
from testbed.report.drawing import COLOURS, GREY, canvas, drop_bars, look, with_legend
from testbed.report.parts import Plot

# More concepts than this are a study of their own, and would hide ours.
MOST_PLACED = 6

Places = Mapping[str, float]  # on the level axis, by concept


def among_our_doses(results: Results) -> list[Plot]:
    """Returns nothing for another method than the study's, or if it is not known how much data the run's nets lost."""
    study = results.published_study
    own = {
        concept: fmean(shares)
        for concept, row in main_arms(results.rows).items()
        if row.drop is not None
        and (shares := [net.removed_share for net in results.training or () if net.net == row.name])
    }
    if not (study and study.removed_shares and _can_be_placed(own)):
        return []
    title = "The data removed against the Elo drop: this run among our study"
    draw = partial(_draw_doses, results, own, study)
    return [Plot("among_our_doses", title, draw, _note(results, study))]


def among_our_study(results: Results) -> list[Plot]:
    """Returns nothing for another method than the study's, or if no concept of the run has both a probe and a drop."""
    study = results.published_study
    theirs = study.probe_losses.get(results.provenance.settings.probing.labels) if study else None
    own = {
        concept: loss.against_regular
        for concept, row in main_arms(results.rows).items()
        if row.drop is not None and (loss := summaries.probe_loss(results, concept, MEAN_PROBE))
    }
    if not (study and theirs and _can_be_placed(own)):
        return []
    title = "What the probes lose against the Elo drop: this run among our study"
    return [Plot("among_our_study", title, partial(_draw_probes, results, own, study, theirs), _note(results, study))]


def _can_be_placed(own: Places) -> bool:
    return 0 < len(own) <= MOST_PLACED


def _note(results: Results, study: PublishedStudy) -> str:
    note = (
        f"Our study retrained {len(study.drops)} concepts with {study.seeds} seeds, and played at {study.limit}. The "
        "paper's six are named. Bars are 95% intervals."
    )
    if not results.has_its_recipe:
        note += " This run's nets have another recipe or other data, so the comparison is rough."
    else:
        note += " This run's nets have the same recipe. With the study's seeds they would be no independent check."
    return note


def _draw_doses(results: Results, own: Places, study: PublishedStudy) -> Figure:
    figure, (panel,) = canvas(4)
    _draw_ours(panel, study, study.removed_shares)
    if study.control_drop is not None:
        panel.axhline(study.control_drop, color="black", linewidth=1, ls="--", label="Its random controls")
    _draw_run(panel, results, own)
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.set(xlabel="Training data removed", xlim=(0, None))
    return with_legend(figure)


def _draw_probes(results: Results, own: Places, study: PublishedStudy, theirs: Places) -> Figure:
    figure, (panel,) = canvas(4)
    _draw_ours(panel, study, theirs)
    _draw_run(panel, results, own)
    panel.margins(x=0.15)
    panel.set(xlabel="Accuracy lost in the restricted net, as a mean over the probes")
    return with_legend(figure)


def _draw_ours(panel: Axes, study: PublishedStudy, places: Places) -> None:
    style = look(0, color=COLOURS[GREY], elinewidth=0.4, capsize=0)
    for concept, place in places.items():
        drop, low, high = study.drops[concept]
        panel.errorbar(place, drop, [[drop - low], [high - drop]], ls="", label="Our study", **style)
        if concept in PAPER_CONCEPTS:
            panel.annotate(concept, (place, drop), (5, 3), textcoords="offset points", fontsize=8, color="#555555")
    panel.axhline(0, color="black", linewidth=0.8)
    panel.set(ylabel="Elo drop")


def _draw_run(panel: Axes, results: Results, places: Places) -> None:
    rows = main_arms(results.rows)
    for index, (concept, place) in enumerate(places.items(), 1):
        style = look(index, markersize=7)
        panel.errorbar([place], *drop_bars([rows[concept]]), ls="", label=f"This run: {concept}", **style)
