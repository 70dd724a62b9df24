"""Makes the parts that a study's folder lacks. Several processes can share a folder: each takes the next free part."""

from collections.abc import Sequence
from dataclasses import replace

from testbed.base import progress
from testbed.base.software import software
from testbed.experiment.design import Design, MatchSpec, players_of
from testbed.experiment.inputs import gather_inputs
from testbed.experiment.method import Inputs
from testbed.experiment.methods.retraining import METHOD as RETRAINING
from testbed.experiment.nets import Nets
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.measuring import measure_predictors
from testbed.experiment.planned.plan import Part, StudyPlan
from testbed.experiment.planned.records import PartResult
from testbed.experiment.planned.summarising import readings, summary_of
from testbed.experiment.playing import play
from testbed.experiment.profile import Profile
from testbed.experiment.searches import RuntimeSearches
from testbed.files.locks import locked_if_free
from testbed.nnue.netfile import nnue_sha256, read_net
from testbed.runtime.cache import RuntimeFacts
from testbed.runtime.local import Runtime
from testbed.runtime.played_with import GAMES, played_with_any


def make_parts(plan: StudyPlan, profile: Profile, parts: Sequence[Part], runtime: Runtime, out: StudyFolder) -> None:
    missing = [part for part in parts if not out.part_file(part).exists()]
    if not missing:
        return
    inputs = gather_inputs(profile, [], runtime)
    for part in missing:
        with locked_if_free(out.lock_file(part)) as is_ours:
            if is_ours and not out.part_file(part).exists():
                progress.note(f"Part {plan.parts.index(part) + 1} of {len(plan.parts)}: {part.name}")
                runtime.clear_leftovers(out.games / part.name)
                runtime.made_with.clear()
                _make_part(plan, part, inputs, out).write(out.part_file(part))


def part_design(plan: StudyPlan, part: Part, profile: Profile) -> Design:
    """Returns the design of a gauntlet with one arm."""
    matches = [
        MatchSpec(
            StudyFolder.match_name(part.name, seed),
            seed,
            plan.book_of(seed),
            players_of(RETRAINING, seed, [part.arm]),
            part.match,
        )
        for seed in profile.all_seeds
    ]
    return Design(profile, [plan.concept(part.arm.concept)], [part.arm], matches, "study")


def _make_part(plan: StudyPlan, part: Part, inputs: Inputs, out: StudyFolder) -> PartResult:
    design, seeds = part_design(plan, part, inputs.profile), inputs.profile.all_seeds
    inputs = replace(inputs, concepts={concept.name: concept for concept in design.concepts})
    made = design.method.make_nets(inputs, design.nets)
    nets = Nets(dict(zip(design.nets, made, strict=True)))
    out.refuse_other_baselines(plan, [nnue_sha256(read_net(net)) for net in nets.named(design.method.baseline)])
    play(design.matches, nets.files, {}, inputs, out.path)

    matches, search = [out.match(part.name, seed) for seed in seeds], RuntimeSearches(inputs.runtime)
    judged = readings(matches, [plan.concept(name) for name in part.judged_on], search)
    search.stored().write(out.searches_file(part))
    trainings = [net.training for net in made if net.training and net.training.net == part.arm.name]
    result = PartResult(
        name=part.name,
        design=plan.key,
        engine=matches[0].terms().engine,
        software=software(),
        removed_shares=[training.removed_share for training in trainings],
        published_noise=design.method.origins(inputs, made).published_noise,
        matches=list(map(summary_of, matches, seeds, judged)),
        predictors=measure_predictors(plan, design, nets, inputs, out) if part.has_predictors else None,
    )
    if inputs.runtime.facts == RuntimeFacts(runtime="local"):
        return result
    of_games = played_with_any([match.path for match in matches])
    return PartResult(**result.given(), made_with=inputs.runtime.made_with | {GAMES: of_games})
