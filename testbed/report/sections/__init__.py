"""The report's sections, in their order on the page. Each module has its section's words, tables and figures."""

from testbed.experiment.findings import Findings
from testbed.experiment.planned.findings import StudyFindings
from testbed.experiment.results import Results
from testbed.report.parts import ExplainingSection, Section
from testbed.report.sections import (
    autoencoder,
    checks,
    concepts,
    conduct,
    costs,
    depth,
    drops,
    hypotheses,
    link,
    misjudging,
    probes,
    side_effects,
    stakes,
    worth,
)

# Of a gauntlet or a study.
SECTIONS: tuple[Section[Findings] | Section[Results] | ExplainingSection, ...] = (
    costs.SECTION,
    worth.SECTION,
    conduct.SECTION,
    stakes.SECTION,
    misjudging.SECTION,
    drops.SECTION,
    probes.SECTION,
    link.SECTION,
    concepts.SECTION,
    side_effects.SECTION,
    autoencoder.SECTION,
)

# Of `explain`, which has only games.
EXPLAINING_SECTIONS = tuple(section for section in SECTIONS if isinstance(section, ExplainingSection))

# Of a planned study, after its costs.
STUDY_SECTIONS: tuple[Section[StudyFindings], ...] = (
    hypotheses.SECTION,
    depth.SECTION,
    checks.SECTION,
)
