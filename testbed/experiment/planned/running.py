"""Makes the parts that a study's folder lacks. Several processes can share a folder: each takes the next free part."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from testbed.base import progress
from testbed.base.software import software
from testbed.experiment.inputs import gather_inputs
from testbed.experiment.method import Inputs
from testbed.experiment.nets import Nets
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.planned.measuring import measure_predictors
from testbed.experiment.planned.plan import Part, StudyPlan
from testbed.experiment.planned.records import KEPT_MEASURES, PartResult, StoredMean, StoredSummary, stored_summaries
from testbed.experiment.playing import play
from testbed.experiment.profile import Profile
from testbed.experiment.searches import RuntimeSearches
from testbed.experiment.shipped import ShippedNets
from testbed.explaining.judging import Question, judge
from testbed.explaining.searching import SearchAll
from testbed.files.locks import locked_if_free
from testbed.runtime.cache import RuntimeFacts
from testbed.runtime.local import Runtime
from testbed.runtime.played_with import GAMES, played_with_any


def make_parts(plan: StudyPlan, profile: Profile, parts: Sequence[Part], runtime: Runtime, out: StudyFolder) -> None:
    _refuse_mixed_engines(plan, out)  # which also finds a damaged part before hours of work, not after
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
                _refuse_mixed_engines(plan, out)


def _refuse_mixed_engines(plan: StudyPlan, out: StudyFolder) -> None:
    out.refuse_unlike("builds of the engine", {name: result.engine for name, result in out.parts(plan).items()})


def _make_part(plan: StudyPlan, part: Part, inputs: Inputs, out: StudyFolder) -> PartResult:
    design = plan.design(part, inputs.profile)
    inputs = replace(inputs, concepts={concept.name: concept for concept in design.concepts})
    worths = design.method.worths(inputs.profile, design.concepts, inputs.runtime) if part.has_predictors else []
    worth = next(iter(worths), None)
    if plan.spares_games(worth):
        return PartResult(name=part.name, design=plan.key, software=software(), worth=worth)
    nets = Nets.of(dict(zip(design.nets, design.method.make_nets(inputs, design.nets), strict=True)))
    baselines = [sha256 for net, sha256 in nets.hashes.items() if not net.arm]
    earlier: dict[str, object] = {name: result.baselines for name, result in out.parts(plan).items()}
    out.refuse_unlike("regular nets", earlier | {part.name: baselines})
    play(design.matches, nets.files, {}, inputs, out.path)

    search, study = RuntimeSearches(inputs.runtime), ShippedNets().study
    matches = summarised(plan, part, out, search)
    search.stored().write(out.searches_of(part))
    shares = [each.removed_share or 0 for arm in part.arms for net, each in nets.known.items() if net.arm == arm]
    result = PartResult(
        name=part.name,
        design=plan.key,
        software=software(),
        worth=worth,
        engine=out.match_named(design.matches[0].folder).terms().engine,
        removed_shares=shares if design.method.can_remove_a_share else [],
        published_noise=study.noise if study and design.method.has_published_recipe(inputs) else None,
        matches=matches,
        predictors=measure_predictors(plan, design, nets, inputs, out) if part.has_predictors else None,
        edits=design.method.records(list(nets.known.values())) if design.method.takes_a_net else [],
    )
    if inputs.runtime.facts == RuntimeFacts(runtime="local"):
        return result
    of_games = played_with_any([out.path / match.folder for match in design.matches])
    return PartResult(**result.set_fields(), made_with=inputs.runtime.made_with | {GAMES: of_games})


def summarised(plan: StudyPlan, part: Part, out: StudyFolder, search: SearchAll) -> list[StoredSummary]:
    """Returns what the study keeps of a part's games. Those against the regular nets are judged on its concepts."""
    specs, names = plan.matches(part), [arm.name for arm in part.arms]
    matches = [out.match_named(match.folder) for match in specs]
    stored = [stored_summaries(match, spec.seed) for match, spec in zip(matches, specs, strict=True)]
    questions = [Question(plan.concept(name), matches[: plan.settings.seeds], names) for name in part.judged_on]
    for judged in judge(questions, search):
        for (name, figures), seed in itertools.product(judged.figures.items(), range(plan.settings.seeds)):
            means = {measure: figures[measure].seeds[seed].mean for measure in KEPT_MEASURES}
            kept = {measure: StoredMean(value=mean.value, error=mean.error) for measure, mean in means.items()}
            stored[seed][names.index(name)].judged[judged.question.concept.name] = kept
    return [summary for of_match in stored for summary in of_match]
