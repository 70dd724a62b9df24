"""The commands that a verdict suggests. Each repeats every setting that matters.

`folder` is the run's, or None in a stored report, which must read the same wherever it was made or is moved.
"""

from testbed.base.defaults import PROFILE
from testbed.base.settings import differences
from testbed.base.spelling import spelled
from testbed.concepts.catalogue import is_built_in
from testbed.concepts.functions import is_stand_in
from testbed.experiment.design import DEFAULT_METHOD
from testbed.experiment.profile import StudySettings
from testbed.experiment.profile_files import load_profile, shipped_profiles
from testbed.experiment.results import Results
from testbed.report.about import PROFILE as RESOLVED_PROFILE

FEWEST_SEEDS_TO_SETTLE = 3

# A suggestion sets these itself, or they change no result.
_NOT_COMPARED = ("autoencoder", "description", "concepts", "define", "seeds", "spread", "controls", "targeted", "deep")


def has_a_function(results: Results) -> bool:
    """Says whether some concept is a Python function, which no command can name."""
    return any(is_stand_in(concept.definition) for concept in results.concepts)


def with_default_settings(results: Results, folder: str | None) -> str:
    return _command(results, _subject(results), folder)


def with_more_seeds(results: Results, folder: str | None) -> str | None:
    """Returns the command for the same run with controls and more seeds, or None if it cannot have more.

    A run knows its files only by name.
    """
    settings = results.provenance.settings.before_spreading
    if settings.match.sprt or settings.match.precision or settings.erasure_control != "output":
        return None
    more_seeds = max(2 * len(results.provenance.seeds), FEWEST_SEEDS_TO_SETTLE)
    if has_a_function(results):
        return f"api.{results.provenance.kind}(..., seeds={more_seeds})"
    if results.method.nets_are_given:  # their profile gives the seeds
        flags = [*_subject(results), f"--profile={settings.name}.toml", *_changed(settings, None), *_inputs(results)]
        return _command(results, flags, folder)
    seeds = f"--seeds={more_seeds}"
    if _can_be_said_by_flags(settings):
        profile = [f"--profile={settings.name}"] if settings.name != PROFILE else []
        flags = [*_subject(results), *profile, *_changed(settings, load_profile(settings.name))]
        return _command(results, [*flags, *_inputs(results), seeds], folder)
    resolved = f"--profile={folder or 'THIS_FOLDER'}/{RESOLVED_PROFILE}"  # which names the concepts too
    controls = [] if any(arm.is_control for arm in results.arms) else ["--controls"]
    return spelled(results.provenance.kind, resolved, *controls, *_inputs(results), seeds, portable=folder is None)


def _command(results: Results, flags: list[str], folder: str | None) -> str:
    names = [concept.name for concept in results.concepts]
    return spelled(results.provenance.kind, *names, *flags, portable=folder is None)


def _subject(results: Results) -> list[str]:
    """Returns the flags that say what was removed, and how."""
    own = [each for each in results.concepts if not is_built_in(each.name, each.definition)]
    flags = [f"--define={concept.name}={concept.definition}" for concept in own]
    is_named = results.method.name != DEFAULT_METHOD and not results.method.nets_are_given
    return [*flags, f"--method={results.method.name}"] if is_named else flags


def _inputs(results: Results) -> list[str]:
    run = results.provenance
    flags = [f"--data={file.name}" for file in run.data if file.name]
    if run.book:
        flags.append(f"--book={run.book.name}")
    if results.targeted:
        flags.append("--targeted" if run.book else "--book=concept")
    if run.positions.name:
        flags.append(f"--positions={run.positions.name}")
    return flags


def _can_be_said_by_flags(settings: StudySettings) -> bool:
    """Says whether the settings are a shipped profile's, but for those that have a flag."""
    if settings.name not in shipped_profiles():
        return False
    flags = settings.model_dump(include={"method", "seed", "remove", "device", "retrain"})
    match = settings.match.model_dump(include={"depths", "games", "adjudicate"})
    rebuilt = load_profile(settings.name, **flags, match=match).without_files
    return all(change.startswith(_NOT_COMPARED) for change in differences(rebuilt, settings))


def _changed(settings: StudySettings, profile: StudySettings | None) -> list[str]:
    """Returns the flags whose values are not the profile's. If the profile is unknown, those of the games are named."""

    def values(of: StudySettings) -> dict[str, str]:
        return {
            "depths": ",".join(map(str, of.match.depths)),
            "games": str(of.match.games),
            "adjudicate": of.match.adjudicate,
            "remove": ",".join(f"{share:g}" for share in of.remove),
            "device": of.device,
            "seed": str(of.seed),
        }

    usual = values(profile or StudySettings())
    if profile is None:
        usual |= {"depths": "", "games": "", "adjudicate": ""}
    elif settings.is_deep:  # deep games have a number of their own
        usual |= {"games": ""}
    flags = [f"--{name}={value}" for name, value in values(settings).items() if value and value != usual[name]]
    return [*flags, "--retrain"] if settings.retrain else flags
