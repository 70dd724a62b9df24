"""The commands that a verdict suggests."""

from collections.abc import Sequence
from dataclasses import dataclass

from testbed.base.spelling import spelled
from testbed.concepts.catalogue import is_built_in
from testbed.concepts.functions import is_stand_in
from testbed.experiment.design import DEFAULT_METHOD
from testbed.experiment.results import Results


@dataclass(frozen=True)
class ThisUser:
    """What a suggestion knows of the command that has just run. A stored report must read the same anywhere."""

    folder: str
    flags: Sequence[str]  # that say where it runs
    seconds: float | None  # that the suggested command would take


def has_a_function(results: Results) -> bool:
    """Says whether some concept is a Python function, which no command can name."""
    return any(is_stand_in(concept.definition) for concept in results.concepts)


def with_default_settings(results: Results, user: ThisUser | None) -> str:
    own = [each for each in results.concepts if not is_built_in(each.name, each.definition)]
    words = [*(each.name for each in results.concepts), *(f"--define={each.name}={each.definition}" for each in own)]
    if results.method.name != DEFAULT_METHOD and not results.method.nets_are_given:
        words.append(f"--method={results.method.name}")
    words += [f"--net={results.provenance.net}"] if results.provenance.net else []
    return _command(results, words, user)


def with_seeds(results: Results, seeds: int, user: ThisUser | None) -> str:
    """Returns the command that extends the run. That keeps its settings, but knows its files only by name."""
    run = results.provenance
    if has_a_function(results):
        return f"api.{run.kind}(..., seeds={seeds})"
    flags = [f"--profile={run.settings.name}.toml"] if results.method.nets_are_given else []
    flags += [f"--data={file.name}" for file in run.data if file.name]
    flags += [f"--net={run.net}"] if run.net else []
    flags += [f"--book={run.book.name}"] if run.book else []
    flags += [f"--positions={run.positions.name}"] if run.positions.name else []
    return _command(results, [f"--out={user.folder if user else 'THIS_FOLDER'}", *flags, f"--seeds={seeds}"], user)


def _command(results: Results, words: Sequence[str], user: ThisUser | None) -> str:
    return spelled(results.provenance.kind, *words, *(user.flags if user else ()), portable=user is None)
