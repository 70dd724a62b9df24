"""Concepts and probes from Python."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from testbed.api.arguments import ConceptLike, File, as_concept, as_positions
from testbed.api.display import Examples, ProbeRows
from testbed.base import progress
from testbed.base.errors import UserError
from testbed.board.positions import Positions
from testbed.concepts.catalogue import Concept, built_in, find_concepts, spelling
from testbed.concepts.examples import find_examples
from testbed.concepts.targets import BUILT_IN_TARGETS, Target, find_targets
from testbed.nnue.architecture import Net
from testbed.probing.own import OwnLabels
from testbed.probing.taps import Untrained
from testbed.runtime.local import Runtime

NetLike = Net | Untrained | File
QuestionLike = ConceptLike | Target | NDArray[Any] | Mapping[str, NDArray[Any]]


def _questions(given: object, positions: int) -> list[Concept | Target | OwnLabels]:
    """Returns the concepts, targets and own labels that an argument stands for."""
    if isinstance(given, Target):
        return [given]
    if isinstance(given, str):
        is_target = spelling(given) in BUILT_IN_TARGETS.keys() - built_in().keys()
        return [*find_targets([given])] if is_target else [*find_concepts([given])]
    if callable(given):
        return [as_concept(given)]
    if isinstance(given, Mapping) and given:
        return [OwnLabels.checked(str(name), values, positions) for name, values in given.items()]
    if isinstance(given, list | tuple) and given and not isinstance(given[0], int | float | np.number | np.bool_):
        if len(given) == positions and all(isinstance(each, str) for each in given) and len(set(given)) < positions:
            return [OwnLabels.checked("labels", given, positions)]  # classes as words, which it refuses
        return [question for each in given for question in _questions(each, positions)]
    return [OwnLabels.checked("labels", given, positions)]


def labels(concept: ConceptLike | Target, positions: Positions) -> NDArray[Any]:
    """Returns a value for each position: a bool for a concept, and a whole number for a target.

    >>> in_check = api.labels(lambda board: board.is_check(), positions)
    """
    positions = as_positions(positions)
    question, *others = _questions(concept, len(positions))
    if others or isinstance(question, OwnLabels):
        raise UserError("labels needs one concept or one target")
    return question(positions)


def examples(concept: ConceptLike, positions: Positions, count: int = 4, seed: int = 1) -> Examples:
    """Returns the FENs of up to `count` positions `with` the concept, and of as many `without`.

    >>> len(api.examples("bishop_pair", positions)["with"])
    4
    """
    if count < 1:
        raise UserError(f"count must be at least 1, but is {count}")
    asked = as_concept(concept)
    found = find_examples(asked, as_positions(positions), count, seed)
    if not (found.having and found.lacking):
        progress.warn(f"{asked.name} holds in {'all' if found.having else 'none'} of these positions")
    return Examples(found.plain())


def probe(
    net: NetLike | Sequence[NetLike],
    concept: QuestionLike | Sequence[QuestionLike],
    positions: Positions,
    jobs: int | None = None,
    **settings: object,
) -> ProbeRows:
    """Returns a row for each concept, net, layer and probe. `settings` are those of a profile's [probing] table.

    `net` may be a list, or a folder of snapshots. `concept` may be a target, an array with a label for each position,
    a dictionary of such arrays, or a list. `tap` may be a list or "all", and `probes` may hold scikit-learn estimators.

    >>> table = api.probe("regular", "queen", positions, probes=["ridge"]).to_frame()
    """
    from testbed.api.sweeps import plan_sweep, probe  # which imports scikit-learn and LightGBM

    positions = as_positions(positions)
    questions = _questions(concept, len(positions))
    nets: Sequence[object] = net if isinstance(net, list | tuple) and not isinstance(net, Untrained) else [net]
    sweep = plan_sweep(nets, settings, Runtime(jobs))
    rows = probe(sweep, questions, positions, sweep.settings.sample if "sample" in settings else None)
    return ProbeRows(row.plain() for row in rows)
