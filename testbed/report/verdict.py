"""The verdict: at most five sentences, with one interval. It claims no more than the controls and seeds allow."""

from collections.abc import Sequence
from dataclasses import dataclass

from testbed.experiment import findings
from testbed.experiment.explained_folder import StoredExplanation
from testbed.experiment.importance import main_arms
from testbed.experiment.link import MEAN_PROBE
from testbed.experiment.results import Results
from testbed.explaining.records import Excess, ExplainedRow, Explanation, Measured
from testbed.report import commands
from testbed.report.table import interval, number

_SMOKE = "This is a smoke run, and so no finding: its nets and games are too few and too small to mean anything."


@dataclass(frozen=True)
class _Finding:
    """A challenger beside its control, on one concept."""

    label: str
    explanation: Explanation
    excess: Excess

    def row(self, name: str) -> ExplainedRow:
        return next(row for row in self.explanation.rows if row.name == name)


def verdict(results: Results) -> str:
    if results.is_smoke:
        return f"{_SMOKE} For a finding, run `{commands.with_default_settings(results)}`."
    found = [_Finding(each.concept, each, excess) for each in results.explained or () for excess in each.excesses]
    if len(results.concepts) > 1:
        answer = _of_several(found, "concepts") if found else [_largest_drop(results)]
        probes = _probes_of_several(results)
    else:
        answer = _of_one(found[0], _subject(results), results.baseline) if found else _of_whole_games(results)
        probes = _probes_of_one(results)
    lacking = "more seeds" if any(arm.is_control for arm in results.arms) else "controls and more seeds"
    more_nets = f"add {lacking} to [nets] and " if results.method.nets_are_given else ""
    next_step = f"To settle it further, {more_nets}run `{commands.with_more_seeds(results)}`."
    return " ".join(filter(None, [*answer, probes, _limit(results, found), next_step]))


def explanation_verdict(explanation: StoredExplanation) -> str:
    """For `explain`, which may be asked about any match."""
    if explanation.is_smoke:
        return _SMOKE
    baseline = explanation.baseline
    found = [_Finding(excess.name, explanation, excess) for excess in explanation.excesses]
    if not found:
        row = min(explanation.rows, key=lambda row: row.at_stake)
        return (
            f"{row.name} {_first_spells(explanation, row, baseline)}. While {row.concept} is at stake, its Elo drop is "
            f"{number(-row.at_stake)} (95% interval: {interval(-row.at_stake_high, -row.at_stake_low)}), out of "
            f"{number(-row.elo)} in all. These games have no control, so this is no finding: any two nets differ "
            "somewhere. A gauntlet with `CONTROLS=1 SEEDS=3` would settle it."
        )
    answer = _of_one(found[0], found[0].label, baseline) if len(found) == 1 else _of_several(found, "nets")
    more_seeds = f"The same run with {commands.more_seeds(explanation.seeds)} seeds would settle it further."
    return " ".join([*answer, _what_the_seeds_cover(found[0]), more_seeds])


def _subject(results: Results) -> str:
    (arm,) = main_arms(results.arms).values()
    removed = arm.concept if arm.share == 1 else f"{arm.share:.0%} of {arm.concept}"
    return f"{results.method.restriction(removed)}, the net"


def _with_interval(gain: Measured) -> str:
    """As a drop."""
    return f"{number(-gain.value)} (95% interval: {interval(-gain.high, -gain.low)})"


def _first_spells(explanation: Explanation, row: ExplainedRow, baseline: str) -> str:
    verb = "have" if explanation.has_owner else "bring about"
    own, theirs = row.first_held.challenger / row.games, row.first_held.baseline / row.games
    return f"is first to {verb} {row.concept} in {own:.0%} of the games, against {theirs:.0%} for {baseline}"


def _of_one(found: _Finding, subject: str, baseline: str) -> list[str]:
    excess = found.excess
    row, control = found.row(excess.name), found.row(excess.control)
    if not findings.is_significant(excess.first_held.p):
        change = "does not play measurably differently"
    else:
        change = "plays differently" if excess.covers_training else "may play differently"
    if not findings.is_significant(excess.at_stake.p):
        cost = "A cost in points is not shown"
    elif excess.covers_training:
        cost = "It loses points to its control" if excess.at_stake.value < 0 else "It gains points on its control"
    else:
        cost = "It may lose points" if excess.at_stake.value < 0 else "It may gain points"
    shares = [count / control.games for count in (control.first_held.challenger, control.first_held.baseline)]
    return [
        f"{subject} {change}: it {_first_spells(found.explanation, row, baseline)}, where its control has "
        f"{shares[0]:.0%} against {shares[1]:.0%}.",
        f"{cost}: while the concept is at stake, its Elo drop beyond the control's is "
        f"{_with_interval(excess.at_stake)}, and over whole games it drops by {number(-row.elo)} and the control by "
        f"{number(-control.elo)}.",
    ]


def _of_several(found: Sequence[_Finding], things: str) -> list[str]:
    def standing_out(measures: Sequence[Measured]) -> list[_Finding]:
        return [each for each, p in zip(found, findings.holm_p(measures), strict=True) if findings.is_significant(p)]

    def names(chosen: Sequence[_Finding]) -> str:
        return ", ".join(each.label for each in chosen)

    changed = standing_out([each.excess.first_held for each in found])
    costly = [each for each in standing_out([each.excess.at_stake for each in found]) if each.excess.at_stake.value < 0]
    worst = min(found, key=lambda each: each.excess.at_stake.value)
    changes, costs = ("changes", "costs") if worst.excess.covers_training else ("may change", "may cost")
    play = f"{changes} the play for {names(changed)}" if changed else "is not shown to change the play for any"
    cost = f"{costs} points at stake for {names(costly)}" if costly else "is not shown to cost points at stake for any"
    return [
        f"Of {len(found)} {things}, each against its control and with Holm's correction, removal {play}.",
        f"It {cost}; the largest Elo drop beyond a control's is that of {worst.label}, "
        f"{_with_interval(worst.excess.at_stake)}.",
    ]


def _of_whole_games(results: Results) -> list[str]:
    """For a run that has no control, or no explanation."""
    (row,) = main_arms(results.rows).values()
    drop = (
        f"has an Elo drop of {number(row.drop)} (95% interval: {interval(row.drop_low, row.drop_high)})"
        if row.drop is not None
        else "won or lost every game, so it has no Elo"
    )
    controls = [f", and its control one of {number(each.drop)}" for each in results.rows if each.is_control]
    sentences = [f"{_subject(results)} {drop}{controls[0] if controls and row.drop is not None else ''}."]
    for explanation in results.explained or ():
        own = next((each for each in explanation.rows if each.name == row.name), None)
        if own and not explanation.message:
            spells = _first_spells(explanation, own, results.baseline)
            sentences.append(f"It {spells}, and drops {number(-own.at_stake)} while that is at stake.")
        else:
            sentences.append(explanation.message)
    return sentences


def _largest_drop(results: Results) -> str:
    row = max(main_arms(results.rows).values(), key=lambda row: row.drop or 0)
    return (
        f"Of {len(results.concepts)} concepts, {row.concept} has the largest Elo drop: {number(row.drop)} "
        f"(95% interval: {interval(row.drop_low, row.drop_high)})."
    )


def _probes_of_one(results: Results) -> str:
    loss = findings.probe_loss(results, results.concepts[0].name, MEAN_PROBE)
    if not loss:
        return "The concept is too rare to probe."
    restricted = loss.regular - loss.against_regular
    in_control = "" if loss.against_control is None else f", {restricted + loss.against_control:.3f} in the control"
    return (
        f"Probes read the concept with a mean accuracy of {loss.regular:.3f} in the {results.baseline} net{in_control} "
        f"and {restricted:.3f} in the restricted net."
    )


def _probes_of_several(results: Results) -> str:
    wanted = [link for link in results.link if link.predictor == "regular - restricted" and link.r is not None]
    if not wanted or wanted[-1].p is None:
        return "The concepts are too few to link the probes to the drops."
    link = wanted[-1]  # the mean of the probes, or the only one
    goes = "goes with" if findings.is_significant(wanted[-1].p) else "is not shown to go with"
    return f"What the probes lose in the restricted nets {goes} the Elo drops (r = {link.r:.2f})."


def _what_the_seeds_cover(found: _Finding) -> str:
    if found.explanation.seeds > 1:
        return f"This rests on {found.explanation.seeds} seeds, and allows for the luck of both games and training."
    if found.excess.covers_training:
        return (
            "One seed cannot show that another training would agree, so this allows for the training noise that "
            "our study measured for these nets."
        )
    return "One seed cannot show how much another would differ, so this covers only the games and is not yet a finding."


def _limit(results: Results, found: Sequence[_Finding]) -> str:
    if found:
        return _what_the_seeds_cover(found[0])
    one_seed = ", and one seed cannot show the luck of training" if results.provenance.settings.seeds == 1 else ""
    if any(arm.is_control for arm in results.arms):
        return f"This says nothing of where the points went{one_seed}."
    return f"Without a control this is no finding, since any loss of data costs points{one_seed}."


def caveats(results: Results) -> list[str]:
    """What a reader should know beside the verdict."""
    notes = results.method.caveats(results)
    if len(results.concepts) > 1:
        notes += [each.message for each in results.explained or () if each.message]
    if results.provenance.settings.match.adjudicate == "early":
        notes.append(
            "Games ended once both engines saw a lead of four pawns, which leaves out the skill of winning a won "
            "position. That has moved a drop by up to 5 Elo, in either direction. ADJUDICATE=none plays the games out."
        )
    return notes
