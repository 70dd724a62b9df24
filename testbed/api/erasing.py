"""Erasing a concept from one net."""

from pathlib import Path

from testbed.api.arguments import ConceptLike, File, as_concept
from testbed.api.nets import sample_file
from testbed.base import machine
from testbed.base.errors import BadFile
from testbed.base.job import Workplace
from testbed.board.positions import Positions
from testbed.concepts.catalogue import Concept
from testbed.engine.nets import find_net, load_playable_net, weights_file
from testbed.erasure.jobs import CONTROL_FILE, ERASED_FILE, EraseConcept
from testbed.erasure.records import ErasureFindings
from testbed.files.paths import optional_path, other_than, user_path
from testbed.generation.sampling import SAMPLE_FILE
from testbed.nnue.architecture import Net
from testbed.nnue.netfile import check_net_output, check_playable, read_net
from testbed.runtime.cache import Finished, scratch_folder
from testbed.runtime.choice import RuntimeChoice
from testbed.runtime.inputs import official_file
from testbed.training.net_files import save_net


def _check_outputs(source: Path | None, out: Path, control: Path | None) -> None:
    for path in filter(None, (out, control)):
        check_net_output(other_than(path, source))
    if control and out.resolve() == control.resolve():
        raise BadFile(out, "cannot hold both the erased net and its control")


def erase_named(
    name: str,
    concept: Concept,
    positions: Path | None,
    sample: int,
    out: Path,
    control: Path | None,
    seed: int,
    where: RuntimeChoice,
) -> Finished[ErasureFindings]:
    """Makes an erasure whose inputs are all files and text, so that it can run in any runtime."""
    with where.opened() as runtime, scratch_folder() as scratch:
        net = weights_file(name, lambda: official_file(runtime))
        read_net(net)  # a bad net or output fails before the positions are read
        _check_outputs(net, out, control)
        drawn = sample_file(positions, sample, seed, runtime).folder / SAMPLE_FILE
        job = EraseConcept(label="the erasure", net=net, positions=drawn, concept=concept.text, seed=seed)
        finished = runtime.perform(job, Workplace(scratch, runtime.slots(1)))
        for made, path in ((ERASED_FILE, out), (CONTROL_FILE, control)):
            if path:
                save_net(path, read_net(scratch / made))
    return finished


def erase(
    net: Net | File,
    concept: ConceptLike,
    positions: Positions,
    out: File,
    control: File | None = None,
    seed: int = 1,
    jobs: int | None = None,
) -> ErasureFindings:
    """Writes the net with the concept erased, and its control if asked. Returns what probes read in them.

    >>> api.erase("official", "queen", positions, "no_queen.nnue")  # doctest: +SKIP
    """
    erased_concept, out, control = as_concept(concept), user_path(out), optional_path(control)
    _check_outputs(None if isinstance(net, Net) else find_net(net), out, control)
    original = net if isinstance(net, Net) else load_playable_net(net)
    check_playable(original)

    from testbed.erasure.measuring import erase_concept  # late, because it imports the probes

    erased, random, findings = erase_concept(original, erased_concept, positions, seed, machine.workers(jobs))
    save_net(out, erased)
    if control:
        save_net(control, random)
    return findings
