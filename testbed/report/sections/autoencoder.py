"""The paper's first experiment: probes of a board autoencoder as it learns."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from testbed.concepts.catalogue import AUTOENCODER_CONCEPTS
from testbed.experiment import paper, side_figures
from testbed.experiment.results import Results
from testbed.probing.records import AutoencoderEpoch, AutoencoderRun
from testbed.probing.settings import Probe, probe_title
from testbed.report.drawing import COLOURS, GREY, canvas, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import Columns, Exported, Table, number, tabulate

# The paper's finding is about the last stage of learning, which an autoencoder below this has not reached.
LEAST_ACCURACY = 0.995

_PROBES: tuple[Probe, Probe] = ("ridge", "mlp")
_SHORT_NAMES = dict(zip(AUTOENCODER_CONCEPTS, ("Has queen", "Queen on d1"), strict=True))


def _parts(results: Results) -> list[Part]:
    run = results.autoencoder
    if not run or not results.method.is_the_papers:
        return []
    if run.epochs:
        return [*verdicts(run), *figure_and_table(run)]
    return [f"The autoencoder's figure is not drawn: {run.message}."]


SECTION = Section("The autoencoder", _parts, tables=("autoencoder",), figures=("figure3_autoencoder",))


def figure_and_table(run: AutoencoderRun) -> list[Part]:
    return [
        Plot("figure3_autoencoder", "Probes of a board autoencoder, as in the paper's Figure 3", partial(_draw, run)),
        epoch_table(run),
    ]


def verdicts(run: AutoencoderRun) -> list[str]:
    """In the paper the linear probe peaks and falls, while the reconstruction and the neural probe do not."""
    first, last = run.epochs[0], run.epochs[-1]
    sentences = [
        f"After {last.epoch} epochs on {run.training_positions:,} positions the autoencoder has an accuracy of "
        f"{last.accuracy:.4f} on unseen games (the paper: {paper.AUTOENCODER_ACCURACY})."
    ]
    if last.accuracy < LEAST_ACCURACY:
        return [
            *sentences,
            f"That is below {LEAST_ACCURACY}, so this run cannot test the paper's finding. "
            "Most squares are empty, so even an output of all zeros has about 0.97.",
        ]
    for concept in AUTOENCODER_CONCEPTS:
        linear, neural = (side_figures.probe_course(run, concept, probe) for probe in _PROBES)
        holds = linear.falls and not neural.falls and last.loss < first.loss
        courses = "; ".join(
            f"{probe_title(probe)} peaks at {course.peak:.3f} in epoch {course.peak_epoch} "
            f"and ends at {course.last:.3f}"
            for probe, course in zip(_PROBES, (linear, neural), strict=True)
        )
        sentences.append(
            f"For {concept}, the paper's finding that only the linear probe of the code peaks and falls "
            f"{'holds' if holds else 'does not show'} in this run: {courses}."
        )
    return sentences


def _accuracies(epoch: AutoencoderEpoch) -> dict[str, float]:
    return {f"{score.concept} {score.layer} {score.probe}": score.accuracy for score in epoch.probes}


def epoch_table(run: AutoencoderRun) -> Table:
    def of_code(concept: str, probe: Probe) -> Callable[[AutoencoderEpoch], str]:
        return lambda epoch: number(_accuracies(epoch).get(f"{concept} code {probe}"), ".3f")

    def export(epoch: AutoencoderEpoch) -> Exported:
        return {**epoch.model_dump(exclude={"probes"}), "question": "presence", **_accuracies(epoch)}

    columns: Columns[AutoencoderEpoch] = {
        "Epoch": lambda epoch: str(epoch.epoch),
        "Loss": lambda epoch: number(epoch.loss, ".4f"),
        "Accuracy": lambda epoch: number(epoch.accuracy, ".4f"),
        **{
            f"{short}: {probe_title(probe)}": of_code(concept, probe)
            for concept, short in _SHORT_NAMES.items()
            for probe in _PROBES
        },
    }
    note = f"The paper reached a loss of {paper.AUTOENCODER_LOSS} and an accuracy of {paper.AUTOENCODER_ACCURACY}."
    return tabulate(
        "autoencoder", "The autoencoder by epoch, with the probes of its code", run.epochs, columns, export, note
    )


def _draw(run: AutoencoderRun) -> Figure:
    numbers = [epoch.epoch for epoch in run.epochs]
    concepts = list(dict.fromkeys(score.concept for score in run.epochs[0].probes))
    figure, (*panels, quality) = canvas(3.9, 1, len(concepts) + 1)
    for index, by_epoch in enumerate(zip(*(epoch.probes for epoch in run.epochs), strict=True)):
        first = by_epoch[0]
        panel = panels[concepts.index(first.concept)]
        panel.errorbar(
            numbers,
            [score.accuracy for score in by_epoch],
            [score.sd for score in by_epoch],
            ls="-" if first.layer == "code" else ":",
            label=f"{probe_title(first.probe)}, {first.layer}",
            elinewidth=0.6,
            **look(index % 4, markersize=3, capsize=0),
        )
        panel.set(xlabel="Epoch", ylabel="Probe accuracy ± sd")
        panel.set_title(_SHORT_NAMES[first.concept], fontsize=10)
    quality.plot(numbers, [epoch.loss for epoch in run.epochs], color="black", marker=".")
    quality.axhline(paper.AUTOENCODER_LOSS, color=COLOURS[GREY], ls="--", label="The paper's final loss")
    quality.set(xlabel="Epoch", ylabel="Cross-entropy on unseen games", ylim=(0, None))
    quality.set_title("Reconstruction", fontsize=10)
    for panel in figure.axes:
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return with_legend(figure, 3)
