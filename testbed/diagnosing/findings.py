"""From two nets' values to a few findings: searched for in some of the games, and measured in the others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from testbed.base import seeds
from testbed.base.threads import stream_map
from testbed.board.positions import Mask, Positions
from testbed.concepts.catalogue import Concept, built_in, define
from testbed.diagnosing.errors import ExtraErrors
from testbed.diagnosing.gaps import Gaps, Valued, distance_from_official
from testbed.diagnosing.records import Finding
from testbed.diagnosing.search import price_of, promising_traits
from testbed.diagnosing.traits import Balance, Trait, TraitCounter
from testbed.stats.estimate import Estimate

SEARCHED_GAMES = 0.4  # their share
MOST_FOR_TRAITS = 150_000  # positions; more would find the same traits
MOST_FINDINGS = 5

# A finding stands out if it surely explains more of the gap than any does between nets that differ only by their seed.
# benchmarks/diagnosis.py measures how often such nets pass these limits.
LUCK = 0.01
# Between two trained nets, as a share of their squared gap to the official net. The shipped ones have 0.36.
GAP_OF_SEEDS = 0.3
LUCK_OF_ERRORS = 0.005  # of the squared gap to the official net, which a misjudgement must pass too
SMALLEST_SHIFT = 0.03  # pawns
SMALLEST_RATIO = 1.05  # of a misjudgement's errors to the usual ones

# Two findings describe the same positions if one has this share of its positions in common with the other.
OVERLAP = 0.6


def least_share(valued: Valued, distance: float) -> float:
    """Returns the share of the gap that a finding must pass. It is 1 if the whole gap is too small to hold one.

    Nets that are nearly the same, or hardly trained, differ little beside their errors. A share of that is no flaw.
    `distance` is the better net's squared gap to the official one.
    """
    gap = Gaps(valued).total
    return min(1.0, LUCK * max(1.0, GAP_OF_SEEDS * distance / gap)) if gap else 1.0


def _at_most(estimate: Estimate, limit: float) -> Estimate:
    return estimate.model_copy(update={end: min(getattr(estimate, end), limit) for end in ("value", "low", "high")})


def _games_of(positions: Positions) -> NDArray[np.int64]:
    return np.unique(positions["game"], return_inverse=True)[1]


def _overlap(first: Mask, second: Mask) -> bool:
    return bool(np.sum(first & second) >= OVERLAP * min(first.sum(), second.sum()))


def _value_leads(valued: Valued, concepts: Sequence[Concept], labels: Sequence[Mask]) -> list[Trait | Concept]:
    """Each is the best for what those before it leave unexplained, so that one flaw is not found several times."""
    counter = TraitCounter(valued.positions)
    balances: dict[Trait | Concept, Balance] = {
        concept: concept.balance(valued.positions, holds)
        for concept, holds in zip(concepts, labels, strict=True)
        if concept.has_owner
    }
    balances |= {trait: counter.balance(trait) for trait in promising_traits(valued, counter)}
    games = _games_of(valued.positions)
    leads: list[Trait | Concept] = []
    while balances and len(leads) < MOST_FINDINGS:
        gaps = Gaps(valued)
        merits = {
            subject: gaps.explained_by(balance) / (price_of(subject) if isinstance(subject, Trait) else 1)
            for subject, balance in balances.items()
        }
        best = max(merits, key=merits.__getitem__)
        balance = balances.pop(best)
        if not merits[best] or not (shift := gaps.shift(balance, games)):
            break
        leads.append(best)
        valued = valued.corrected(balance, shift.value)
        balances = {subject: other for subject, other in balances.items() if not _go_together(balance, other)}
    return leads


def _go_together(first: Balance, second: Balance) -> bool:
    one, other = first.astype(np.float32), second.astype(np.float32)
    return bool(abs(one @ other) >= OVERLAP * np.linalg.norm(one) * np.linalg.norm(other))


def _error_leads(valued: Valued, concepts: Sequence[Concept], labels: Sequence[Mask]) -> list[Concept]:
    errors, games = ExtraErrors(valued), _games_of(valued.positions)
    merits = {}
    for concept, holds in zip(concepts, labels, strict=True):
        if found := errors.misjudging(holds, games):
            merits[concept] = found.explained.value / (found.explained.high - found.explained.value)
    return sorted(merits, key=lambda each: -merits[each])[:MOST_FINDINGS]


def _concept_of(subject: Trait | Concept, positions: Positions, balance: Balance) -> Concept:
    """A trait that both sides mostly have, such as a pawn, becomes the concept of having more of it."""
    if isinstance(subject, Concept):
        return subject
    words = re.sub(r"\b(an?|the|its)\b|'s", "", subject.words)
    plain = define(_name_for(words), subject.definition(as_surplus=False))
    if plain(positions).sum() >= 0.8 * np.count_nonzero(balance):
        return plain
    return define(_name_for(f"extra {words}"), subject.definition(as_surplus=True))


def _name_for(words: str) -> str:
    """Returns a name that `--define` accepts, and that no built-in concept has."""
    name = re.sub(r"\W+", "_", words).strip("_")[:40].rstrip("_")
    return f"any_{name}" if name in built_in() else name


class _Measured(NamedTuple):
    finding: Finding
    holds: Mask


def _measured(
    subject: Trait | Concept,
    concept: Concept,
    holds: Mask,
    shift: Estimate | None,
    explained: Estimate,
    least: float,
    error_ratio: float | None = None,
) -> _Measured:
    """`explained` is a share of the whole gap. Only a misjudgement has an `error_ratio`."""
    explained = _at_most(explained, 1.0)
    thing = subject.words if isinstance(subject, Trait) else subject.name
    if error_ratio is None and shift:
        name = f"values {thing} {abs(shift.value):.2f} pawns {'higher' if shift.value > 0 else 'lower'}"
        stands_out = explained.low > least and abs(shift.value) > SMALLEST_SHIFT
    else:
        name = f"misjudges positions with {thing}"
        stands_out = explained.low > least
    finding = Finding(
        name=name,
        thing=thing,
        kind="values" if error_ratio is None else "misjudges",
        concept=concept.name,
        definition=concept.text.definition,
        share=float(holds.mean()),
        explains=explained.value,
        explains_low=explained.low,
        explains_high=explained.high,
        stands_out=stands_out,
        shift=shift.value if shift else None,
        shift_low=shift.low if shift else None,
        shift_high=shift.high if shift else None,
        error_ratio=error_ratio,
        covers=[],
        examples=[],
        games=None,
    )
    return _Measured(finding, holds)


class _Measuring:
    """The games that had no part in the search."""

    def __init__(self, valued: Valued, least: float) -> None:
        self._least = least
        self._positions = valued.positions
        self._games = _games_of(valued.positions)
        self._whole = Gaps(valued)
        self._rest = valued  # without the shifts that have stood out so far

    def shift_of(self, subject: Trait | Concept) -> _Measured | None:
        if isinstance(subject, Trait):
            balance = TraitCounter(self._positions).balance(subject)
        else:
            balance = subject.balance(self._positions)
        gaps = Gaps(self._rest)
        if not (shift := gaps.shift(balance, self._games)) or not shift.value:
            return None
        # What a shift explains grows with its square.
        explains = gaps.explained_by(balance) / self._whole.total
        low, high = (max(0.0, end / shift.value) ** 2 for end in (shift.low, shift.high))
        explained = Estimate(value=explains, low=explains * min(low, high), high=explains * max(low, high), p=shift.p)
        concept = _concept_of(subject, self._positions, balance)
        measured = _measured(subject, concept, concept(self._positions), shift, explained, self._least)
        if measured.finding.stands_out:
            self._rest = self._rest.corrected(balance, shift.value)
        return measured

    def misjudgements(self, concepts: Sequence[Concept]) -> list[_Measured]:
        """These are of what the shifts leave unexplained."""
        errors, gaps, found = ExtraErrors(self._rest), Gaps(self._rest), []
        least = max(self._least, LUCK_OF_ERRORS * distance_from_official(self._rest) / self._whole.total)
        for concept in concepts:
            holds = concept(self._positions)
            if (misjudging := errors.misjudging(holds, self._games)) and misjudging.ratio > SMALLEST_RATIO:
                balance = concept.balance(self._positions, holds)
                shift = self._whole.shift(balance, self._games) if concept.has_owner else None
                # A small gap adds much to an error that is large already. Only the gap in these positions is theirs.
                explained = _at_most(misjudging.explained, float(gaps.values**2 @ holds)).times(1 / self._whole.total)
                found.append(_measured(concept, concept, holds, shift, explained, least, misjudging.ratio))
        return found


def _merged(measured: Sequence[_Measured]) -> list[Finding]:
    """Returns the surest first. A misjudgement and another finding about the same positions become one."""
    kept: list[_Measured] = []
    for new in sorted(measured, key=lambda each: (not each.finding.stands_out, -each.finding.explains_low)):
        same = [
            old.finding
            for old in kept
            if "misjudges" in (old.finding.kind, new.finding.kind) and _overlap(old.holds, new.holds)
        ]
        if not same:
            kept.append(new)
        elif new.finding.stands_out and new.finding.concept != same[0].concept:
            same[0].covers.append(new.finding.concept)
    findings = [each.finding for each in kept]
    notable = [each for each in findings[1:] if each.error_ratio or abs(each.shift or 0) > SMALLEST_SHIFT]
    return [*findings[:1], *notable][:MOST_FINDINGS]


def find_differences(
    valued: Valued, concepts: Sequence[Concept], least: float, *, has_judge: bool, jobs: int
) -> list[Finding]:
    """Returns the few strongest findings. Without a judge, nothing is called a misjudgement."""
    is_searched = seeds.lottery(valued.positions["game"], 0, "diagnosis") < SEARCHED_GAMES
    searched, measuring = valued.only(is_searched), _Measuring(valued.only(~is_searched), least)
    labels = list(stream_map(lambda concept: concept(searched.positions), concepts, jobs))

    count = len(searched.positions)
    thinned = np.linspace(0, count - 1, min(count, MOST_FOR_TRAITS)).astype(np.int64)
    value_leads = _value_leads(searched.only(thinned), concepts, [holds[thinned] for holds in labels])
    measured = [found for lead in value_leads if (found := measuring.shift_of(lead))]
    if has_judge:
        measured += measuring.misjudgements(_error_leads(searched, concepts, labels))
    return _merged(measured)
