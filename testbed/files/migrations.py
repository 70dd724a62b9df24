"""All that the testbed knows of its earlier releases. Their files are brought to today's form as they are read.

A migration works on plain JSON, and never changes a file. It keeps what was observed, and leaves out each figure whose
formula has changed since, because those are derived again from the games.
"""

import copy
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from testbed.base.errors import BadFile
from testbed.base.records import Plain
from testbed.files.hashes import key_of, seal_of, sha256_of

# Settings that the releases left out of their files while they had these values.
_UNWRITTEN: Plain = {
    "spread": 1,
    "direct": 0,
    "net": None,
    "shared_controls": False,
    "erasure_control": "disturbance",
    "smoke": False,
    "light_skipping": False,
    "more_epochs": 0,
    "labels": "presence",
    "grouped_kings": False,
    "player": "official",
    "hurried": False,
    "hypotheses": None,
    "shams": {},
    "larger_probes": None,
    "diagnosed_positions": 0,
    "skipped_books": 0,
    "shifts": None,
    "cost_more_than": {},
    "outside": {},
    "retrained": {},
}

# Both releases shipped nets of one recipe. This is its noise, from the study that the second published.
_NOISE_OF_THE_RELEASED_NETS: Plain = {
    "elo": {"per_pair": 0.0, "freedom": 62},
    "at_stake": {"per_pair": 3.03656632103196e-05, "freedom": 62},
    "first_held": {"per_pair": 0.0003681777079577868, "freedom": 62},
}


def lasting_key(*inputs: object) -> str:
    """Returns the name of whatever is made from these settings, which is the name that the releases gave it.

    So the same command finds the folder of a run or of a study again.
    """
    return key_of(*map(_as_released, inputs))


def _as_released(value: object) -> object:
    if not isinstance(value, dict):
        return value
    had_the_setting = "spread" in value or value.get("method") == "erase"
    fields: Plain = {"erasure_control": "output", **value} if had_the_setting else value
    if "deep" in fields:
        fields["deep"] = {name: each for name, each in fields["deep"].items() if name != "direct"}
    return {name: _as_released(each) for name, each in fields.items() if (name, each) not in _UNWRITTEN.items()}


def _beside(path: Path, name: str) -> Plain:
    """Returns the JSON of another file of the same folder as it is stored, or nothing if that cannot be read."""
    try:
        content = json.loads(path.with_name(name).read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _drop(content: Plain, *names: str) -> None:
    for name in names:
        content.pop(name, None)


def _complete_settings(settings: Plain, kind: str = "gauntlet") -> None:
    method = settings.get("method")
    settings.setdefault("spread", 1)
    settings.setdefault("shared_controls", False)
    settings.setdefault("erasure_control", "disturbance" if method == "erase" or kind == "planned" else "output")
    settings.setdefault("smoke", settings.get("name") == "smoke" and kind != "planned")
    if settings.get("controls") is None:
        settings["controls"] = kind == "study" or method != "retrain"


def _without_los(row: Plain) -> None:
    """The first release did not widen this likelihood with the interval, and both releases wrote the same version."""
    for each in (row, *row["by_limit"]):
        _drop(each, "los")


def _ratings_1(ratings: Plain, _: Path) -> None:
    for row in ratings["rows"]:
        _without_los(row)


def _plan_1(plan: Plain, path: Path) -> None:
    """This plan had only the settings that decide a game. The others are in the results, if the run came so far."""
    results = _beside(path, "results.json")
    if "provenance" not in results:
        recorded = ("seed", "method", "device", "training", "generation", "probing")
        settings = {name: plan[name] for name in recorded if name in plan} | {"retrain": bool(plan.get("retrain"))}
        match = _beside(path, "ratings.json").get("settings") or {"depths": [4], "games": 8000, **plan["match"]}
        plan["commands"] = {"settings": settings | {"match": match}, "concepts": [], "files": {}, "definitions": {}}
        return
    run = results["provenance"]
    settings = run["settings"] | {"targeted": bool(results["targeted"])}
    _complete_settings(settings, run["kind"])
    files = {
        "data": ", ".join(file["name"] for file in run["data"] if file["name"]),
        "book": run["book"] and run["book"]["name"],
        "positions": run["positions"]["name"],
    }
    plan["commands"] = {
        "settings": settings,
        "concepts": [concept["name"] for concept in results["concepts"]],
        "files": {kind: name for kind, name in files.items() if name},
        "definitions": {concept["name"]: concept["definition"] for concept in results["concepts"]},
    }


def _plan_2(plan: Plain, path: Path) -> None:
    if plan["method"] == "erase":
        plan.setdefault("erasure_control", "disturbance")
    if "generation" in plan:
        plan.setdefault("shared_controls", False)
    _drop(plan["commands"], "defaults")
    # A study had controls by default, and a gauntlet had none. An unfinished run shows which it is by its players.
    players = _beside(path, "match.json").get("nets")
    has_controls = not players or any(name.startswith("control_") for name in players)
    _complete_settings(plan["commands"]["settings"], "study" if has_controls else "gauntlet")


def _complete_measurements(results: Plain) -> None:
    """The first release measured piece values without paired errors, and drew no examples of a concept."""
    appraisals = results["appraisals"]
    baselines = {each["seed"]: each["piece_values"] for each in appraisals if each["net"] == results["baseline"]}
    for appraisal in appraisals:
        pairs = zip(appraisal["piece_values"], baselines[appraisal["seed"]], strict=True)
        appraisal.setdefault("piece_changes", [_piece_change(own, theirs) for own, theirs in pairs])
    for concept in results["concepts"]:
        concept.setdefault("examples", None)


def _piece_change(own: Plain, theirs: Plain) -> Plain:
    is_known = own["value"] is not None and theirs["value"] is not None
    return {"piece": own["piece"], "value": own["value"] - theirs["value"] if is_known else None, "error": None}


def _results_2(results: Plain, _: Path) -> None:
    run = results["provenance"]
    if run["kind"] == "autoencoder":
        return
    _complete_settings(run["settings"], run["kind"])
    _complete_measurements(results)
    _drop(results, "other_method_drops", "erasure_link", "contrasts", "training_noise", "explained")
    for row in (*results["rows"], *results["targeted"], *results["noise_floor"]):
        _without_los(row)
    for row in (*results["rows"], *results["targeted"]):
        for each in (row, *row["by_limit"]):
            _drop(each, "elo_low", "elo_high", "training_share", "error_of_games", "games_saved")
    if study := results.get("published_study"):
        _published_study(study)
        results["has_its_recipe"] = True


def _published_study(study: Plain) -> None:
    _drop(study, "training_noise", "explanation_noise", "dose_line")
    study["noise"] = copy.deepcopy(_NOISE_OF_THE_RELEASED_NETS)
    study["control_drop"] = None
    study["removed_shares"] = study.get("removed_shares") or {}


def _shipped_nets_2(catalogue: Plain, _: Path) -> None:
    if catalogue.get("study"):
        _published_study(catalogue["study"])
        generation, regular = catalogue["data"]["spec"]["settings"], catalogue["nets"]["regular"]
        catalogue["studied_nets"] = {"generation": generation, "recipe": regular["identity"]["recipe"]}


@contextmanager
def _resealed(manifest: Plain, is_intact: bool) -> Iterator[None]:
    """A manifest that was edited stays recognisable as such."""
    yield
    manifest["seal"] = seal_of(manifest) if is_intact else ""


def _manifest_1(manifest: Plain, path: Path) -> None:
    """It had no seal, which passes only among files as old, and it listed neither the plan nor the links to nets."""
    is_among_its_own = _beside(path, "results.json").get("version", 1) == 1 and "seal" not in manifest
    with _resealed(manifest, is_among_its_own):
        if _beside(path, "plan.json").get("version") == 1:
            manifest["files"]["plan.json"] = sha256_of(path.with_name("plan.json"))
        links = [link for link in path.parent.glob("**/nets/*.npz") if link.is_symlink()]
        manifest["links"] = {link.relative_to(path.parent).as_posix(): str(link.readlink()) for link in links}
        last_command = {name: manifest[name] for name in ("runtime", "images", "software") if name in manifest}
        manifest["made_with"]["games"] = [last_command]


def _manifest_2(manifest: Plain, _: Path) -> None:
    with _resealed(manifest, manifest.get("seal") == seal_of(manifest)):
        if manifest["kind"] in ("gauntlet", "study"):
            _complete_settings(manifest["settings"], manifest["kind"])


def _net_records_1(records: Plain, path: Path) -> None:
    made_with = _beside(path, "manifest.json").get("made_with", {})
    records["made_with"] = {kind: made_with[kind] for kind in ("data", "trained", "erased") if kind in made_with}


def _net_records_in(results: Plain) -> Plain:
    """The first release had no such file, and recorded its nets only in its results."""
    trainings = {(each["net"], each["seed"]): each for each in results.get("training") or ()}
    erasures = {(f"erased_{each['concept']}", each.get("seed")): each for each in results.get("erasure") or ()}
    names = {results["baseline"], *(arm["name"] for arm in results["arms"])}
    nets = []
    for seed, hashes in zip(results["provenance"]["seeds"], results["provenance"]["nets"], strict=True):
        for name in filter(names.__contains__, hashes):
            making = {"training": trainings.get((name, seed)), "erasure": erasures.get((name, seed))}
            nets.append({"name": name, "seed": seed, "sha256": hashes[name], **making})
    return {"nets": nets}


def _report_1(report: Plain, _: Path) -> None:
    report.update(drawn_by="an earlier release", drawn_from=None)


def _explanation_1(explanation: Plain, _: Path) -> None:
    _drop(explanation, "training_noise", "rows", "excesses", "decisions", "message")


def _design_1(design: Plain, _: Path) -> None:
    _complete_settings(design["settings"], "planned")


def _part_1(part: Plain, _: Path) -> None:
    """Every probe has two classes, but chance was recorded as a third for some."""
    if predictors := part.get("predictors"):
        for probe in (*predictors["papers_probes"], *predictors["profiles_probes"]):
            _drop(probe, "chance")


def _findings_1(findings: Plain, _: Path) -> None:
    if importance := findings["importance"]:
        _drop(importance, "curve")
        for row in importance["concepts"]:
            row["outcomes"] = {}


def profile_of_any_release(profile: dict[str, object]) -> dict[str, object]:
    """The profile that a run stores in about/ used to name the one kind of control that an erasure has."""
    return {name: value for name, value in profile.items() if (name, value) != ("erasure_control", "output")}


def _settings_3(settings: Plain) -> None:
    """No restricted net played its control."""
    _drop(settings, "erasure_control")
    settings["direct"] = 0
    settings["deep"] = settings.get("deep", {}) | {"direct": None}


def _spelled_out(content: object, *_: object) -> None:
    """Renames `freedom` wherever a noise is stored."""
    if isinstance(content, dict) and "freedom" in content:
        content["degrees_of_freedom"] = content.pop("freedom")
    for each in content.values() if isinstance(content, dict) else ():
        _spelled_out(each)


def _plan_3(plan: Plain, _: Path) -> None:
    _drop(plan, "erasure_control")
    _settings_3(plan["commands"]["settings"])


def _net_records_2(records: Plain, path: Path) -> None:
    plan = _beside(path, "plan.json")
    _with_own_records(records["nets"], plan.get("erasure_control", "disturbance" if plan else "output") == "output")


def _with_own_records(nets: list[Plain], is_fair: bool) -> None:
    """Each method had a field of its own."""
    for net in nets:
        training, erasure = net.pop("training", None), net.pop("erasure", None)
        net["making"] = dict(training) if training else erasure and erasure | {"has_fair_control": is_fair}
        net["removed_share"] = net["making"].pop("removed_share") if training else None


def _results_3(results: Plain, _: Path) -> None:
    run, settings = results["provenance"], results["provenance"]["settings"]
    if run["kind"] == "autoencoder":
        return
    results["nets"] = _net_records_in(results)["nets"]
    _with_own_records(results["nets"], settings["erasure_control"] == "output")
    _settings_3(settings)
    _drop(results, "training", "erasure", "paper_cost")
    _drop(results.get("published_study") or {}, "probe_losses")
    if settings["method"] == "erase" and len(run["seeds"]) > 1:  # these now share the noise among their concepts
        _drop(results, "rows", "contrasts", "noise", "training_noise", "explained")
    match = settings["match"]
    games = 2 * len(run["seeds"]) * match["games"] * len(match["depths"] + match["nodes"])
    results["verdicts"] = {arm["concept"]: [games] for arm in results["arms"] if arm["kind"] == "control"}
    for each in (results, *results.get("explained", ())):
        _spelled_out(each)


def _shipped_nets_3(catalogue: Plain, _: Path) -> None:
    _drop(catalogue.get("study") or {}, "probe_losses")
    _spelled_out(catalogue)


def _manifest_3(manifest: Plain, _: Path) -> None:
    with _resealed(manifest, manifest.get("seal") == seal_of(manifest)):
        if manifest["kind"] in ("gauntlet", "study"):
            _settings_3(manifest["settings"])


def _design_2(design: Plain, _: Path) -> None:
    design["key"] = lasting_key(design)
    _settings_3(design["settings"])


def _findings_2(findings: Plain, _: Path) -> None:
    """The costs are kept, so that they are still checked against the parts."""
    _drop(findings, "checks", "in_depth", "prediction")
    if importance := findings["importance"]:
        costs = [row["outcomes"].get("drop", {}).get("excess", {}) for row in importance.pop("concepts")]
        importance["contrasts"] = [{"extra_drop": cost.pop("value"), **cost} if cost else {} for cost in costs]
        _drop(importance, "training_share")
        _spelled_out(importance)


def _unchanged(*_: object) -> None:
    """Version 2 only added fields that may be absent."""


# For each format, the step from version 1 to 2, then from 2 to 3, and so on.
_STEPS: dict[str, list[Callable[[Any, Path], None]]] = {
    "": [],
    "ratings": [_ratings_1],
    "plan": [_plan_1, _plan_2, _plan_3],
    "results": [_unchanged, _results_2, _results_3],
    "manifest": [_manifest_1, _manifest_2, _manifest_3],
    "net records": [_net_records_1, _net_records_2],
    "report": [_report_1],
    "explanation": [_explanation_1, _spelled_out],
    "design": [_design_1, _design_2],
    "part": [_part_1, _spelled_out],
    "findings": [_findings_1, _findings_2],
    "shipped nets": [_unchanged, _shipped_nets_2, _shipped_nets_3],
}


def newest_version(form: str) -> int:
    return 1 + len(_STEPS[form])


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise BadFile(path, f"is damaged: {error.args[0]} is missing") from None
    except (TypeError, ValueError, AttributeError) as error:
        raise BadFile(path, f"is damaged: a field has the wrong form ({error})") from None


def migrated(form: str, version: int, content: Plain, path: Path) -> Plain:
    """Returns the content of the file at `path` in the newest version of its format."""
    with _naming_damage(path):
        for step in _STEPS[form][version - 1 :]:
            step(content, path)
    return content


def in_place_of(form: str, path: Path) -> Plain | None:
    """Returns the content for a file that is missing only because the run is older than its format."""
    if form != "net records" or path.exists() or (results := _beside(path, "results.json")).get("version") != 1:
        return None
    with _naming_damage(path.with_name("results.json")):
        return migrated(form, 1, _net_records_in(results), path)
