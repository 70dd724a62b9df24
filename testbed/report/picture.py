"""The picture beside a verdict: the very figures on which its answer rests."""

from collections.abc import Mapping
from functools import partial

from matplotlib.figure import Figure

from testbed.experiment.results import Results
from testbed.report.drawing import GREY, canvas, look, with_legend
from testbed.report.parts import Plot

PICTURE = "verdict"
WIDTH = 6.0  # inches, so that it can be read on a phone

# A drop in Elo, and the ends of its interval.
Drop = tuple[float, float, float]


def verdict_picture(results: Results) -> Plot | None:
    """Returns nothing for a run without controls, which has no test to show."""
    around = {
        each.concept: (-excess.at_stake.value, -excess.at_stake.high, -excess.at_stake.low)
        for each in results.explained
        for excess in each.excesses
    }
    whole = {
        each.concept: (each.extra_drop, each.low, each.high)
        for each in results.contrasts
        if each.extra_drop is not None and each.low is not None and each.high is not None
    }
    if results.is_smoke or not (around or whole):
        return None
    method = results.method
    title = f"How much more Elo nets that {method.restriction} lose than nets that {method.control}"
    note = "Bars are 95% intervals. A bar that crosses zero could be luck."
    if len(results.concepts) > 1:
        note += " The verdict also allows for the number of concepts that were tested."
    return Plot(PICTURE, title, partial(_draw, around, whole), note)


def _draw(around: Mapping[str, Drop], whole: Mapping[str, Drop]) -> Figure:
    concepts = list({**around, **whole})
    figure, (panel,) = canvas(1.3 + 0.55 * len(concepts))
    figure.set_figwidth(WIDTH)
    series = (("In the moves around the concept", around, 1, -0.17), ("Over whole games", whole, GREY, 0.17))
    for label, drops, style, offset in series:
        for concept, (drop, low, high) in drops.items():
            height = concepts.index(concept) + offset
            panel.errorbar(drop, height, xerr=[[drop - low], [high - drop]], ls="", label=label, **look(style))
    panel.axvline(0, color="black", linewidth=0.8)
    panel.set_yticks(range(len(concepts)), concepts)
    panel.set(xlabel="Extra loss in Elo", ylim=(len(concepts) - 0.5, -0.5))
    return with_legend(figure)
