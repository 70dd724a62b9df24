"""What `probe` shows: its table, its CSV, and its figure of concept by layer by training step."""

import math
import textwrap
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar, get_args

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from testbed.files.atomic import atomic_write
from testbed.probing.records import ProbeRow
from testbed.probing.settings import Baseline, Probe, Tap, probe_title
from testbed.report.drawing import COLOURS, GREY, canvas, floats, look, with_legend
from testbed.report.net_tables import role_title
from testbed.report.table import Columns, Exported, Table, number, plus_minus, tabulate

CSV_FILE = "probes.csv"
FIGURE_FILES = ("probes.png", "probes.svg")

_TAPS: tuple[Tap, ...] = get_args(Tap)
_PANELS_IN_A_ROW = 3
_DASHES_OF_TRAININGS = ("-", "--", "-.", ":")

Key = TypeVar("Key", bound=Hashable)
Rows = Sequence[ProbeRow]


def _grouped(rows: Iterable[ProbeRow], key: Callable[[ProbeRow], Key]) -> dict[Key, list[ProbeRow]]:
    groups: dict[Key, list[ProbeRow]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _concept_name(row: ProbeRow) -> str:
    """Marks the question of sides, because a concept's bare name reads as its presence."""
    return f"{row.concept}: which side" if row.question == "sides" else row.concept


def _probe_name(row: ProbeRow) -> str:
    return {probe: probe_title(probe) for probe in get_args(Probe)}.get(row.probe, row.probe)


def _training(row: ProbeRow) -> str:
    """Returns the folder of the row's snapshot, which stands for the training that it is from."""
    return str(Path(row.net).parent)


def _are_snapshots(rows: Rows) -> bool:
    return all(row.step is not None for row in rows)


def sweep_tables(rows: Rows) -> list[Table]:
    """Returns the concepts' table and the targets', as far as there are rows for them."""
    titles = {False: "Accuracy on unseen games ({}; chance is 0.5)", True: "r² on unseen games ({}; chance is 0)"}
    tabulated = _table_by_net if len({row.net for row in rows}) > 1 else _table_of_one_net
    return [
        tabulated(group, titles[is_numeric]) for is_numeric, group in _grouped(rows, lambda row: row.is_numeric).items()
    ]


def _table_of_one_net(rows: Rows, title: str) -> Table:
    def of_baseline(baseline: Baseline) -> Callable[[ProbeRow], str]:
        return lambda row: number(row.baselines[baseline], ".3f")

    is_numeric = rows[0].is_numeric
    words: Columns[ProbeRow] = {
        "Target" if is_numeric else "Concept": _concept_name,
        **({"Layer": lambda row: row.tap} if len({row.tap for row in rows}) > 1 else {}),
        "Probe": _probe_name,
    }
    numbers: Columns[ProbeRow] = {
        "Positions": lambda row: f"{row.positions:,}",
        "r²" if is_numeric else "Accuracy": lambda row: plus_minus(row.score, row.sd, ".3f"),
        **{role_title(baseline): of_baseline(baseline) for baseline in rows[0].baselines},
    }
    return tabulate("probes", title.format("mean ± sd over five folds"), rows, {**words, **numbers}, labels=len(words))


def _table_by_net(rows: Rows, title: str) -> Table:
    """Returns a line for each concept, layer and probe, with a column for each net."""

    def of_net(index: int) -> Callable[[Rows], str]:
        return lambda line: number(line[index].score, ".3f")

    def highest(baseline: Baseline) -> Callable[[Rows], str]:
        def worded(line: Rows) -> str:
            scores = [score for row in line if (score := row.baselines[baseline]) is not None]
            return number(max(scores, default=None), ".3f")

        return worded

    lines: list[Rows] = list(_grouped(rows, lambda row: (row.concept, row.tap, row.probe)).values())
    by_step = _are_snapshots(rows) and len(_grouped(rows, _training)) == 1
    columns: Columns[Rows] = {
        "Target" if rows[0].is_numeric else "Concept": lambda line: _concept_name(line[0]),
        "Layer": lambda line: line[0].tap,
        "Probe": lambda line: _probe_name(line[0]),
        **{f"{row.step:,}" if by_step else f"[{row.net}]": of_net(index) for index, row in enumerate(lines[0])},
        **{role_title(baseline): highest(baseline) for baseline in rows[0].baselines},
    }
    note = "Shuffled labels: the highest among the nets." if "shuffled" in rows[0].baselines else ""
    title = title.format(f"mean over five folds, by {'training step' if by_step else 'net'}")
    return tabulate("probes", title, lines, columns, note=note, labels=3)


def _exported(row: ProbeRow) -> Exported:
    return row.model_dump(exclude={"folds", "baselines"}) | {str(name): score for name, score in row.baselines.items()}


def _as_text(words: str) -> str:
    """Matplotlib would take what stands between two dollar signs for a formula."""
    return words.replace("$", r"\$")


def _draw_scores(panel: Axes, rows: Rows, places: Sequence[float], label: str, colour: int, dashes: str) -> None:
    scores, sds = floats([row.score for row in rows]), floats([row.sd for row in rows])
    # Layer A is a linear map of the transformer, and often scores the same. The larger marker then still shows.
    style = look(colour, markersize=3.5 if colour else 6.5, capsize=0, linewidth=1.2, linestyle=dashes)
    panel.errorbar(places, scores, sds, label=_as_text(label), **style)
    if "shuffled" in rows[0].baselines:
        shuffled = floats([row.baselines["shuffled"] for row in rows])
        panel.plot(places, shuffled, "x", color=COLOURS[GREY], markersize=3.5, label=role_title("shuffled"))


def _draw_by_step(panel: Axes, rows: Rows) -> None:
    trainings = _grouped(rows, _training)
    for index, (training, of_training) in enumerate(trainings.items()):
        dashes = _DASHES_OF_TRAININGS[index % len(_DASHES_OF_TRAININGS)]
        for tap, line in _grouped(sorted(of_training, key=lambda row: row.step or 0), lambda row: row.tap).items():
            label = tap if len(trainings) == 1 else f"{tap} in {training}"
            _draw_scores(panel, line, [row.step or 0 for row in line], label, _TAPS.index(tap), dashes)
    panel.set(xscale="log", xlabel="Training step")


def _draw_by_net(panel: Axes, rows: Rows) -> None:
    lines = _grouped(rows, lambda row: row.tap)
    nets = list(_grouped(rows, lambda row: row.net))
    for index, (tap, line) in enumerate(lines.items()):
        shift = 0.4 * ((index + 0.5) / len(lines) - 0.5)
        _draw_scores(panel, line, [place + shift for place in range(len(nets))], tap, _TAPS.index(tap), "")
    short = [Path(net).name for net in nets]
    names = short if len(set(short)) == len(nets) else nets
    panel.set_xticks(range(len(nets)), list(map(_as_text, names)), rotation=30, ha="right", fontsize=8)
    panel.set_xlim(-0.5, len(nets) - 0.5)


def _draw_by_layer(panel: Axes, rows: Rows) -> None:
    _draw_scores(panel, rows, range(len(rows)), f"Net: {rows[0].net}", 0, "-")
    panel.set_xticks(range(len(rows)), [row.tap for row in rows], fontsize=8)


def _draw_panel(panel: Axes, rows: Rows) -> None:
    """Draws one probe of one concept."""
    first = rows[0]
    panel.set_ylabel("r²" if first.is_numeric else "Accuracy")
    if first.score is None:
        panel.text(0.5, 0.5, "Too few positions", ha="center", transform=panel.transAxes)
        panel.set(xticks=[], yticks=[])
        return
    if len({row.net for row in rows}) == 1:
        _draw_by_layer(panel, rows)
    elif _are_snapshots(rows):
        _draw_by_step(panel, rows)
    else:
        _draw_by_net(panel, rows)
    dashes: dict[Baseline, str] = {"piece_count": ":", "board": "--"}
    for baseline, style in dashes.items():
        if (score := first.baselines.get(baseline)) is not None:
            panel.axhline(score, color="black", linewidth=0.9, linestyle=style, label=role_title(baseline))
    # The same range in every panel, unless a score lies below it.
    lowest, _ = panel.get_ylim()
    panel.set_ylim(min(lowest, -0.05 if first.is_numeric else 0.45), 1.02)


def sweep_figure(rows: Rows) -> Figure:
    """Returns a panel for each concept and probe, with a line for each layer. Bars are the sd over the folds."""
    groups = _grouped(rows, lambda row: (row.concept, row.probe))
    columns = min(len(groups), _PANELS_IN_A_ROW)
    panel_rows = math.ceil(len(groups) / columns)
    figure, panels = canvas(1 + 2.6 * panel_rows, panel_rows, columns)
    figure.set_figwidth(1.5 + 3.75 * min(columns, 2))
    for panel, group in zip(panels, groups.values(), strict=False):
        _draw_panel(panel, group)
        title = textwrap.fill(f"{_concept_name(group[0])} ({_probe_name(group[0])})", 36, max_lines=3)
        panel.set_title(_as_text(title), fontsize=10)
    for spare in panels[len(groups) :]:
        spare.remove()
    return with_legend(figure) if any(row.score is not None for row in rows) else figure


def write_sweep(rows: Rows, folder: Path) -> None:
    """Writes the numbers and the figure. The same rows give the same bytes."""
    with atomic_write(folder / CSV_FILE, keep_earlier=True) as file:
        file.write(tabulate("probes", "", rows, {}, _exported).csv().encode(errors="replace"))
    figure = sweep_figure(rows)
    for name in FIGURE_FILES:
        form = Path(name).suffix.removeprefix(".")
        with atomic_write(folder / name, keep_earlier=True) as file, matplotlib.rc_context({"svg.hashsalt": "testbed"}):
            figure.savefig(file, format=form, dpi=130, metadata={"Date": None} if form == "svg" else None)
