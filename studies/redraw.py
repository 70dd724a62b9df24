"""Redraws the tables and figures of the results pages from the files kept here.

.venv/bin/python studies/redraw.py
"""

import re
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from erasure_tables import erasure_blocks
from published import RESULTS

from testbed.api.runs import report
from testbed.experiment.deriving import stored_results
from testbed.experiment.planned.findings import stored_findings
from testbed.experiment.planned.folder import StudyFolder
from testbed.experiment.run_folder import RunFolder
from testbed.report.sections import checks, costs, depth, drops, hypotheses, prices
from testbed.report.verdict import verdict

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
STUDY = StudyFolder(RESULTS)
PRICES = StudyFolder(HERE / "prices" / "results")
DEEP_RUN = RunFolder(RESULTS.with_name("deep"))


def study_blocks() -> dict[str, str]:
    findings = stored_findings(STUDY)
    assert findings.importance and findings.hypotheses and findings.checks
    tables = {
        "hypotheses": hypotheses.hypotheses_table(findings.hypotheses),
        "concepts": costs.costs_table(findings.importance.contrasts),
        "shams": checks.shams_table(findings.checks.shams),
        "larger probes": checks.probes_table(findings.checks.concepts),
        "checks": checks.concepts_table(findings.checks.concepts, findings.importance.contrasts),
    }
    return {name: table.markdown() for name, table in tables.items()}


def price_blocks() -> dict[str, str]:
    findings = stored_findings(PRICES)
    assert findings.importance and findings.hypotheses and findings.prices and findings.in_depth
    tables = {
        "prices": prices.prices_table(findings.prices),
        "hypotheses": hypotheses.hypotheses_table(findings.hypotheses),
        "costs": costs.costs_table(findings.importance.contrasts),
        "depth": depth.depth_table(findings.in_depth),
    }
    return {name: table.markdown() for name, table in tables.items()}


def deep_blocks() -> dict[str, str]:
    results = stored_results(DEEP_RUN)
    return {
        "deep verdict": f"```text\n{verdict(results)}\n```",
        "deep drops": drops.drops_table(results).markdown(),
    }


def filled(page: Path, blocks: Mapping[str, str]) -> str:
    """Returns the page's text with these blocks. Each stands between `<!-- NAME -->` and `<!-- end -->`."""
    text = page.read_text()
    for name, content in blocks.items():
        block = f"<!-- {name} -->\n{content}\n<!-- end -->"
        text, found = re.subn(f"<!-- {name} -->.*?<!-- end -->", block, text, flags=re.DOTALL)
        if found != 1:
            raise SystemExit(f"{page} needs one place for the table {name}")
    return text


def pages() -> dict[Path, str]:
    blocks = {
        RESULTS.with_name("README.md"): study_blocks() | deep_blocks(),
        PRICES.path.with_name("README.md"): price_blocks(),
        HERE / "erasure" / "README.md": erasure_blocks(),
    }
    return {page: filled(page, own) for page, own in blocks.items()}


def draw_figure(study: StudyFolder, name: str) -> None:
    """Writes that figure of the study's report as docs/pictures/NAME.svg."""
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(study.path, Path(scratch) / "study", ignore=shutil.ignore_patterns("games"))
        shutil.copyfile(report(copy).with_name("figures") / f"{name}.svg", DOCS / "pictures" / f"{name}.svg")


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
    draw_figure(STUDY, "doses")
    draw_figure(PRICES, "prices")
