"""Makes the parts that a study's folder lacks. Several processes can share a folder: each takes the next free part."""

from collections.abc import Sequence
from dataclasses import replace

from testbed.base import progress
from testbed.base.software import software
from testbed.experiment.inputs import gather_inputs
from testbed.experiment.method import Inputs, NetSpec
from testbed.experiment.methods.retraining import METHOD as RETRAINING
from testbed.experiment.plan import Plan
from testbed.experiment.planned.design import Design, Part
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.measuring import ConceptNets, measure_predictors
from testbed.experiment.planned.playing import play_seeds
from testbed.experiment.planned.records import PartResult
from testbed.files.locks import locked_if_free
from testbed.runtime.cache import RuntimeFacts
from testbed.runtime.local import Runtime
from testbed.runtime.played_with import GAMES, played_with_any


def make_parts(design: Design, plan: Plan, parts: Sequence[Part], runtime: Runtime, out: StudyFolder) -> None:
    missing = [part for part in parts if not out.part_file(part).exists()]
    if not missing:
        return
    inputs, _ = gather_inputs(plan, runtime)
    for part in missing:
        with locked_if_free(out.lock_file(part)) as is_ours:
            if is_ours and not out.part_file(part).exists():
                progress.note(f"Part {design.parts.index(part) + 1} of {len(design.parts)}: {part.name}")
                runtime.clear_leftovers(out.games / part.name)
                runtime.made_with.clear()
                _make_part(design, part, inputs, out).write(out.part_file(part))


def _make_part(design: Design, part: Part, inputs: Inputs, out: StudyFolder) -> PartResult:
    arm, seeds = part.arm, design.seeds
    concept = design.concept(arm.concept)
    wanted = [NetSpec(RETRAINING.baseline, seed, None) for seed in seeds]
    wanted += [NetSpec(arm.name, seed, arm) for seed in seeds]
    made = RETRAINING.make_nets(replace(inputs, concepts={concept.name: concept}), wanted)
    regular, challengers = made[: len(seeds)], made[len(seeds) :]
    nets = ConceptNets(
        concept,
        {seed: net.file for seed, net in zip(seeds, regular, strict=True)},
        {seed: net.file for seed, net in zip(seeds, challengers, strict=True)},
    )

    players = {seed: {RETRAINING.baseline: nets.regular[seed], arm.name: nets.restricted[seed]} for seed in seeds}
    judged_on = [design.concept(name) for name in part.judged_on]
    matches = play_seeds(part.name, players, part.match, judged_on, inputs, out)
    result = PartResult(
        name=part.name,
        design=design.key,
        engine=out.match(part.name, seeds[0]).terms().engine,
        software=software(),
        removed_shares=[net.training.removed_share for net in challengers if net.training],
        matches=matches,
        predictors=measure_predictors(design, nets, inputs, out) if part.has_predictors else None,
    )
    if inputs.runtime.facts == RuntimeFacts(runtime="local"):
        return result
    of_games = played_with_any([out.match(part.name, seed).path for seed in seeds])
    return PartResult(**result.given(), made_with=inputs.runtime.made_with | {GAMES: of_games})
