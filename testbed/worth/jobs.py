"""The cached work on a concept's worth: measuring it in an experiment's nets, and editing it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from testbed.base.defaults import EDIT_SAMPLES
from testbed.base.errors import UserError
from testbed.base.job import Job, Workplace
from testbed.base.records import Record
from testbed.base.threads import run_all
from testbed.board.positions import Positions
from testbed.concepts.catalogue import Concept, ConceptText, built_in
from testbed.nnue.architecture import Net
from testbed.nnue.netfile import read_net, write_net
from testbed.stats.sample_mean import Floats
from testbed.worth.choices import GLANCING, MEASURING, unseen_choices
from testbed.worth.measuring import Valued, white_pawns
from testbed.worth.records import SMALLEST_WORTH, Edit, NetWorth, Worth

EDITED_FILE, TWIN_FILE = "net.npz", "twin.npz"
MOST_WORTH = {"pawns": 5, "share": 1}  # the loss hardly tells larger leads apart, and no lead shrinks by more


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2))) if len(values) else 0.0


class NetWorths(Record):
    rows: list[NetWorth]


@dataclass(frozen=True, kw_only=True)
class MeasureWorth(Job[NetWorths]):
    CACHE_NAME = "worth"
    IMAGE = "trainer"

    nets: dict[str, Path]
    baselines: list[str]  # for each net, the key of the one to compare it with
    concept: ConceptText
    is_smoke: bool = False

    def run(self, place: Workplace) -> NetWorths:
        concept = self.concept.parsed()
        sample = unseen_choices([concept], GLANCING if self.is_smoke else MEASURING, place.cores)
        pawns = {name: white_pawns(read_net(file), sample.outcomes, place.cores) for name, file in self.nets.items()}
        holds, rows = concept(sample.outcomes), []
        for name, baseline in zip(self.nets, self.baselines, strict=True):
            gaps, row = pawns[name] - pawns[baseline], Valued(concept, sample, pawns[name]).row(name)
            with_it, without = _root_mean_square(gaps[holds]), _root_mean_square(gaps[~holds])
            rows.append(NetWorth(**row.set_fields(), gap_with=with_it, gap_without=without))
        return NetWorths(rows=rows)


def unmeasured(row: Worth) -> str:
    return (
        f"{row.concept} has no worth to measure: in {row.positions:,} level positions a move changes it, "
        "and that is too few, or it changes only with the material"
    )


@dataclass(frozen=True, kw_only=True)
class EditWorth(Job[Edit]):
    """Writes the edited net and, if asked, its twin. That has the same training with nothing moved."""

    CACHE_NAME = "edited"
    IMAGE = "trainer"

    net: Path
    concept: ConceptText
    amount: float
    is_relative: bool = False  # to the worth that the net has
    seed: int
    samples: int = EDIT_SAMPLES
    with_twin: bool = False
    is_smoke: bool = False

    @property
    def memory_mb(self) -> int:
        return 2000

    def run(self, place: Workplace) -> Edit:
        from testbed.training import model  # late, because numba takes a second to load
        from testbed.worth.editing import Editor
        from testbed.worth.lessons import Lessons

        net, concept = read_net(self.net), self.concept.parsed()
        sample = unseen_choices([concept], GLANCING if self.is_smoke else MEASURING, place.cores)

        def worth_of(net: Net) -> Worth:
            return Valued(concept, sample, white_pawns(net, sample.outcomes)).row("")

        before, aim = self._aimed_from(first := worth_of(net))
        editor = Editor(
            net, model.from_net(net), Lessons.of(net, concept, self.samples, self.seed, place.cores), self.samples
        )
        left = 1 if concept.has_owner else 1 - before  # of a lead, which must shrink by a larger share of that
        changes = {EDITED_FILE: (aim - before) / left, TWIN_FILE: 0}
        names = list(changes)[: 1 + self.with_twin]

        def reached(net: Net) -> float:
            return ((worth_of(net).worth or 0) - before) / (aim - before)

        def make(name: str) -> Net:
            label = "Training its twin" if name == TWIN_FILE else f"Editing {concept.name}"
            cores = max(1, place.cores // len(names))
            made = editor.edited(changes[name], reached, place.folder / f"{name}.checkpoint", label, cores)
            write_net(place.folder / name, made)
            return made

        edited = run_all(make, names, place.cores)[0]
        after = worth_of(edited).worth or 0
        elsewhere, moved = _side_effects(net, edited, concept, (after - before) / left, place.cores)
        for name in names:
            (place.folder / f"{name}.checkpoint").unlink()
        return Edit(
            concept=concept.name,
            unit=first.unit,
            before=before,
            aim=aim,
            after=after,
            reached=abs(after - aim) <= max(SMALLEST_WORTH, 0.1 * abs(aim - before)),
            elsewhere=elsewhere,
            moved=moved,
        )

    def _aimed_from(self, row: Worth) -> tuple[float, float]:
        if row.worth is None:
            raise UserError(unmeasured(row))
        aim = self.amount + (row.worth if self.is_relative else 0)
        check_aim(aim, row.unit)
        return row.worth, aim


def check_aim(aim: float, unit: str) -> None:
    if not abs(aim) <= MOST_WORTH[unit]:
        what = "pawns" if unit == "pawns" else "as the share by which a lead shrinks"
        raise UserError(f"no net can hold a worth of {aim:g}; the limit is ±{MOST_WORTH[unit]} {what}")


def _side_effects(net: Net, edited: Net, concept: Concept, shift: float, cores: int) -> tuple[float, dict[str, float]]:
    """Returns the change of level positions without the concept, and that of the other concepts' worths.

    The intended shift is taken out. A trade that changes two concepts would otherwise seem to have moved both.
    """
    others = [each for each in built_in().values() if each.has_owner and each.definition != concept.definition]
    sample = unseen_choices(others, GLANCING, cores)

    def unintended(positions: Positions) -> Floats:
        before, after = (white_pawns(each, positions, cores) for each in (net, edited))
        return np.asarray(after - before - shift * concept.balance(positions) * (1 if concept.has_owner else -before))

    change = unintended(sample.outcomes)
    shifts = {each.name: Valued(each, sample, change).worth() for each in others}
    moved = {name: by.value for name, by in shifts.items() if by and max(by.low, -by.high) > SMALLEST_WORTH}
    elsewhere = _root_mean_square(unintended(sample.roots.compress(~concept(sample.roots))))
    return elsewhere, dict(sorted(moved.items(), key=lambda each: -abs(each[1])))
