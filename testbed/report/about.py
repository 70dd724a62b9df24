"""The files in about/: a run's resolved profile, the command that repeats it, and how to cite it."""

from pathlib import Path

import tomli_w

from testbed.base.records import Plain
from testbed.concepts.catalogue import AUTOENCODER_CONCEPTS, PAPER_CONCEPTS
from testbed.experiment import paper
from testbed.experiment.manifest import Manifest
from testbed.experiment.results import Results
from testbed.experiment.run_folder import RunFolder

PROFILE, COMMAND, CITATION = ABOUT_FILES = ("about/profile.toml", "about/repeat.sh", "about/citation.bib")

YEAR_OF_THE_VERSION = 2026
_OF_THE_PAPER = (*PAPER_CONCEPTS, *AUTOENCODER_CONCEPTS)  # these cannot be defined anew, and never change


def about_files(results: Results, manifest: Manifest) -> dict[str, bytes]:
    texts = {PROFILE: _profile(results), COMMAND: _command(results), CITATION: _citation(manifest)}
    return {name: text.encode(errors="replace") for name, text in texts.items()}


def _profile(results: Results) -> str:
    """It extends no other, so later defaults do not change it."""
    run, settings = results.provenance, results.provenance.settings.before_spreading
    values = settings.model_dump(mode="json", exclude={"name", "deep"}, exclude_none=True)
    values |= {
        "concepts": [concept.name for concept in results.concepts],
        "define": {each.name: each.definition for each in results.concepts if each.name not in _OF_THE_PAPER},
        "controls": [arm.concept for arm in results.arms if arm.is_control] or False,
        "targeted": bool(results.targeted),
    }
    files = {
        "data": [file.name for file in run.data if file.name],
        "book": run.book.name if run.book else None,
        "net": run.net,
        "positions": run.positions.name,
        "nets": _own_nets(results) if results.method.nets_are_given else None,
    }
    return tomli_w.dumps({"version": 1, **values, **{kind: named for kind, named in files.items() if named}})


def _own_nets(results: Results) -> Plain:
    """Returns the run's own copies, seen from about/."""
    run = RunFolder(Path(".."))
    return {
        name: [run.match(part).net_file(nets[name]).as_posix() for part, nets in enumerate(results.provenance.nets)]
        for name in (results.baseline, *(arm.name for arm in results.arms))
    }


def _command(results: Results) -> str:
    return (
        "#!/bin/sh\n"
        "# Repeats this run in the folder that you name. Any files that profile.toml names must be beside it.\n"
        f"exec testbed {results.provenance.kind} "
        '--profile "$(dirname "$0")/profile.toml" --out "${1:?name a folder}"\n'
    )


def _citation(manifest: Manifest) -> str:
    version, source = (manifest.software.get(name, "unknown") for name in ("nnue-concept-testbed", "source"))
    commit = f", commit {manifest.commit}" if manifest.commit else ""
    return (
        "@misc{nnue_concept_testbed,\n"
        "  title = {{NNUE} concept testbed},\n"
        "  author = {{The NNUE concept testbed project}},\n"
        f"  year = {{{YEAR_OF_THE_VERSION}}},\n"
        f"  note = {{Version {version}{commit}, source hash {source}}}\n"
        "}\n\n"
        f"{paper.BIBTEX}"
    )
