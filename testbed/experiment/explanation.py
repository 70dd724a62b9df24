"""Which challengers of a run are explained, on which concepts, and against which controls."""

from collections.abc import Sequence

from testbed.concepts.catalogue import Concept, define
from testbed.experiment.arms import Arm
from testbed.experiment.importance import main_arms
from testbed.experiment.records import Measurements
from testbed.experiment.run_folder import RunFolder
from testbed.explaining.explain import Question, explain
from testbed.explaining.records import Explanation
from testbed.explaining.searching import SearchAll


def question_about(concept: Concept, arms: Sequence[Arm]) -> Question:
    """Each control is compared with the arm whose loss of data it matches."""
    restricted = main_arms(arms)
    controls = {restricted[arm.concept].name: arm.name for arm in arms if arm.is_control}
    return Question(concept, [arm.name for arm in arms], controls)


def explain_experiment(measured: Measurements, folder: RunFolder, search: SearchAll) -> list[Explanation]:
    """Judges each arm on its own concept. An experiment derives its explanations with this, and `verify` again."""
    questions = [
        question_about(define(each.name, each.definition), [arm for arm in measured.arms if arm.concept == each.name])
        for each in measured.concepts
    ]
    noise = measured.published_study.explanation_noise if measured.published_study else None
    return explain(folder.matches(measured.provenance.settings.seeds), questions, search, noise)
