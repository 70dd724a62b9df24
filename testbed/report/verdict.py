"""Words a run's findings: one sentence with the answer, a few lines that describe the nets, and what to run next.

A line has at most one interval, and no word that needs the glossary.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from testbed.base.progress import duration
from testbed.base.spelling import spelled
from testbed.concepts.catalogue import ConceptText, is_built_in, warnings_about
from testbed.concepts.functions import is_stand_in
from testbed.experiment import side_figures
from testbed.experiment.arms import main_arms
from testbed.experiment.design import DEFAULT_METHOD
from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.link import MEAN_PROBE
from testbed.experiment.results import Results
from testbed.experiment.rows import ArmRow
from testbed.explaining.records import Excess, ExplainedRow, Explanation
from testbed.report.parts import Verdict
from testbed.report.sections import costs
from testbed.report.sections.worth import too_small, worth_lines
from testbed.report.table import interval, number
from testbed.stats.estimate import holm, is_significant

SMOKE = "This is a smoke run, and so no finding: its nets and games are too few and too small to mean anything."


@dataclass(frozen=True)
class ThisUser:
    """What a suggestion knows of the command that has just run. A stored report must read the same anywhere."""

    folder: str
    flags: Sequence[str]  # that say where it runs
    seconds: float | None  # that the suggested command would take


def verdict(results: Results, user: ThisUser | None = None) -> Verdict:
    time = f" allow about {duration(user.seconds)} and" if user and user.seconds else ""
    unplayed = list(map(too_small, results.unplayed))
    if results.is_smoke:
        if _has_a_function(results):
            next_step = "For a finding, repeat the call without `profile`. `dry_run=True` gives its time."
        else:
            next_step = f"For a finding,{time} run `{_with_default_settings(results, user)}`."
        return Verdict(SMOKE, {}, [*unplayed, next_step])
    answer, lines = _of_one(results) if len(results.concepts) == 1 else _of_several(results)
    notes = [*unplayed, _basis(results)]
    if results.method.is_the_papers:
        flag = spelled("--method=ignore", portable=user is None)
        notes.append(f"This run asks what a net must see in training. To ask what the knowledge is worth, add {flag}.")
    if size := results.to_settle:
        notes.append(
            f"It would take {size.seeds} seeds to show a cost of {size.cost:.0f} Elo four times in five. "
            "Choose a size once, because every further verdict faces a stricter test."
        )
        more_nets = " add seeds to [nets] and" if results.method.nets_are_given else ""
        notes.append(f"For such a run,{time or more_nets} type `{_with_seeds(results, size.seeds, user)}`.")
    return Verdict(answer, lines, notes)


def _has_a_function(results: Results) -> bool:
    """Says whether some concept is a Python function, which no command can name."""
    return any(is_stand_in(concept.definition) for concept in results.concepts)


def _with_default_settings(results: Results, user: ThisUser | None) -> str:
    own = [each for each in results.concepts if not is_built_in(each.name, each.definition)]
    words = [*(each.name for each in results.concepts), *(f"--define={each.name}={each.definition}" for each in own)]
    if results.method.name != DEFAULT_METHOD and not results.method.nets_are_given:
        words.append(f"--method={results.method.name}")
    words += [f"--net={results.provenance.net}"] if results.provenance.net else []
    return _command(results, words, user)


def _with_seeds(results: Results, seeds: int, user: ThisUser | None) -> str:
    """Returns the command that extends the run. That keeps its settings, but knows its files only by name."""
    run = results.provenance
    if _has_a_function(results):
        return f"api.{run.kind}(..., seeds={seeds})"
    flags = [f"--profile={run.settings.name}.toml"] if results.method.nets_are_given else []
    flags += [f"--data={file.name}" for file in run.data if file.name]
    flags += [f"--net={run.net}"] if run.net else []
    flags += [f"--book={run.book.name}"] if run.book else []
    flags += [f"--positions={run.positions.name}"] if run.positions.name else []
    return _command(results, [f"--out={user.folder if user else 'THIS_FOLDER'}", *flags, f"--seeds={seeds}"], user)


def _command(results: Results, words: Sequence[str], user: ThisUser | None) -> str:
    return spelled(results.provenance.kind, *words, *(user.flags if user else ()), portable=user is None)


def _of_one(results: Results) -> tuple[str, dict[str, str]]:
    (arm,) = main_arms(results.rows).values()
    explanation = results.explained[0] if results.explained else None
    row = next((row for row in explanation.rows if row.name == arm.name), None) if explanation else None
    answer, lines = _answer(results, arm)
    lines["Strength"] = _against_the_baseline(arm, results.baseline)
    lines |= worth_lines(results, arm.concept, arm.name)
    if explanation and row:
        lines["Where"] = f"Against the {results.baseline} net, it {_split(row)}. Neither part is the cost."
        lines["Style"] = _style(explanation, row, next(iter(explanation.excesses), None), results.baseline)
    elif explanation:
        lines["Where"] = explanation.message
    lines["Probes"] = _probes(results, arm.concept)
    return answer, lines


def _answer(results: Results, arm: ArmRow) -> tuple[str, dict[str, str]]:
    """Returns the first sentence, and the lines that give its figure."""
    removed = arm.concept if arm.share == 1 else f"{arm.share:.0%} of {arm.concept}"
    subject = f"{'partly ' if results.method.fell_short(results) else ''}{results.method.treatment} {removed}"
    if not results.contrasts:
        return f"This run cannot say what {subject} costs: that takes a control, for comparison.", {}
    (contrast,), reference = results.contrasts, costs.reference_of(results.contrasts, results.method)
    if not (cost := contrast.cost):
        return f"These games cannot say what {subject} costs: they are too few or one-sided, or the nets the same.", {}
    subject, lines = subject[0].upper() + subject[1:], {}
    size, how = (cost, "more") if cost.value >= 0 else (-cost, "less")
    figure = f"{number(size.value)} Elo {how} than {reference} ({interval(size.low, size.high)})"
    answer = f"{subject} costs {figure}."
    if not contrast.covers_training:
        answer = f"One seed cannot show whether {results.method.treatment} {removed} has a cost."
        lines["These nets"] = f"It costs {figure}. Another seed could give another figure."
    elif contrast.answer == "undecided":
        possible = f"up to {number(cost.high)} Elo is possible"
        answer = f"{subject} is not shown to cost more than {reference}, though {possible}."
        lines["Estimate"] = f"It costs {figure}."
    drops = {row.name: row.drop for row in results.rows}
    if contrast.direct and arm.drop is not None and (theirs := drops[contrast.references[0]]) is not None:
        lines["Matches"] = (
            f"That is a weighted mean. The direct match gives {number(contrast.direct.value)} Elo, and a "
            f"comparison by way of the {results.baseline} net gives {number(arm.drop - theirs)}."
        )
    if contrast.by_seed and len(contrast.by_seed) > 1:
        lines["Seeds"] = f"One by one, they give a cost of {', '.join(map(number, contrast.by_seed))} Elo."
    if reference != results.method.control and contrast.removed_share is not None:
        lines["Data"] = f"{removed} itself takes {contrast.removed_share:.1%} of the data."
    return answer, lines


def _weaker(drop: float) -> str:
    return f"{number(abs(drop))} Elo {'weaker' if drop >= 0 else 'stronger'}"


def _against_the_baseline(row: ArmRow, baseline: str) -> str:
    if row.drop is None:
        return f"It won or lost every game against the {baseline} net, so it has no Elo."
    ends = interval(row.drop_low, row.drop_high) if row.drop >= 0 else interval(row.elo_low, row.elo_high)
    return f"{_weaker(row.drop)} than the {baseline} net ({ends})."


def _split(row: ExplainedRow) -> str:
    around, others = (f"{'gains' if elo > 0 else 'loses'} {number(abs(elo))}" for elo in (row.at_stake, row.elsewhere))
    return f"{around} Elo in the {row.plies_share:.0%} of moves around {row.concept}, and {others} in the others"


def where_the_points_went(row: ExplainedRow) -> str:
    """Any set of moves collects its share of a loss, so only more than that places the loss in the concept."""
    moves = f"It {_split(row)}"
    if row.beyond_share_high < 0:
        ends = interval(-row.beyond_share_high, -row.beyond_share_low)
        return f"{moves}. The first is {number(-row.beyond_share)} more than if all moves lost alike ({ends})."
    if row.beyond_share_low > 0:
        ends = interval(row.beyond_share_low, row.beyond_share_high)
        return f"{moves}. The first is {number(row.beyond_share)} better than if all moves did alike ({ends})."
    return f"{moves}. That is not measurably out of proportion."


def _style(explanation: Explanation, row: ExplainedRow, excess: Excess | None, baseline: str) -> str:
    deed = f"gets {row.concept} first" if explanation.has_owner else f"brings {row.concept} about first"
    own, theirs = row.first_held.challenger / row.games, row.first_held.baseline / row.games
    chance = ", which may be chance" if excess and not is_significant(excess.first_held.p) else ""
    return f"It {deed} in {own:.0%} of its games, and the {baseline} net in {theirs:.0%}{chance}."


def _probes(results: Results, concept: str) -> str:
    roles = ("restricted", "regular", "piece_count")
    restricted, regular, by_count = (side_figures.accuracy(results, concept, MEAN_PROBE, role) for role in roles)
    if not (restricted and regular):
        return f"{concept} is too rare to probe."
    baseline = f"The number of men alone gives {by_count.value:.0%}." if by_count else "Guessing gives 50%."
    return (
        f"A classifier reads {concept} from inside it {restricted.value:.0%} of the time, and from the "
        f"{results.baseline} net {regular.value:.0%}. {baseline}"
    )


def _of_several(results: Results) -> tuple[str, dict[str, str]]:
    weakest = min(main_arms(results.rows).values(), key=lambda row: row.score or 0)
    lines = {
        "Strength": f"The weakest lacks {weakest.concept}. {_against_the_baseline(weakest, results.baseline)}",
        "Probes": _probes_of_several(results),
    }
    return costs.answer_for_several(results.contrasts, results.method), lines


def _placed(rows: dict[str, ExplainedRow]) -> list[str]:
    """Returns the keys of the rows whose loss is shown to lie in their concept.

    A concept that overlaps with the real flaw can exceed its share a little too, so it must also hold most of the loss.
    """
    corrected = holm([row.beyond_share_p for row in rows.values()])
    names = [name for name, p in zip(rows, corrected, strict=True) if is_significant(p)]
    return [name for name in names if rows[name].beyond_share < 0 and rows[name].holds_most_of_the_loss]


def _probes_of_several(results: Results) -> str:
    wanted = [link for link in results.link if link.predictor == "regular - restricted" and link.r is not None]
    if not wanted:
        return "The concepts are too few to link the probes to the Elo that they cost."
    link = wanted[-1]  # the mean of the probes, or the only one
    goes = "goes with" if is_significant(link.p) else "is not shown to go with"
    return f"How much harder a concept becomes to read {goes} the Elo that it costs (r = {link.r:.2f})."


def _basis(results: Results) -> str:
    seeds, limits = len(results.provenance.seeds), results.provenance.settings.match.limits
    of_seeds = "one seed" if seeds == 1 else f"{seeds} seeds"
    sentences = [f"Based on {of_seeds} and {results.games:,} games at {' and '.join(limits)}."]
    if results.noise.elo:
        sentences.append("The 95% intervals allow for the luck of both games and training.")
        study = results.published_study
        is_borrowed = study and results.noise.elo == study.noise.elo
        if is_borrowed:
            kind = "other nets like these" if results.method.is_the_papers else "nets that were trained from the start"
            sentences.append(f"The second was measured on {kind}.")
        if is_borrowed and study and limits != [study.limit]:
            sentences.append(f"It was measured at {study.limit}, and may be larger here.")
    elif seeds == 1:
        sentences.append("The 95% intervals allow only for the luck of the games.")
    else:
        sentences.append("Only these seeds show how much such nets vary, so the 95% intervals are wide.")
    if any(each.look > 1 for each in results.contrasts):
        sentences.append("The run was extended after a verdict, so the interval of a cost is widened for that.")
    return " ".join(sentences)


def explanation_verdict(explanation: StoredExplanation) -> Verdict:
    """Returns the verdict of `explain`, which may be about any match and concept, and so says only where a
    loss lies.
    """
    if explanation.is_smoke:
        return Verdict(SMOKE, {}, [])
    concept = explanation.concept
    rows = {row.name: row for row in explanation.rows if row.name not in explanation.controls}
    if not rows:
        return Verdict(explanation.message, {}, [])
    if placed := _placed(rows):
        answer = f"The loss of {', '.join(placed)} lies in the moves around {concept}."
    else:
        answer = f"No loss of {', '.join(rows)} is shown to lie mainly in the moves around {concept}."
    worst = min(rows.values(), key=lambda row: row.beyond_share)
    excess = next((each for each in explanation.excesses if each.name == worst.name), None)
    lines = {
        "Strength": f"{worst.name} is {_weaker(-worst.elo)} than the {explanation.baseline} net.",
        "Where": where_the_points_went(worst),
        "Style": _style(explanation, worst, excess, explanation.baseline),
    }
    if explanation.seeds > 1 or explanation.training_noise.at_stake:
        scope = "The 95% intervals allow for the luck of both the games and the seeds."
    else:
        scope = "This speaks of these very nets. Trained again with another seed, they might differ."
    return Verdict(answer, lines, [f"Based on {worst.games:,} games of {worst.name}. {scope}"])


def caveats(results: Results) -> list[str]:
    """Returns what a reader should know beside the verdict."""
    notes = results.method.caveats(results)
    if len(results.concepts) > 1:
        notes += [each.message for each in results.explained if each.message]
    notes += warnings_about(ConceptText(each.name, each.definition).parsed() for each in results.concepts)
    sample = results.provenance.positions
    if skipped := sum((sample.skipped or {}).values()):
        notes.append(f"{skipped:,} games or lines of {sample.name} could not be used for the probes.")
    if sample.name and sample.name in (file.name for file in results.provenance.data):
        notes.append(f"{sample.name} is training data too, so the nets were probed on games that they know.")
    if results.provenance.settings.match.sprt:
        notes.append("An SPRT stopped these games by their results, which biases every Elo here.")
    if results.provenance.settings.match.adjudicate == "early":
        notes.append(
            "Games ended once both engines saw a lead of four pawns, which leaves out the skill of winning a won "
            "position. That has moved a drop by up to 5 Elo, in either direction."
        )
    return notes
