"""A planned study's folder. All but games/ is small, and is enough to carry on, to analyse and to verify."""

from pathlib import Path

from testbed.base.errors import BadFile
from testbed.base.settings import differences, refuse_changes
from testbed.experiment.planned.plan import Part, StudyPlan
from testbed.experiment.planned.records import PartResult
from testbed.experiment.run_folder import RunFolder
from testbed.files.locks import locked
from testbed.files.paths import check_writable


class StudyFolder(RunFolder):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.design_file = path / "design.json"
        self.findings_file = path / "findings.json"
        self.games = path / "games"
        self.shared_lock = self.games / ".lock"  # for the files that belong to no part

    @property
    def has_study(self) -> bool:
        """A run's folder might hold a user's file of that name."""
        return self.design_file.exists() and not self.manifest_file.exists()

    def plan(self) -> StudyPlan:
        return StudyPlan.read(self.design_file)

    def claim(self, plan: StudyPlan) -> None:
        """Stores the plan, or says how it differs from that of the parts that are here."""
        check_writable(self.design_file)
        is_in_use = self.path.is_dir() and any(path != self.games for path in self.path.iterdir())
        if is_in_use and not self.has_study:
            raise BadFile(self.path, "holds other files; choose another --out")
        with locked(self.shared_lock):
            if self.design_file.exists():
                refuse_changes(f"{self.path} holds a planned study", differences(self.plan(), plan))
            else:
                plan.write(self.design_file)

    def part_file(self, part: Part) -> Path:
        return self.path / "parts" / f"{part.name}.json"

    def lock_file(self, part: Part) -> Path:
        return self.games / f"{part.name}.lock"

    def searches_of(self, part: Part) -> Path:
        return self.games / part.name / "searches.json"

    def parts(self, plan: StudyPlan) -> dict[str, PartResult]:
        """Returns the results of the finished parts, by name."""
        results = {part.name: self._result(plan, part) for part in plan.parts if self.part_file(part).exists()}
        self.refuse_unlike("regular nets", {name: result.baselines for name, result in results.items()})
        return results

    def refuse_unlike(self, what: str, by_part: dict[str, object]) -> None:
        """Refuses parts that differ in something which all must share, as `compare` keeps such runs apart."""
        by_part = {name: own for name, own in by_part.items() if own}  # a part without games has neither
        first = next(iter(by_part), "")
        for name in (name for name, own in by_part.items() if own != by_part[first]):
            raise BadFile(
                self.path,
                f"{name} has other {what} than {first}, so the two cannot be compared. Make all parts with one kind "
                "of processor and the same packages",
            )

    def _result(self, plan: StudyPlan, part: Part) -> PartResult:
        path = self.part_file(part)
        result = PartResult.read(path)
        if (result.name, result.design) != (part.name, plan.key):
            raise BadFile(path, f"is not the part {part.name} of the study in {self.design_file}")
        if plan.spares_games(result.worth):
            return result
        planned = [(match.seed, match.settings.games) for match in plan.matches(part) for _ in match.challengers]
        if planned != [(match.seed, 2 * len(match.half_points)) for match in result.matches]:
            raise BadFile(path, f"does not have {part.match.games:,} games for each seed")
        if plan.method.can_remove_a_share and len(result.removed_shares) != len(part.arms) * plan.settings.seeds:
            raise BadFile(path, "does not have a removed share for each seed")
        edited = sum(not arm.is_control for arm in part.arms) * plan.settings.seeds
        if plan.method.takes_a_net and (len(result.edits), bool(result.worth)) != (edited, part.has_predictors):
            raise BadFile(path, "does not have its worth and an edit for each seed")
        if part.has_predictors and not result.predictors:
            raise BadFile(path, "has no predictors")
        return result
