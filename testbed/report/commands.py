"""The commands that a verdict suggests."""

import shlex
from collections.abc import Sequence

from testbed.base.defaults import PROFILE
from testbed.concepts.catalogue import built_in
from testbed.experiment.plan import DEFAULT_METHOD
from testbed.experiment.profile_files import shipped_profiles
from testbed.experiment.results import Results

FEWEST_SEEDS_TO_SETTLE = 3

# A make variable and its value.
Variable = tuple[str, str]


def more_seeds(seeds: int) -> int:
    return max(2 * seeds, FEWEST_SEEDS_TO_SETTLE)


def with_default_settings(results: Results) -> str:
    return _command(results, _subject(results))


def with_more_seeds(results: Results) -> str:
    """The same nets and inputs, with a control and the profile's games. A run knows its files only by name."""
    run, settings = results.provenance, results.provenance.settings
    variables = _subject(results)
    if results.method.nets_are_given:  # their profile says the rest
        return _command(results, [variables[0], ("PROFILE", f"{settings.name}.toml")])
    if settings.name != PROFILE:
        variables.append(("PROFILE", settings.name if settings.name in shipped_profiles() else f"{settings.name}.toml"))
    if settings.match.depths:
        variables.append(("DEPTHS", ",".join(map(str, settings.match.depths))))
    if settings.remove != (1.0,):
        variables.append(("REMOVE", ",".join(f"{share:g}" for share in settings.remove)))
    variables += [("DATA", file.name) for file in run.data if file.name]
    if run.book:
        variables.append(("BOOK", run.book.name))
    if run.positions.name:
        variables.append(("POSITIONS", run.positions.name))
    if not any(arm.is_control for arm in results.arms):
        variables.append(("CONTROLS", "1"))
    if settings.seed != 1:
        variables.append(("SEED", str(settings.seed)))
    variables.append(("SEEDS", str(more_seeds(settings.seeds))))
    return _command(results, variables)


def _subject(results: Results) -> list[Variable]:
    """What was removed, and how."""
    variables = [("CONCEPT", ",".join(concept.name for concept in results.concepts))]
    for concept in results.concepts:
        known = built_in().get(concept.name)
        if not known or known.definition != concept.definition:
            variables.append(("DEFINE", f"{concept.name}={concept.definition}"))
    if results.method.name != DEFAULT_METHOD and not results.method.nets_are_given:
        variables.append(("METHOD", results.method.name))
    return variables


def _command(results: Results, variables: Sequence[Variable]) -> str:
    """Make keeps only the last value of a variable, so several definitions or data files need the command itself."""
    kind = results.provenance.kind
    if len(dict(variables)) == len(variables):
        return " ".join(["make", kind, *(f"{name}={shlex.quote(value)}" for name, value in variables)])
    (_, concepts), *others = variables
    flags = ["--controls" if name == "CONTROLS" else f"--{name.lower()}={value}" for name, value in others]
    return shlex.join(["testbed", kind, concepts, *flags])
