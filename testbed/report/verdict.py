"""The verdict: one sentence that answers the question, and a line each on its test, strength, place, style and probes.

A line has at most one interval, and no word that needs the glossary.
"""

from collections.abc import Mapping, Sequence

from testbed.base.progress import duration
from testbed.experiment import summaries
from testbed.experiment.arms import main_arms
from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.importance import ArmRow
from testbed.experiment.link import MEAN_PROBE
from testbed.experiment.results import Results
from testbed.explaining.records import Excess, ExplainedRow, Explanation
from testbed.report import suggestions
from testbed.report.parts import Verdict
from testbed.report.table import interval, number
from testbed.stats.estimate import is_significant

SMOKE = "This is a smoke run, and so no finding: its nets and games are too few and too small to mean anything."


def verdict(results: Results, folder: str | None = None, real_seconds: float | None = None) -> Verdict:
    """With the run's `folder`, it suggests commands as this user types them. A stored report has none.

    `real_seconds` is how long the run would take that a smoke run only tries out.
    """
    if results.is_smoke and suggestions.has_a_function(results):
        return Verdict(SMOKE, {}, ["For a finding, repeat the call without `profile`. `dry_run=True` gives its time."])
    if results.is_smoke:
        time = f" allow about {duration(real_seconds)} and" if real_seconds else ""
        return Verdict(SMOKE, {}, [f"For a finding,{time} run `{suggestions.with_default_settings(results, folder)}`."])
    answer, lines = _of_one(results) if len(results.concepts) == 1 else _of_several(results)
    notes = [_basis(results)]
    if command := suggestions.with_more_seeds(results, folder):
        more_nets = "add seeds to [nets] and " if results.method.nets_are_given else ""
        notes.append(f"For a firmer answer, {more_nets}run `{command}`.")
    return Verdict(answer, lines, notes)


def _of_one(results: Results) -> tuple[str, dict[str, str]]:
    (arm,) = main_arms(results.rows).values()
    explanation = results.explained[0] if results.explained else None
    row = next((row for row in explanation.rows if row.name == arm.name), None) if explanation else None
    excess = next(iter(explanation.excesses), None) if explanation else None
    lines = {"Test": _test(arm, excess)} if excess else {}
    lines["Strength"] = _strength(results, arm)
    if explanation and row:
        lines["Where"] = where_the_points_went(row)
        lines["Style"] = _style(explanation, row, excess, results.baseline)
    elif explanation:
        lines["Where"] = explanation.message
    lines["Probes"] = _probes(results, arm.concept)
    return _answer(results, arm, excess), lines


def _answer(results: Results, arm: ArmRow, excess: Excess | None) -> str:
    """The test is the loss around the concept, beside the control's. It is several times as sharp as whole games."""
    method, subject = results.method, arm.concept if arm.share == 1 else f"{arm.share:.0%} of {arm.concept}"
    if not results.contrasts:
        return f"This run cannot say whether {subject} matters: that takes nets that {method.control}, for comparison."
    (whole_games,) = results.contrasts
    if not excess and whole_games.p is None:
        return f"These games cannot say whether {subject} matters."

    def comparison(how: str) -> str:
        return f"nets that {method.restriction} {how} than nets that {method.control}"

    loses_whole_games = is_significant(whole_games.p) and (whole_games.extra_drop or 0) > 0
    loses = is_significant(excess.at_stake.p) and excess.at_stake.value < 0 if excess else loses_whole_games
    if loses and _covers_training(results):
        return f"{subject} matters: {comparison('lose more')}."
    if loses:
        return f"{subject} may matter: {comparison('lose more')}, but with one seed that may be luck."
    if loses_whole_games:
        return f"{subject} may matter: {comparison('lose more')} over whole games, but not in the moves around it."
    return f"{subject} is not shown to matter: {comparison('do not lose measurably more')}."


def _test(arm: ArmRow, excess: Excess) -> str:
    """Gives the figure that decides the answer."""
    gain = excess.at_stake
    size, how = (-gain, "more") if gain.value <= 0 else (gain, "less")
    luck = "That is too much for luck." if is_significant(gain.p) else "That range includes zero, so it may be luck."
    return (
        f"In the moves around {arm.concept}, nets without it lose {number(size.value)} Elo {how} than those "
        f"others ({interval(size.low, size.high)}). {luck}"
    )


def _weaker(drop: float) -> str:
    return f"{number(abs(drop))} Elo {'weaker' if drop >= 0 else 'stronger'}"


def _against_the_baseline(row: ArmRow, baseline: str) -> str:
    if row.drop is None:
        return f"It won or lost every game against the {baseline} net, so it has no Elo."
    ends = interval(row.drop_low, row.drop_high) if row.drop >= 0 else interval(row.elo_low, row.elo_high)
    return f"{_weaker(row.drop)} than the {baseline} net ({ends})."


def _strength(results: Results, arm: ArmRow) -> str:
    sentences = [_against_the_baseline(arm, results.baseline)]
    for control in results.rows:
        if control.is_control and control.drop is not None:
            sentences.append(f"Nets that {results.method.control} are {_weaker(control.drop)}.")
    return " ".join(sentences)


def where_the_points_went(row: ExplainedRow) -> str:
    """Any set of moves collects its share of a loss, so only more than that places the loss in the concept."""
    change = f"It {'loses' if row.at_stake <= 0 else 'gains'} {number(abs(row.at_stake))} Elo"
    moves = f"{change} in the {row.plies_share:.0%} of moves around {row.concept}"
    if row.beyond_share_high < 0:
        ends = interval(-row.beyond_share_high, -row.beyond_share_low)
        rest = ", but it loses more in the other moves" if row.elsewhere < min(row.at_stake, 0) else ""
        beyond = f"That is {number(-row.beyond_share)} more than if all moves lost alike ({ends})"
        return f"{moves}. {beyond}{rest}."
    if row.beyond_share_low > 0:
        ends = interval(row.beyond_share_low, row.beyond_share_high)
        return f"{moves}. That is {number(row.beyond_share)} better than if all moves did alike ({ends})."
    return f"{moves}, which is not measurably out of proportion."


def _style(explanation: Explanation, row: ExplainedRow, excess: Excess | None, baseline: str) -> str:
    deed = f"gets {row.concept} first" if explanation.has_owner else f"brings {row.concept} about first"
    own, theirs = row.first_held.challenger / row.games, row.first_held.baseline / row.games
    chance = ", which may be chance" if excess and not is_significant(excess.first_held.p) else ""
    return f"It {deed} in {own:.0%} of its games, and the {baseline} net in {theirs:.0%}{chance}."


def _probes(results: Results, concept: str) -> str:
    if not (loss := summaries.probe_loss(results, concept, MEAN_PROBE)):
        return f"{concept} is too rare to probe."
    restricted = loss.regular - loss.against_regular
    by_count = summaries.baseline_accuracy(results, concept, MEAN_PROBE)
    baseline = "Guessing gives 50%." if by_count is None else f"Counting the pieces gives {by_count:.0%}."
    return (
        f"{concept} can be read from it {restricted:.0%} of the time, and from the {results.baseline} net "
        f"{loss.regular:.0%}. {baseline}"
    )


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names)


def _of_several(results: Results) -> tuple[str, dict[str, str]]:
    """Each list is corrected for the number of concepts that were tested."""
    arms = main_arms(results.rows)
    excesses = {each.concept: excess for each in results.explained for excess in each.excesses}
    rows = {each.concept: row for each in results.explained for row in each.rows if row.name == arms[each.concept].name}
    weakest = min(arms.values(), key=lambda row: row.score or 0)
    lines = {"Strength": f"The weakest lacks {weakest.concept}. {_against_the_baseline(weakest, results.baseline)}"}
    if rows:
        placed = _placed(rows)
        lines["Where"] = (
            f"The loss lies in the moves around the concept for {_listed(placed)}."
            if placed
            else "No loss is shown to lie in the moves around its concept."
        )
    if excesses:
        changed = summaries.standing_out({name: each.first_held.p for name, each in excesses.items()})
        lines["Style"] = (
            f"How often a net gets the concept first changes for {_listed(changed)}."
            if changed
            else "No net is shown to get its concept first more or less often."
        )
    lines["Probes"] = _probes_of_several(results)
    return _answer_for_several(results, excesses), lines


def _answer_for_several(results: Results, excesses: Mapping[str, Excess]) -> str:
    """The tests are those of a single concept."""
    method = results.method
    tested = excesses.keys() | {each.concept for each in results.contrasts if each.p is not None}
    if not tested:
        return f"This run cannot say which concepts matter: that takes enough games, and nets that {method.control}."
    over_whole_games = [
        each.concept for each in results.contrasts if is_significant(each.p_holm) and (each.extra_drop or 0) > 0
    ]
    standing_out = summaries.standing_out({name: each.at_stake.p for name, each in excesses.items()})
    sure = [name for name in standing_out if excesses[name].at_stake.value < 0]
    sure += [name for name in over_whole_games if name not in excesses]
    unsure = [name for name in over_whole_games if name not in sure]
    if not _covers_training(results):
        sure, unsure = [], [*sure, *unsure]
    claims = [f"{_listed(sure)} {'matters' if len(sure) == 1 else 'matter'}"] if sure else []
    claims += [f"{_listed(unsure)} may matter"] if unsure else []
    among = (
        "Of the concepts that could be tested" if len(tested) < len(results.concepts) else f"Of {len(tested)} concepts"
    )
    if not claims:
        return f"{among}, none is shown to matter."
    return f"{among}, {' and '.join(claims)}: nets that {method.restriction} lose more than nets that {method.control}."


def _placed(rows: dict[str, ExplainedRow]) -> list[str]:
    """Returns the keys of the rows whose loss is shown to lie in their concept.

    A concept that overlaps with the real flaw can exceed its share a little too, so it must also hold most of the loss.
    """
    names = summaries.standing_out({name: row.beyond_share_p for name, row in rows.items()})
    return [name for name in names if rows[name].beyond_share < 0 and rows[name].holds_most_of_the_loss]


def _probes_of_several(results: Results) -> str:
    wanted = [link for link in results.link if link.predictor == "regular - restricted" and link.r is not None]
    if not wanted:
        return "The concepts are too few to link the probes to the Elo that they cost."
    link = wanted[-1]  # the mean of the probes, or the only one
    goes = "goes with" if is_significant(link.p) else "is not shown to go with"
    return f"How much harder a concept becomes to read {goes} the Elo that it costs (r = {link.r:.2f})."


def _covers_training(results: Results) -> bool:
    return len(results.provenance.seeds) > 1 or results.noise.at_stake is not None


def _basis(results: Results) -> str:
    seeds, limits = len(results.provenance.seeds), " and ".join(results.provenance.settings.match.limits)
    games = sum(row.games for row in results.rows)
    basis = f"Based on {'one seed' if seeds == 1 else f'{seeds} seeds'} and {games:,} games at {limits}."
    if results.noise.elo:
        return f"{basis} The 95% intervals allow for the luck of both games and training."
    if seeds == 1:
        return f"{basis} The 95% intervals allow only for the luck of the games."
    return f"{basis} Only these seeds show how much such nets vary, so the 95% intervals are wide."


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
        answer = f"The loss of {_listed(placed)} lies in the moves around {concept}."
    else:
        answer = f"No loss of {_listed(list(rows))} is shown to lie mainly in the moves around {concept}."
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
    if results.provenance.settings.match.adjudicate == "early":
        notes.append(
            "Games ended once both engines saw a lead of four pawns, which leaves out the skill of winning a won "
            "position. That has moved a drop by up to 5 Elo, in either direction."
        )
    return notes
