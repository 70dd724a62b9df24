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
    piece_values,
    prices,
    probes,
    stakes,
    worth,
)

AnySection = Section[Findings] | Section[Results] | ExplainingSection

# What the page of a gauntlet or a study shows below its verdict.
FRONT_SECTIONS: tuple[AnySection, ...] = (worth.SECTION, conduct.BOARDS, probes.PICTURE)

# What it folds away.
SECTIONS: tuple[AnySection, ...] = (
    costs.SECTION,
    drops.SECTION,
    conduct.SECTION,
    stakes.SECTION,
    misjudging.SECTION,
    probes.SECTION,
    link.SECTION,
    concepts.SECTION,
    piece_values.SECTION,
    autoencoder.SECTION,
)

# Of `explain`, which has only games.
EXPLAINING_SECTIONS = tuple(
    section for section in (*FRONT_SECTIONS, *SECTIONS) if isinstance(section, ExplainingSection)
)

# Of a planned study. The first stands before its costs, and the others after them.
STUDY_SECTIONS: tuple[Section[StudyFindings], ...] = (
    prices.SECTION,
    hypotheses.SECTION,
    depth.SECTION,
    checks.SECTION,
)
