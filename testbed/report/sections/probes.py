"""What probes read in the nets, beside their baselines."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import numpy as np
from matplotlib.figure import Figure

from testbed.concepts.catalogue import ConceptText
from testbed.experiment import side_figures
from testbed.experiment.methods.erasure import METHOD as ERASURE
from testbed.experiment.records import NetRole, NetScore, Role
from testbed.experiment.results import Results
from testbed.probing.settings import Asked, Probe, probe_title
from testbed.report.drawing import COLOURS, GREY, bars, canvas, look, with_legend
from testbed.report.net_tables import erasure_table, role_title
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import Columns, Exported, Table, exported, number, tabulate, with_interval

# One probe of one concept, in each net and baseline.
_Line = dict[Role, NetScore]


def _picture(results: Results) -> list[Part]:
    messages = [f"{message.capitalize()}." for message in dict.fromkeys(s.message for s in results.probes) if message]
    note = (
        "A net holds the concept if probes read it better from the net than from the piece count. The raw board may "
        f"do better still, because the concept is defined on it. Open markers are baselines. {_asked(results)}"
    )
    plot = Plot("figure5_probes", "How often probes read the concept rightly", partial(_draw_accuracy, results), note)
    return [*messages, plot] if _scores(results) else [*messages]


def _tables(results: Results) -> list[Part]:
    return [loss_table(results), accuracy_table(results), erasure_table(ERASURE.records_in(results))]


PICTURE = Section("What probes read", _picture, figures=("figure5_probes",))
SECTION = Section("The probes in numbers", _tables, tables=("probe_loss", "probe_accuracy", "erasure"))


def _asked(results: Results) -> str:
    if results.provenance.settings.probing.labels == "sides":
        return "Probes are asked which side has the concept, if a side can own it. The paper asked whether it is there."
    return "Probes are asked whether the concept is on the board, as in the paper's Figure 5."


def _scores(results: Results) -> list[NetScore]:
    """Returns the scores of the concepts that could be probed."""
    return [score for score in results.probes if score.accuracy is not None]


def _question(results: Results, name: str) -> Asked:
    """Returns what the concept's probes were asked. Where its scores do not say, the run's settings do."""
    if recorded := next(score.question for score in results.probes if score.concept == name):
        return recorded
    definition = next(concept.definition for concept in results.concepts if concept.name == name)
    return results.provenance.settings.probing.question_about(ConceptText(name, definition).parsed())


def loss_table(results: Results) -> Table:
    of_regular, lost, beyond_control = "regular", "regular - restricted", "control - restricted"
    lines = list(dict.fromkeys((score.concept, score.probe) for score in _scores(results)))

    def worded(roles: str) -> Callable[[tuple[str, Probe]], str]:
        return lambda line: with_interval(side_figures.accuracy(results, *line, roles), ".3f")

    def export(line: tuple[str, Probe]) -> Exported:
        return {
            **{"concept": line[0], "probe": line[1], "question": _question(results, line[0])},
            **exported("regular", side_figures.accuracy(results, *line, of_regular)),
            **exported("against_regular", side_figures.accuracy(results, *line, lost)),
            **exported("against_control", side_figures.accuracy(results, *line, beyond_control)),
        }

    columns: Columns[tuple[str, Probe]] = {
        "Concept": lambda line: line[0],
        "Probe": lambda line: probe_title(line[1]),
        f"Accuracy in {results.baseline}": worded(of_regular),
        "Lost when restricted": worded(lost),
        **({"Beyond the control": worded(beyond_control)} if results.contrasts else {}),
    }
    note = f"{_asked(results)} The 95% intervals cover the folds and the seeds."
    return tabulate("probe_loss", "The accuracy that the restricted net loses", lines, columns, export, note, labels=2)


def _export(results: Results, line: _Line) -> Exported:
    first = line["regular"]
    record: dict[str, str | float | None] = {
        "concept": first.concept,
        "question": _question(results, first.concept),
        "probe": first.probe,
        "positions": first.positions,
    }
    for role in line:
        record |= exported(role, side_figures.accuracy(results, first.concept, first.probe, role))
    return record


def accuracy_table(results: Results) -> Table:
    lines: dict[tuple[str, Probe], _Line] = {}
    for score in _scores(results):
        lines.setdefault((score.concept, score.probe), {})[score.net] = score

    def accuracy(role: Role) -> Callable[[_Line], str]:
        return lambda line: number(line[role].accuracy, ".3f") if role in line else ""  # not all need have a control

    columns: Columns[_Line] = {
        "Concept": lambda line: line["regular"].concept,
        "Probe": lambda line: probe_title(line["regular"].probe),
        "Positions": lambda line: f"{line['regular'].positions:,}",
        **{role_title(score.net): accuracy(score.net) for score in results.probes},
    }
    note = "Each is a mean over the seeds and over five folds, which are split by game."
    title = "Probe accuracy on unseen games (chance is 0.5)"
    return tabulate("probe_accuracy", title, list(lines.values()), columns, partial(_export, results), note, labels=2)


def _draw_accuracy(results: Results) -> Figure:
    scores = _scores(results)
    concepts = list(dict.fromkeys(score.concept for score in scores))
    probes = list(dict.fromkeys(score.probe for score in scores))
    roles = list(dict.fromkeys(score.net for score in scores))
    figure, panels = canvas(1.9 + 0.6 * len(concepts), 1, len(probes), sharex=True, sharey=True)
    for panel, probe in zip(panels, probes, strict=True):
        for index, role in enumerate(roles):
            chosen = [score for score in scores if (score.probe, score.net) == (probe, role)]
            places = np.array([concepts.index(score.concept) for score in chosen])
            heights = places + 0.7 * ((index + 0.5) / len(roles) - 0.5)
            figures = [side_figures.accuracy(results, score.concept, probe, role) for score in chosen]
            accuracies, margins = bars(list(filter(None, figures)))
            is_net = role in get_args(NetRole)
            style = look(index) if is_net else look(index, color=COLOURS[GREY], markerfacecolor="white")
            panel.errorbar(accuracies, heights, xerr=margins, ls="", label=role_title(role), **style)
        panel.axvline(0.5, color="black", linewidth=0.8)
        panel.set_yticks(range(len(concepts)), concepts)
        panel.set(title=probe_title(probe), xlabel="Accuracy (95%)", ylim=(len(concepts) - 0.5, -0.5))
    return with_legend(figure)
