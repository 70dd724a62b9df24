"""A planned study's folder. All but games/ is small, and is enough to carry on, to analyse and to verify."""

from pathlib import Path

from testbed.base.errors import BadFile
from testbed.base.settings import differences, refuse_changes
from testbed.experiment.planned.plan import Part, StudyPlan
from testbed.experiment.planned.records import PartResult
from testbed.files.locks import locked
from testbed.files.paths import check_writable
from testbed.matches.folder import MatchFolder


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.design_file = path / "design.json"
        self.findings_file = path / "findings.json"
        self.games = path / "games"
        self.shared_lock = self.games / ".lock"  # for the files that belong to no part

    @property
    def has_study(self) -> bool:
        """A run's folder might hold a user's file of that name."""
        return self.design_file.exists() and not (self.path / "manifest.json").exists()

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

    def searches_file(self, part: Part) -> Path:
        return self.games / part.name / "searches.json"

    @staticmethod
    def match_name(name: str, seed: int) -> str:
        return f"games/{name}/seed-{seed}"

    def match(self, name: str, seed: int) -> MatchFolder:
        return MatchFolder(self.path / self.match_name(name, seed))

    def parts(self, plan: StudyPlan) -> dict[str, PartResult]:
        """Returns the results of the finished parts, by name."""
        finished = [part for part in plan.parts if self.part_file(part).exists()]
        results = {part.name: self._result(plan, part) for part in finished}
        for part in finished[1:]:
            if results[part.name].baselines != results[finished[0].name].baselines:
                cause = f"played other regular nets than {finished[0].name}, so the two cannot be compared"
                raise BadFile(self.part_file(part), cause)
        return results

    def refuse_other_baselines(self, plan: StudyPlan, baselines: list[str]) -> None:
        """Takes the hashes of a new part's regular nets, so that no games are played which `parts` would refuse."""
        if any(result.baselines != baselines for result in self.parts(plan).values()):
            raise BadFile(
                self.path,
                "has parts that played other regular nets than those trained here. Carry on with the kind of "
                "processor and the packages that made them, or choose another --out",
            )

    def _result(self, plan: StudyPlan, part: Part) -> PartResult:
        path = self.part_file(part)
        result = PartResult.read(path)
        if (result.name, result.design) != (part.name, plan.key):
            raise BadFile(path, f"is not the part {part.name} of the study in {self.design_file}")
        played = [(match.seed, 2 * len(match.half_points)) for match in result.matches]
        if played != [(seed, part.match.games) for seed in plan.settings.all_seeds]:
            raise BadFile(path, f"does not have {part.match.games:,} games for each seed")
        if len(result.removed_shares) != len(played):
            raise BadFile(path, "does not have a removed share for each seed")
        if part.has_predictors and not result.predictors:
            raise BadFile(path, "has no predictors")
        return result
