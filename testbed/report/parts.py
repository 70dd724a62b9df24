"""What a report is made of: sections of paragraphs, tables, figures and boards."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from testbed.base.progress import LINE_WIDTH, paragraph
from testbed.experiment.results import Results
from testbed.explaining.records import Explanation
from testbed.report.table import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Verdict:
    answer: str
    lines: Mapping[str, str]  # by their labels
    notes: Sequence[str]  # paragraphs

    def __str__(self) -> str:
        lines = [
            textwrap.fill(
                line, LINE_WIDTH, initial_indent=f"  {label:<11}", subsequent_indent=" " * 13, break_on_hyphens=False
            )
            for label, line in self.lines.items()
        ]
        # A command stays on one line, so that it can be copied.
        notes = [note if note.endswith("`.") else paragraph(note) for note in self.notes]
        return "\n\n".join(filter(None, [paragraph(self.answer), "\n".join(lines), *notes]))


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    draw: Callable[[], "Figure"]
    note: str = ""


@dataclass(frozen=True)
class Diagram:
    """A chess board. One that comes from a game is also written to files of its own."""

    svg: str
    fen: str
    caption: Sequence[str]  # its lines
    pgn: str | None = None


@dataclass(frozen=True)
class Boards:
    title: str
    diagrams: Sequence[Diagram]
    note: str = ""


Part = Table | Plot | Boards | str


@dataclass(frozen=True)
class Section(Generic[Subject]):
    """A section without parts is left out, and so is a table without rows."""

    heading: str
    parts: Callable[[Subject], Sequence[Part]]

    # The names of all that it can show. A run makes sure at its start that the user has no files of these names.
    tables: Sequence[str] = ()
    figures: Sequence[str] = ()


@dataclass(frozen=True)
class Explained:
    """Explanations that have rows, and the net that their challengers played."""

    explanations: Sequence[Explanation]
    baseline: str


@dataclass(frozen=True)
class ExplainingSection:
    """A section that needs only explanations, so that `explain` can show it for any match."""

    heading: str
    explaining_parts: Callable[[Explained], Sequence[Part]]
    tables: Sequence[str] = ()
    figures: Sequence[str] = ()

    def parts(self, results: Results) -> Sequence[Part]:
        with_rows = [each for each in results.explained if each.rows]
        return self.explaining_parts(Explained(with_rows, results.baseline)) if with_rows else []
