"""What each kind of report says: its title, its verdict, its sections and its method."""

from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.manifest import Manifest
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.results import AutoencoderResults, Results
from testbed.report import method
from testbed.report.about import about_files
from testbed.report.page import Page, numbered
from testbed.report.parts import Explained, Verdict
from testbed.report.picture import verdict_picture
from testbed.report.sections import (
    EXPLAINING_SECTIONS,
    SECTIONS,
    STUDY_SECTIONS,
    autoencoder,
    depth,
    doses,
    hypotheses,
    predictors,
)
from testbed.report.verdict import SMOKE, caveats, explanation_verdict, verdict


def run_page(results: Results | AutoencoderResults, manifest: Manifest) -> Page:
    if isinstance(results, AutoencoderResults):
        return _autoencoder_page(results, manifest)
    names = [concept.name for concept in results.concepts]
    return Page(
        f"What is {names[0]} worth?" if len(names) == 1 else f"What are these {len(names)} concepts worth?",
        f"profile {results.profile}",
        verdict(results),
        caveats(results),
        numbered([(section.heading, section.parts(results)) for section in SECTIONS]),
        method.of_experiment(results),
        results.provenance.engine,
        manifest,
        about_files(results, manifest),
        verdict_picture(results),
    )


def _autoencoder_page(results: AutoencoderResults, manifest: Manifest) -> Page:
    answer, *details = autoencoder.verdicts(results.autoencoder)
    return Page(
        "A board autoencoder, probed",
        f"profile {results.profile}",
        Verdict(answer, {}, details),
        [],
        numbered([(autoencoder.SECTION.heading, autoencoder.figure_and_table(results.autoencoder))]),
        method.of_autoencoder(results),
        manifest=manifest,
    )


def explanation_page(stored: StoredExplanation) -> Page:
    explained = Explained([stored], stored.baseline)
    return Page(
        f"What the games say about {stored.concept}",
        f"games against {stored.baseline}",
        explanation_verdict(stored),
        [stored.message] if stored.message else [],
        numbered([(section.heading, section.explaining_parts(explained)) for section in EXPLAINING_SECTIONS]),
        [f"The concept is {stored.definition}. The games are those of {', '.join(stored.games)}."],
    )


def study_page(plan: StudyPlan, findings: StudyFindings) -> Page:
    return Page(
        f"A planned study of {len(plan.concepts)} concepts",
        f"{findings.games:,} games",
        study_verdict(plan, findings),
        [],
        numbered([(section.heading, section.parts(findings)) for section in STUDY_SECTIONS]),
        method.of_study(plan),
    )


def study_verdict(plan: StudyPlan, findings: StudyFindings) -> Verdict:
    """Returns a verdict with a paragraph for each question that can be answered."""
    paragraphs = [SMOKE] if plan.settings.smoke else []
    if missing := findings.missing:
        count = "One part is" if len(missing) == 1 else f"{len(missing)} parts are"
        paragraphs.append(
            f"{count} missing, and {missing[0]} is next. A question is answered once it has all its parts."
        )
    paragraphs += filter(None, [section.answer(findings) for section in (hypotheses, doses, predictors, depth)])
    return Verdict(paragraphs[0], {}, paragraphs[1:])
