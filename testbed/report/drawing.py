"""What the figures share. Colours are Okabe and Ito's, and a marker repeats each one."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from testbed.matches.ratings import Performance
from testbed.stats.estimate import Estimate

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#888888")
BLACK, GREY = 6, 7
MARKERS = "os^DvPX"
WIDTH = 6.5  # inches; that of a page's text, which can still be read on a phone


def look(index: int, **changes: object) -> dict[str, Any]:
    """Returns Matplotlib's arguments for the index-th series of a figure."""
    colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5, "capsize": 2, **changes}


def floats(values: Sequence[float | None]) -> NDArray[np.float64]:
    """Returns the values with NaN for None, which leaves a gap in the figure."""
    return np.array([math.nan if value is None else value for value in values])


def canvas(
    height: float, rows: int = 1, columns: int = 1, *, sharex: bool = False, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def with_legend(figure: Figure, columns: int = 4) -> Figure:
    """Adds one legend for all panels, below them."""
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def drop_bars(rows: Sequence[Performance]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns the rows' drops, and how far their intervals reach down and up."""
    drops = floats([row.drop for row in rows])
    lows, highs = floats([row.drop_low for row in rows]), floats([row.drop_high for row in rows])
    return drops, np.array([drops - lows, highs - drops])


def bars(figures: Sequence[Estimate]) -> tuple[list[float], list[list[float]]]:
    """Returns the values, and how far their intervals reach down and up."""
    margins = [[each.value - each.low for each in figures], [each.high - each.value for each in figures]]
    return [each.value for each in figures], margins
