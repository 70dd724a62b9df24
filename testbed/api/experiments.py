"""Whole experiments from Python."""

from collections.abc import Sequence
from typing import Literal

from testbed.api.arguments import File, as_concept
from testbed.base.records import Plain
from testbed.concepts.catalogue import Concept
from testbed.files.paths import optional_path, user_path
from testbed.runtime.choice import RuntimeChoice


def _names_and_definitions(concepts: Sequence[str | Concept]) -> tuple[list[str], dict[str, str]]:
    names = [concept.name if isinstance(concept, Concept) else concept for concept in concepts]
    return names, dict(as_concept(concept).text for concept in concepts if callable(concept))


def _experiment(
    kind: Literal["gauntlet", "study"],
    concepts: Sequence[str | Concept],
    profile: File | None,
    out: File | None,
    where: RuntimeChoice,
    changes: Plain,
    dry_run: bool,
) -> Plain:
    from testbed.commands import experiment as commands
    from testbed.experiment.request import Request

    names, own = _names_and_definitions(concepts)
    changes = changes | {"define": (changes.get("define") or {}) | own}
    request = Request(kind, names, profile, changes, optional_path(out))
    return (commands.dry_run if dry_run else commands.experiment)(request, where).plain()


def gauntlet(
    *concepts: str | Concept,
    profile: File | None = None,
    out: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
    dry_run: bool = False,
    **changes: object,
) -> Plain:
    """Makes the nets, plays, probes and reports. `changes` override the profile, as in `match={"games": 100}`."""
    return _experiment("gauntlet", concepts, profile, out, RuntimeChoice(runtime, cluster, jobs), changes, dry_run)


def study(
    *concepts: str | Concept,
    profile: File | None = None,
    out: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
    dry_run: bool = False,
    **changes: object,
) -> Plain:
    """A gauntlet with the autoencoder, by default of the paper's six concepts."""
    return _experiment("study", concepts, profile, out, RuntimeChoice(runtime, cluster, jobs), changes, dry_run)


def explain(
    run: File,
    *concepts: str | Concept,
    out: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
) -> Plain:
    """Explains the games of a run or a match, by default on the run's own concepts."""
    from testbed.commands.explain import explain

    names, own = _names_and_definitions(concepts)
    return explain(user_path(run), names, own, optional_path(out), RuntimeChoice(runtime, cluster, jobs)).plain()


def status(run: File) -> Plain:
    """How far a running or stopped run has come."""
    from testbed.experiment.run_folder import RunFolder
    from testbed.experiment.status import status_of

    return status_of(RunFolder(user_path(run))).plain()


def compare(*runs: File) -> Plain:
    """Sets runs side by side, and pools those that differ only in seed or concept."""
    from testbed.experiment.comparison import compare

    return compare([user_path(run) for run in runs]).plain()


def verify(run: File, games: int | None = 20, jobs: int | None = None, runtime: str = "local") -> Plain:
    """Checks a run, and replays that many games of each match, or all for None. `problems` lists what is wrong."""
    from testbed.commands.experiment import verify

    return verify(user_path(run), games, RuntimeChoice(runtime, jobs=jobs)).plain()
