"""Do probes predict Elo? The paper's Tables 5 and 6 and its Figure 6."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from testbed.experiment import paper, side_figures
from testbed.experiment.arms import main_arms
from testbed.experiment.link import MEAN_PROBE, PAPERS_BEST, Link, ProbeLink, ProbeOrMean
from testbed.experiment.results import Results
from testbed.probing.settings import Asked, probe_title
from testbed.report.drawing import canvas, drop_bars, look, with_legend
from testbed.report.parts import Part, Plot, Section
from testbed.report.table import Columns, Exported, Table, interval, number, p_value, r_with_interval, tabulate
from testbed.stats.estimate import is_significant


def _parts(results: Results) -> list[Part]:
    if all(link.r is None for link in results.link):
        return [*tables_of(results)]
    note = "A probe predicts the drop if the points lie on a line. As the paper's Figure 6, with 95% intervals."
    return [
        _summary(results),
        *tables_of(results),
        Plot("figure6_link", "Probe accuracy against Elo drop", partial(_draw, results), note),
    ]


SECTION = Section(
    "Do probes predict Elo?",
    _parts,
    tables=("table5_correlation", "table6_prediction_error"),
    figures=("figure6_link",),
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
    if side_figures.drops_are_alike(results):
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


def link_title(probe: ProbeOrMean | None) -> str:
    return "" if probe is None else "Mean of probes" if probe == MEAN_PROBE else probe_title(probe)


def tables_of(results: Results) -> list[Table]:
    of_erasure = [
        ProbeLink(**link.set_fields(Link), probe=None, predictor=f"this drop, against {link.against}'s")
        for link in results.erasure_link
    ]
    return link_tables(
        [*results.link, *of_erasure], results.provenance.settings.probing.labels, results.method.is_the_papers
    )


def link_tables(links: Sequence[ProbeLink], question: Asked, beside_the_papers: bool) -> list[Table]:
    """Returns the paper's Tables 5 and 6. `question` is what the probes were asked."""
    rows = [link for link in links if link.r is not None]

    def papers(link: ProbeLink) -> paper.Link | None:
        return paper.LINKS.get((str(link.probe), link.predictor)) if beside_the_papers else None

    def export(link: ProbeLink) -> Exported:
        r, error = papers(link) or (None, None)
        return link.model_dump(exclude={"by_concept"}) | {"question": question, "paper_r": r, "paper_error": error}

    def table(name: str, title: str, figures: Columns[ProbeLink], note: str) -> Table:
        labels: Columns[ProbeLink] = {
            "Probe": lambda link: link_title(link.probe),
            "Predictor": lambda link: link.predictor,
            "Concepts": lambda link: str(link.points),
        }
        return tabulate(name, title, rows, {**labels, **figures}, export, note, labels=2)

    correlation: Columns[ProbeLink] = {
        "r (95%)": lambda link: r_with_interval(link.r, link.r_low, link.r_high),
        "Permutation p": lambda link: p_value(link.p),
        "Paper's r": lambda link: number(theirs.r, ".2f") if (theirs := papers(link)) else "",
    }
    errors: Columns[ProbeLink] = {
        "Mean error": lambda link: number(link.leave_one_out_error, ".2f"),
        "Predicting the mean": lambda link: number(link.error_of_mean, ".2f"),
        "Paper's error": lambda link: number(theirs.leave_one_out_error, ".2f") if (theirs := papers(link)) else "",
    }
    of_r = "This is the paper's Table 5. The p-values are two-sided and uncorrected."
    of_errors = (
        "This is the paper's Table 6. A predictor is of use only where it errs less than predicting the mean. For "
        f"the paper's drops that errs by {paper.ERROR_OF_MEAN}."
    )
    return [
        table("table5_correlation", "Pearson's r with the Elo drop", correlation, of_r),
        table("table6_prediction_error", "The error for a left-out concept", errors, of_errors),
    ]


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
            predictor = side_figures.accuracy(results, concept, link.probe, link.predictor)
            style = look(list(arms).index(concept), ls="", label=concept, elinewidth=0.8)
            panel.errorbar(accuracy, drop, bars, predictor.half_width if predictor else 0, **style)
        panel.set_title(link_title(link.probe) + ("" if link.r is None else f", r = {link.r:.2f}"), fontsize=9)
        panel.set(xlabel=link.predictor, ylabel="Elo drop" if link.predictor == predictors[0] else "")
        panel.xaxis.set_major_locator(MaxNLocator(4))
    return with_legend(figure, 3)
