"""What each kind of report says: its title, its verdict, its sections and its method."""

from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.manifest import Manifest
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.results import AutoencoderResults, Results
from testbed.report.about import about_files
from testbed.report.page import Page
from testbed.report.parts import Explained, Verdict
from testbed.report.sections import (
    EXPLAINING_SECTIONS,
    FRONT_SECTIONS,
    SECTIONS,
    STUDY_SECTIONS,
    autoencoder,
    costs,
    depth,
    hypotheses,
    link,
)
from testbed.report.verdict import SMOKE, caveats, explanation_verdict, verdict


def run_page(results: Results | AutoencoderResults, manifest: Manifest) -> Page:
    if isinstance(results, AutoencoderResults):
        return _autoencoder_page(results, manifest)
    subject = results.concepts[0].name if len(results.concepts) == 1 else f"each of {len(results.concepts)} concepts"
    return Page(
        f"What does {results.method.treatment} {subject} cost?",
        f"profile {results.profile}",
        verdict(results),
        caveats(results),
        [(section.heading, section.parts(results)) for section in FRONT_SECTIONS],
        _method_of_experiment(results),
        results.provenance.engine,
        manifest,
        about_files(results, manifest),
        None if results.is_smoke else costs.picture(results.contrasts),
        [(section.heading, section.parts(results)) for section in SECTIONS],
    )


def _autoencoder_page(results: AutoencoderResults, manifest: Manifest) -> Page:
    answer, *details = autoencoder.verdicts(results.autoencoder)
    return Page(
        "A board autoencoder, probed",
        f"profile {results.profile}",
        Verdict(answer, {}, details),
        [],
        [(autoencoder.SECTION.heading, autoencoder.figure_and_table(results.autoencoder))],
        _method_of_autoencoder(results),
        manifest=manifest,
    )


def explanation_page(stored: StoredExplanation) -> Page:
    explained = Explained([stored], stored.baseline)
    return Page(
        f"What the games say about {stored.concept}",
        f"games against {stored.baseline}",
        explanation_verdict(stored),
        [*filter(None, [stored.message]), *stored.warnings],
        [(section.heading, section.explaining_parts(explained)) for section in EXPLAINING_SECTIONS],
        [f"The concept is {stored.definition}. The games are those of {', '.join(stored.games)}."],
    )


def study_page(plan: StudyPlan, findings: StudyFindings) -> Page:
    of_costs = costs.cost_parts(findings.importance, plan.settings.all_seeds) if findings.importance else []
    of_links = link.link_tables(findings.prediction or [], plan.terms.papers_probes.labels, plan.method.is_the_papers)
    of_prices, *sections = [(section.heading, section.parts(findings)) for section in STUDY_SECTIONS]
    return Page(
        f"A planned study of {len(plan.concepts)} concepts",
        f"{findings.games:,} games",
        study_verdict(plan, findings),
        [],
        [of_prices, (costs.SECTION.heading, of_costs), (link.SECTION.heading, of_links), *sections],
        _method_of_study(plan),
    )


def study_verdict(plan: StudyPlan, findings: StudyFindings) -> Verdict:
    """Returns a verdict with a paragraph for each question that can be answered."""
    paragraphs = [SMOKE] if plan.settings.smoke else []
    if missing := findings.missing:
        count = "One part is" if len(missing) == 1 else f"{len(missing)} parts are"
        paragraphs.append(
            f"{count} missing, and {missing[0]} is next. A question is answered once it has all its parts."
        )
    if findings.importance:
        paragraphs.append(costs.answer_for_several(findings.importance.contrasts, plan.method))
    elif findings.prices:
        paragraphs.append("No concept has a worth that is large enough to take away.")
    paragraphs += filter(None, [section.answer(findings) for section in (hypotheses, depth)])
    return Verdict(paragraphs[0], {}, paragraphs[1:])


def _method_of_experiment(results: Results) -> list[str]:
    run = results.provenance
    settings, sample = run.settings, run.positions
    times = "" if settings.direct == 1 else f" {settings.direct:g} times"
    direct = f", and each restricted net its control{times} as often" if settings.direct else ""
    method = (
        f"{results.method.description(results)} Each challenger played the {results.baseline} net in Stockfish 15.1, "
        f"from every opening with both colours ({run.book.name if run.book else 'generated openings'}; adjudication: "
        f"{settings.match.adjudicate}){direct}. "
        "Intervals treat all the games from one opening as one piece of evidence. "
        f"Probes read the tap {settings.probing.tap} on {sample.positions:,} distinct positions from {sample.games:,} "
        f"games ({sample.name or 'generated, and unseen in training'}), with balanced classes."
    )
    return [method]


def _method_of_autoencoder(results: AutoencoderResults) -> list[str]:
    sample, is_hurried = results.provenance.positions, results.provenance.settings.hurried
    return [
        "Layers of 768, 1024, 64, 32, 64, 1024 and 768 units were trained with Adam on two thirds of the games in a "
        f"sample of {sample.positions:,} positions ({sample.name or 'generated'}), and probed on the rest."
        + (" Unlike in the paper, batches were normalised, and the weights and the rate decayed." if is_hurried else "")
    ]


def _method_of_study(plan: StudyPlan) -> list[str]:
    settings, terms = plan.settings, plan.terms
    doses = ", ".join(f"{dose:.0%}" for dose in terms.doses) or "as many as their concept"
    nets = f"Nets of width {settings.training.width} were trained on {settings.training.samples:,} samples"
    controls = f"The controls lost {doses} of their games at random."
    if plan.method.takes_a_net:
        nets, controls = "The net was edited until it gave a concept nothing", "Its control is its twin."
    direct = f", and its control {settings.direct:g} times as often" if settings.direct else ""
    return [
        f"{nets}, with {settings.seeds} seeds. {controls} Each net played the {plan.method.baseline} net of its seed "
        f"{settings.match.games:,} times at depth {plan.depth}{direct} (adjudication: {settings.match.adjudicate}). "
        "The total of games also counts those of erased or shifted nets, and of any further depths.",
        "design.json has every setting and definition, and findings.json every figure. docs/statistics.md "
        "describes the analysis.",
    ]
