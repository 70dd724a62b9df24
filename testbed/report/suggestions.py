"""The commands that a verdict suggests. Each repeats every setting that matters."""

import shlex
from collections.abc import Sequence

from testbed.base.defaults import PROFILE
from testbed.base.settings import differences
from testbed.concepts.catalogue import built_in
from testbed.experiment.design import DEFAULT_METHOD
from testbed.experiment.profile import StudySettings
from testbed.experiment.profile_files import load_profile, shipped_profiles
from testbed.experiment.results import Results
from testbed.report.about import PROFILE as RESOLVED_PROFILE

FEWEST_SEEDS_TO_SETTLE = 3

# A make variable and its value.
Variable = tuple[str, str]
SWITCHES = ("CONTROLS", "RETRAIN")

# The suggestion sets these itself, or they change no result.
_NOT_REPEATED = ("description", "concepts", "define", "seeds", "spread", "controls", "targeted", "deep")


def with_default_settings(results: Results) -> str:
    return _command(results, [*_concepts(results), *_method(results)])


def with_more_seeds(results: Results, folder: str) -> str:
    """Returns the command for the same run with controls and more seeds. A run knows its files only by name."""
    run, settings = results.provenance, results.provenance.settings
    if results.method.nets_are_given:  # their profile gives the seeds
        profile = [("PROFILE", f"{settings.name}.toml"), *_changed(settings, None)]
        return _command(results, [_concepts(results)[0], *profile, *_files(results)])
    if (changed := _changes_to_a_shipped_profile(results)) is not None:
        profile = [("PROFILE", settings.name)] if settings.name != PROFILE else []
        variables = [*_concepts(results), *profile, *_method(results), *changed]
    else:
        variables = [_concepts(results)[0], ("PROFILE", f"{folder}/{RESOLVED_PROFILE}")]
        variables += [("CONTROLS", "1")] if not any(arm.is_control for arm in results.arms) else []
    seeds = max(2 * len(run.seeds), FEWEST_SEEDS_TO_SETTLE)
    return _command(results, [*variables, *_files(results), ("SEEDS", str(seeds))])


def _concepts(results: Results) -> list[Variable]:
    variables = [("CONCEPT", ",".join(concept.name for concept in results.concepts))]
    for concept in results.concepts:
        known = built_in().get(concept.name)
        if not known or known.definition != concept.definition:
            variables.append(("DEFINE", f"{concept.name}={concept.definition}"))
    return variables


def _method(results: Results) -> list[Variable]:
    is_named = results.method.name != DEFAULT_METHOD and not results.method.nets_are_given
    return [("METHOD", results.method.name)] if is_named else []


def _files(results: Results) -> list[Variable]:
    run = results.provenance
    book = run.book.name if run.book else "concept" if results.targeted else None
    named = [*(("DATA", file.name) for file in run.data), ("BOOK", book), ("POSITIONS", run.positions.name)]
    return [(variable, name) for variable, name in named if name]


def _changes_to_a_shipped_profile(results: Results) -> list[Variable] | None:
    """Returns the variables that turn it into the run's settings, or None if no variables can."""
    settings = results.provenance.settings.before_spreading
    if settings.name not in shipped_profiles() or (results.targeted and results.provenance.book):
        return None
    match = settings.match
    flags = settings.model_dump(include={"method", "seed", "remove", "device", "retrain"})
    rebuilt = load_profile(settings.name, **flags, match=match.model_dump(include={"depths", "games", "adjudicate"}))
    if any(not change.startswith(_NOT_REPEATED) for change in differences(rebuilt.without_files, settings)):
        return None
    return _changed(settings, load_profile(settings.name))


def _changed(settings: StudySettings, profile: StudySettings | None) -> list[Variable]:
    """Returns the variables whose values are not the profile's. Without it, depths and games are always named."""

    def values(of: StudySettings) -> dict[str, str]:
        return {
            "DEPTHS": ",".join(map(str, of.match.depths)),
            "GAMES": str(of.match.games),
            "ADJUDICATE": of.match.adjudicate,
            "REMOVE": ",".join(f"{share:g}" for share in of.remove),
            "DEVICE": of.device,
            "RETRAIN": str(int(of.retrain)),
            "SEED": str(of.seed),
        }

    usual = values(profile or StudySettings())
    if profile is None or settings.is_deep:  # deep games have a number of their own
        usual |= {"DEPTHS": "", "GAMES": ""}
    return [(name, value) for name, value in values(settings).items() if value != usual[name]]


def _command(results: Results, variables: Sequence[Variable]) -> str:
    """Make keeps only the last value of a variable, so several definitions or data files need the command itself."""
    kind = results.provenance.kind
    if len(dict(variables)) == len(variables):
        return " ".join(["make", kind, *(f"{name}={shlex.quote(value)}" for name, value in variables)])
    (_, concepts), *others = variables
    flags = [f"--{name.lower()}" + ("" if name in SWITCHES else f"={value}") for name, value in others]
    return shlex.join(["testbed", kind, concepts, *flags])
