"""Makes nets/: the shipped nets, and the figures of our study. Nets that are there are not trained again.

.venv/bin/python studies/ship.py

The rule for which nets are shipped is in nets/README.md. The generated games' player is made too, if it is missing.
"""

import tempfile
import zipfile
from pathlib import Path

from published import RESULTS, published_study

from testbed import api
from testbed.base import machine
from testbed.concepts.catalogue import PAPER_CONCEPTS, built_in
from testbed.experiment.design import gauntlet_design
from testbed.experiment.inputs import gather_inputs
from testbed.experiment.method import MadeNet, NetSpec
from testbed.experiment.nets import Nets
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.profile_files import load_profile
from testbed.experiment.shipped import CATALOGUE, Catalogue, ShippedData, ShippedNet, StudiedNets
from testbed.files.hashes import sha256_of
from testbed.generation.data import NARROW_PLAYER
from testbed.nnue.netfile import nnue_sha256, read_net
from testbed.runtime.local import Runtime

OF_EVERY_SEED = ("regular", "without_bishop_pair", "control_bishop_pair")
OF_THE_FIRST_SEED = (*(f"without_{concept}" for concept in PAPER_CONCEPTS), "control_rook_pair")


def is_shipped(net: NetSpec) -> bool:
    return net.name in OF_EVERY_SEED or (net.seed == 1 and net.name in OF_THE_FIRST_SEED)


def repack(net: Path, out: Path) -> None:
    """LZMA finds the copies among a net's king squares, which makes it less than half as large."""
    with zipfile.ZipFile(net) as source, zipfile.ZipFile(out, "w") as packed:
        for member in source.namelist():
            packed.writestr(zipfile.ZipInfo(member), source.read(member), zipfile.ZIP_LZMA)


def make_player() -> None:
    with tempfile.TemporaryDirectory() as folder:
        trained = Path(folder) / NARROW_PLAYER.name
        api.train(trained, profile=NARROW_PLAYER.with_suffix(".toml"))
        repack(trained, NARROW_PLAYER)


def shelved(net: NetSpec, made: MadeNet) -> tuple[str, ShippedNet]:
    """Copies the net to nets/."""
    name = net.name if net.seed == 1 else f"{net.name}-{net.seed}"
    file = machine.nets_folder() / f"{name}.npz"
    if made.file != file:
        repack(made.file, file)
    assert made.making
    hashes = {"sha256": sha256_of(file), "nnue_sha256": nnue_sha256(read_net(file))}
    return name, ShippedNet(
        **made.making.set_fields(ShippedNet), **hashes, removed_share=made.removed_share or 0, device="cpu"
    )


def ship() -> None:
    study = StudyFolder(RESULTS)
    studied = study.plan().settings
    profile = load_profile(seeds=studied.seeds, shared_controls=False)
    design = gauntlet_design(profile, [built_in()[name] for name in PAPER_CONCEPTS], "study")
    inputs = gather_inputs(profile, design.concepts, Runtime())
    wanted = list(filter(is_shipped, design.nets))
    made = design.method.make_nets(inputs, wanted)
    nets = dict(map(shelved, wanted, made))
    known = Nets.of(dict(zip(wanted, made, strict=True))).known
    data = ShippedData(**design.method.data_files(inputs, list(known.values()))[0].set_fields(ShippedData))
    studied_nets = StudiedNets(generation=studied.generation, recipe=studied.training)
    catalogue = Catalogue(data=data, study=published_study(study), studied_nets=studied_nets, nets=nets)
    catalogue.write(machine.nets_folder() / CATALOGUE)


if __name__ == "__main__":
    if not NARROW_PLAYER.exists():
        make_player()
    ship()
