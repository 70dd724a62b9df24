"""Do probes predict Elo? The paper's Tables 5 and 6 and its Figure 6."""

from functools import partial
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from testbed.experiment import paper, summaries
from testbed.experiment.arms import main_arms
from testbed.experiment.link import MEAN_PROBE, Link, ProbeOrMean
from testbed.experiment.results import Results
from testbed.probing.settings import probe_title
from testbed.report.drawing import canvas, drop_bars, look, with_legend
from testbed.report.our_study import among_our_study
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import Columns, Exported, Table, interval, number, p_value, tabulate
from testbed.stats.estimate import is_significant


class _Line(NamedTuple):
    probe: str
    title: str
    predictor: str
    link: Link
    papers: paper.Link | None = None


_LABELS: Columns[_Line] = {
    "Probe": lambda line: line.title,
    "Predictor": lambda line: line.predictor,
    "Concepts": lambda line: str(line.link.points),
}


PAPERS_BEST = ("mlp", "regular - restricted")


def _parts(results: Results) -> list[Part]:
    """A run with too few concepts for a correlation of its own is placed among those of our study."""
    if all(link.r is None for link in results.link):
        return [*among_our_study(results), correlation_table(results), prediction_table(results)]
    note = "This is the paper's Figure 6. Upright bars are 95% intervals, and level bars one standard deviation."
    return [
        _summary(results),
        correlation_table(results),
        prediction_table(results),
        Plot("figure6_link", "Probe accuracy against Elo drop", partial(_draw, results), note),
    ]


SECTION = Section(
    "Do probes predict Elo?",
    _parts,
    tables=("table5_correlation", "table6_prediction_error"),
    figures=("figure6_link", "among_our_study"),
)


def _summary(results: Results) -> str:
    links = [link for link in results.link if link.r is not None and link.probe != MEAN_PROBE]
    if not links:
        return ""
    best = min(links, key=lambda link: link.leave_one_out_error or 0)
    summary = (
        f"The best of {len(links)} probe measures, chosen afterwards, misses a left-out concept's drop by "
        f"{best.leave_one_out_error:.1f} Elo; predicting the mean misses it by {best.error_of_mean:.1f}."
    )
    if summaries.drops_are_alike(results):
        summary += (
            " But the drops differ no more than the luck of the games explains, so any link to them may be chance. "
            "Play more games before reading anything into it."
        )
    named = next((link for link in links if (link.probe, link.predictor) == PAPERS_BEST), None)
    is_the_papers = results.method.is_the_papers and results.provenance.settings.remove[0] == 1
    if not is_the_papers or not named or named.r is None or named.p is None:
        return summary
    agrees = named.r > 0 and is_significant(named.p)
    return (
        f"The paper's best predictor, the neural probe's loss of accuracy on the restricted net, "
        f"{'also goes with the Elo drop here' if agrees else 'is not confirmed here'}: r = {named.r:.2f} "
        f"({interval(named.r_low, named.r_high, '.2f')}, p = {named.p:.3f}) against the paper's "
        f"{paper.LINKS[PAPERS_BEST].r}. {summary}"
    )


def link_title(probe: ProbeOrMean) -> str:
    return "Mean of probes" if probe == MEAN_PROBE else probe_title(probe)


def _lines(results: Results) -> list[_Line]:
    papers = paper.LINKS if results.method.is_the_papers else {}
    of_probes = [
        _Line(link.probe, link_title(link.probe), link.predictor, link, papers.get((link.probe, link.predictor)))
        for link in results.link
    ]
    of_erasure = [
        _Line("erasure", "Erasure", f"its drop, against {link.against}", link) for link in results.erasure_link
    ]
    return [line for line in of_probes + of_erasure if line.link.r is not None]


def _export(results: Results, line: _Line, *fields: str) -> Exported:
    question = "" if line.probe == "erasure" else results.provenance.settings.probing.labels
    return {"probe": line.probe, "question": question, "predictor": line.predictor} | {
        name: getattr(line.link, name) for name in ("points", *fields)
    }


def correlation_table(results: Results) -> Table:
    return tabulate(
        "table5_correlation",
        "Pearson's r between probe accuracy and Elo drop",
        _lines(results),
        {
            **_LABELS,
            "r": lambda line: number(line.link.r, ".2f"),
            "95% interval": lambda line: interval(line.link.r_low, line.link.r_high, ".2f"),
            "Permutation p": lambda line: p_value(line.link.p),
            "Paper's r": lambda line: number(line.papers.r, ".2f") if line.papers else "",
        },
        lambda line: {
            **_export(results, line, "r", "r_low", "r_high", "p"),
            "paper_r": line.papers.r if line.papers else None,
        },
        "This is the paper's Table 5. The p-values are two-sided and uncorrected.",
        labels=2,
    )


def prediction_table(results: Results) -> Table:
    def papers_error(line: _Line) -> float | None:
        return line.papers.leave_one_out_error if line.papers else None

    return tabulate(
        "table6_prediction_error",
        "Leave-one-out error in predicting the Elo drop",
        _lines(results),
        {
            **_LABELS,
            "Mean error": lambda line: number(line.link.leave_one_out_error, ".2f"),
            "Predicting the mean": lambda line: number(line.link.error_of_mean, ".2f"),
            "Paper's error": lambda line: number(papers_error(line), ".2f") if line.papers else "",
        },
        lambda line: {
            **_export(results, line, "leave_one_out_error", "error_of_mean"),
            "paper_error": papers_error(line),
        },
        "This is the paper's Table 6. A predictor is of use only where it errs less than predicting the mean. For "
        f"the paper's drops that errs by {paper.ERROR_OF_MEAN}.",
        labels=2,
    )


def _draw(results: Results) -> Figure:
    probes = list(dict.fromkeys(link.probe for link in results.link))
    predictors = list(dict.fromkeys(link.predictor for link in results.link))
    figure, panels = canvas(
        0.5 + 1.9 * len(probes) + 0.05 * len(results.concepts), len(probes), len(predictors), sharey=True
    )
    arms = main_arms(results.rows)
    for panel, link in zip(panels, results.link, strict=True):
        for concept, (accuracy, drop) in link.by_concept.items():
            _, bars = drop_bars([arms[concept]])
            spread, style = summaries.predictor_sd(results, link, concept), look(list(arms).index(concept))
            panel.errorbar(accuracy, drop, bars, spread, ls="", label=concept, elinewidth=0.8, **style)
        panel.set_title(link_title(link.probe) + ("" if link.r is None else f", r = {link.r:.2f}"), fontsize=10)
        panel.set(xlabel=f"Accuracy: {link.predictor}", ylabel="Elo drop" if link.predictor == predictors[0] else "")
        panel.xaxis.set_major_locator(MaxNLocator(4))
    return with_legend(figure)
