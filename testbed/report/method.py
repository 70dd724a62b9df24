"""The paragraphs that say how a run was made."""

from testbed.experiment.planned.plan import StudyPlan
from testbed.experiment.results import AutoencoderResults, Results


def of_experiment(results: Results) -> list[str]:
    run = results.provenance
    settings, sample = run.settings, run.positions
    method = (
        f"{results.method.description(results)} Each challenger played the {results.baseline} net in Stockfish 15.1, "
        f"from every opening with both colours ({run.book.name if run.book else 'generated openings'}; adjudication: "
        f"{settings.match.adjudicate}). Intervals treat all the games from one opening as one piece of evidence. "
        f"Probes read the tap {settings.probing.tap} on {sample.positions:,} distinct positions from {sample.games:,} "
        f"games ({sample.name or 'generated, and unseen in training'}), with balanced classes."
    )
    return [method]


def of_autoencoder(results: AutoencoderResults) -> list[str]:
    sample, is_hurried = results.provenance.positions, results.provenance.settings.hurried
    return [
        "Layers of 768, 1024, 64, 32, 64, 1024 and 768 units were trained with Adam on two thirds of the games in a "
        f"sample of {sample.positions:,} positions ({sample.name or 'generated'}), and probed on the rest."
        + (" Unlike in the paper, batches were normalised, and the weights and the rate decayed." if is_hurried else "")
    ]


def of_study(plan: StudyPlan) -> list[str]:
    settings, terms = plan.settings, plan.terms
    doses = ", ".join(f"{dose:.0%}" for dose in terms.doses)
    return [
        f"Nets of width {settings.training.width} were trained on {settings.training.samples:,} samples, with "
        f"{settings.seeds} seeds. Each played the regular net of its seed {settings.match.games:,} times at depth "
        f"{plan.depth} (adjudication: {settings.match.adjudicate}). The controls lost {doses} of their games at "
        "random. The total of games also counts those of erased nets and of any further depths.",
        "design.json has every setting and definition, and findings.json every figure. docs/statistics.md "
        "describes the analysis.",
    ]
