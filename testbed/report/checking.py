"""Checks that a folder's report is the one that its results give."""

import re
from collections.abc import Callable

from testbed.base.records import is_rounding_apart
from testbed.base.software import source_hash
from testbed.experiment.run_folder import PAGE, RunFolder
from testbed.experiment.run_records import ReportFiles
from testbed.experiment.verifying.audit import Audit
from testbed.report.page import REPORT_FILES, Page, text_files
from testbed.report.parts import Plot

_UNROUNDED = re.compile(rb"(?<=[ ,])(-?\d+\.\d{7,}(?:e-?\d+)?)")


def audit_report(audit: Audit, folder: RunFolder, draw: Callable[[], Page] | None) -> None:
    """Checks every file by its hash, and writes the page and the tables again to compare them, if it has `draw`."""
    is_drawn = folder.report_record_file.exists() or any((folder.path / name).exists() for name in REPORT_FILES)
    if not is_drawn:
        return
    with audit.noting_damage():
        record = ReportFiles.read(folder.report_record_file)
        for name, sha256 in record.files.items():
            audit.check_hash(folder.file_named(name), sha256)
        if PAGE not in record.files:
            audit.problems.append(f"{folder.report_record_file}: has no hash of {PAGE}")
        if record.drawn_from:
            audit.check_hash(folder.results_file, record.drawn_from)
        if record.drawn_by != source_hash():
            audit.unchecked.append(
                f"more than the hashes of {folder.page_file}, which another version of the testbed drew"
            )
        elif draw and not audit.problems:  # else the page would differ for a cause that has been named
            _compare_with_redrawn(audit, folder, draw())


def _compare_with_redrawn(audit: Audit, folder: RunFolder, page: Page) -> None:
    """Figures are taken as they are, since their bytes depend on the machine's fonts and libraries."""
    names = [f"figures/{part.name}.svg" for part in page.parts if isinstance(part, Plot)]
    for name, content in text_files(page, {name: (folder.path / name).read_bytes() for name in names}).items():
        if not agree_but_for_rounding((folder.path / name).read_bytes(), content):
            audit.problems.append(f"{folder.path / name}: is not what the results give; draw it again")
    audit.unchecked.append("more than the hashes of the report's figures")


def agree_but_for_rounding(stored: bytes, right: bytes) -> bool:
    """Says whether two texts differ only in the last digits of unrounded numbers."""
    ours, theirs = _UNROUNDED.split(stored), _UNROUNDED.split(right)
    numbers = zip(map(float, ours[1::2]), map(float, theirs[1::2]), strict=True)
    return ours[::2] == theirs[::2] and all(is_rounding_apart(one, other) for one, other in numbers)
