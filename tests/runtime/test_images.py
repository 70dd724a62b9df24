"""The images' tags, and handing images on, against stand-ins."""

import gzip
import os
import re
import shutil
import tomllib
from pathlib import Path

import pytest

from testbed.api import images
from testbed.base import machine
from testbed.base.errors import BadFile, UserError
from testbed.runtime.docker.recipes import KINDS, ImageRecipe
from tests.helpers import ROOT, edit_json, finish, read_json, refusal, run, slow, start
from tests.stand_ins.docker_images import BASE_DIGEST
from tests.stand_ins.dockerfile import STAGES, run_for, words_of

MATCH = ("match", "classical", "classical", "--depths", 1, "--games", 2, "--runtime", "docker", "--out")
OCI = "org.opencontainers.image"


def default_tags():
    return {kind: ImageRecipe(kind).tag for kind in KINDS}


@pytest.mark.parametrize(
    ("file", "changed"),
    [
        ("constraints.txt", KINDS),
        ("setup.py", KINDS),
        ("docker/scripts/system.sh", KINDS),
        ("docker/Dockerfile", KINDS),
        ("nets/manifest.json", ("full",)),
        ("README.md", ()),
    ],
)
def test_a_tag_changes_with_what_goes_into_its_image(tmp_path, monkeypatch, file, changed):
    before = default_tags()
    shutil.copytree(ROOT / "docker", tmp_path / "docker")
    (tmp_path / "nets").mkdir()
    for path in [*filter(Path.is_file, ROOT.iterdir()), ROOT / "nets/manifest.json"]:
        shutil.copy(path, tmp_path / path.relative_to(ROOT))
    with (tmp_path / file).open("a") as edited:
        edited.write("\n")
    monkeypatch.setattr(machine, "checkout", lambda: tmp_path)
    assert tuple(kind for kind, tag in default_tags().items() if tag != before[kind]) == changed


def test_a_dry_run_needs_no_engine_and_each_argument_changes_the_tags_that_it_should(no_docker):
    plain = run("images", "--dry-run")["tags"]
    assert plain == default_tags()

    def changed(engine="debian", arch=None, base=None, device="cpu"):
        tags = images.planned(images.recipes(KINDS, engine, arch, base, device)).tags
        return {kind: tag for kind, tag in tags.items() if tag != plain[kind]}

    assert changed(base="debian:12").keys() == set(KINDS) and changed(device="cuda").keys() == {"trainer", "full"}
    assert changed("source", "x86-64").keys() == {"engine", "full"}
    assert changed("source", "x86-64")["engine"] != changed("source", "x86-64-avx2")["engine"]
    assert "cannot be given together" in refusal("images", "--prune", "--load", "a.tar")


@pytest.mark.parametrize("kind", KINDS)
def test_editing_the_source_reinstalls_no_dependency(kind):
    def holds_source(name):
        held = name in STAGES and holds_source(STAGES[name].parent)
        for verb, words in STAGES[name].steps if name in STAGES else ():
            assert not (held and verb == "RUN" and re.search("system|dependencies|torch|stockfish", words[0])), words
            held |= verb == "COPY" and (words[0] == "testbed" or holds_source(words[0].partition("--from=")[2]))
        return held

    assert holds_source(kind)


def test_no_builder_installs_torch_for_the_engine_image():
    assert "/build/torch.sh" in words_of("trainer", "RUN")
    assert not [stage for stage in run_for("engine") if "/build/torch.sh" in words_of(stage, "RUN")]


def test_the_full_image_has_every_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {
        re.match(r"[\w.-]+", each)[0] for each in project["dependencies"] + project["optional-dependencies"]["cluster"]
    }
    assert needed - {"torch"} <= set(re.findall(r"[\w.-]+", (ROOT / "docker/scripts/dependencies.sh").read_text()))


def test_images_are_built_once_with_their_labels_and_nothing_of_the_users(engine):
    built = run("images")
    assert built["tags"] == default_tags() and built["images"] == {k: engine.names[t] for k, t in built["tags"].items()}
    labels = engine.labels_of(built["images"]["full"])
    assert (labels[f"{OCI}.base.name"], labels[f"{OCI}.base.digest"]) == ("debian:12.11-slim", BASE_DIGEST)
    files = engine.builds[-1]["files"]
    assert {"engines/stockfish-15.1.toml", "nets/regular-3.npz"} <= set(files)
    assert not [name for name in files if name.startswith((".git", ".venv", ".cache", "runs", "engines/bin"))]
    assert not [name for name in files if name.endswith(".so")]
    assert run("images") == built and len(engine.builds) == 3


@slow
def test_runs_use_the_engine_that_was_built_last_and_the_other_keeps_its_tag(engine):
    def engine_of(*arguments):
        built = images.build(images.recipes(["engine"], *arguments, None, "cpu")).images["engine"]
        run(*MATCH, "out")
        assert engine.created[-1]["Image"] == built
        return built

    debian = images.build([ImageRecipe("engine")]).images["engine"]
    assert engine_of("source", "x86-64-avx2") != debian == engine_of("debian", None)
    assert [(build["ENGINE"], build.get("ARCH")) for build in engine.builds] == [
        ("debian", None),
        ("source", "x86-64-avx2"),
    ]


@slow
def test_a_run_verifies_on_another_machine_only_in_its_own_image(new_engine):
    new_engine()
    run(*MATCH, "out")
    manifest = read_json(Path("out/manifest.json"))
    recorded = manifest["images"]["engine"]
    assert manifest["image_sources"]["engine"]["base"] == f"debian:12.11-slim@{BASE_DIGEST}"
    assert run("images", "--save", "images.tar", "--of", "out")["images"] == {"engine": recorded}

    elsewhere = new_engine()
    assert images.build([ImageRecipe("engine")]).images["engine"] != recorded  # though it has the same tag
    assert run(*MATCH, "out")["games_reused"] == 2  # an image that played no game must not pass for the run's
    err = refusal("verify", "out", "--runtime", "docker")
    assert recorded in err and "--save FILE --of DIR" in err and len(elsewhere.created) == 1

    Path("images.tar.gz").write_bytes(gzip.compress(Path("images.tar").read_bytes()))
    assert run("images", "--load", "images.tar.gz")["images"] == {"engine": recorded}
    verified = run("verify", "out", "--runtime", "docker", "--all", env=os.environ | {"STOCKFISH": "/absent"})
    assert verified["ok"] and verified["games_replayed"] == 2
    assert verified["images"] == [recorded] == [elsewhere.created[-1]["Image"]]

    edit_json(Path("out/ratings.json"), lambda ratings: ratings["rows"][0].update(wins=9))
    status, _, err = finish(start("verify", "out", "--runtime", "docker"))
    assert status == 1 and err.count("ratings.json: has changed since it was written") == 1


@slow
def test_a_run_without_an_image_is_not_verified_in_one(engine):
    run(*MATCH[:-3], "--out", "out")
    assert "no games that are known to have been played in a container" in refusal(
        "verify", "out", "--runtime", "docker"
    )


@pytest.mark.parametrize("is_oci", [False, True])
def test_a_damaged_or_foreign_archive_loads_nothing(new_engine, is_oci):
    first = new_engine()
    first.saves_as_oci = is_oci
    built = images.build([ImageRecipe("engine"), ImageRecipe("full")])
    assert images.save(Path("good.tar"), KINDS, None) == built
    good, (config, layer) = Path("good.tar").read_bytes(), first.images[built.images["full"]]
    foreign = b"".join(first.ImageGetAll({"names": ["debian:12.11-slim"]})[1])

    elsewhere = new_engine()
    for content, cause in (
        (good.replace(layer, layer.upper()), "does not have its hash"),
        (good.replace(config, config.replace(b"TORCH=cpu", b"TORCH=gpu")), "does not have its hash"),
        (good[: good.index(layer) + 10], "is cut off"),
        (b"<html>", "is not an archive of images"),
        (foreign, "holds debian:12.11-slim, which is not an image of the testbed"),
    ):
        Path("bad.tar").write_bytes(content)
        with pytest.raises(BadFile, match=cause):
            images.load(Path("bad.tar"))
    assert not elsewhere.images and images.load(Path("good.tar")) == built


@slow
def test_an_image_from_a_registry_is_named_by_digest_and_recorded_with_it(new_engine):
    first, name = new_engine(), f"registry.test/me/engine@sha256:{'a' * 64}"
    pushed = images.build([ImageRecipe("engine")]).images["engine"]
    elsewhere = new_engine()
    elsewhere.registry[name] = first.images[pushed]
    with pytest.raises(UserError, match="a tag can move"):
        images.pull(["registry.test/me/engine:latest"])
    with pytest.raises(UserError, match="could not be pulled: manifest for"):
        images.pull([name.replace("aaaa", "cccc")])
    assert run("images", "--pull", name)["images"] == {"engine": pushed}
    run(*MATCH, "out")
    assert elsewhere.created[-1]["Image"] == pushed and not elsewhere.builds
    new_engine()
    assert f"testbed images --pull {name}" in refusal("verify", "out", "--runtime", "docker")


def test_pruning_removes_our_outdated_images_and_no_others(engine):
    images.build([ImageRecipe("engine"), ImageRecipe("engine", engine="source", arch="x86-64")])
    images.prune(dry_run=False)  # their stages
    earlier, first_release, busy = (f"nnue-testbed-trainer:{digit * 12}" for digit in "012")
    labels = {"nnue-testbed.tag": earlier, "nnue-testbed.arguments": "BASE=debian:12.11-slim"}
    engine.add_image(labels, "built-on-ours:latest", "nnue-testbed-trainer:for-the-paper")
    engine.containers["running"] = {"config": {"Image": engine.add_image(labels, busy)}}
    kept = set(engine.names)
    engine.add_image(labels, earlier)
    engine.add_image(None, first_release)
    assert images.prune(dry_run=True).removed == [earlier, first_release, busy] and earlier in engine.names
    assert run("images", "--prune")["removed"] == [earlier, first_release] and set(engine.names) == kept
    engine.containers.clear()


def test_pruning_removes_the_stages_of_our_builds_and_no_other_untagged_image(engine):
    built = images.build([ImageRecipe("full")]).images["full"]
    stages = set(engine.images) - set(engine.names.values())
    engine.add_image(engine.labels_of(built))  # as one that was loaded by its id, to verify a run
    engine.add_image({"somebody": "else"})
    kept = set(engine.images) - stages
    assert stages and set(images.prune(dry_run=True).removed) == stages <= set(engine.images)
    assert set(images.prune(dry_run=False).removed) == stages and set(engine.images) == kept
