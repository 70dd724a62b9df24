"""report.html, which opens offline, and its tables and figures as files of their own."""

import base64
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib.style

from testbed.engine.install import EngineBuild
from testbed.experiment import paper
from testbed.experiment.manifest import Manifest
from testbed.experiment.run_folder import PAGE, RunFolder
from testbed.report.about import ABOUT_FILES
from testbed.report.parts import Boards, Diagram, Part, Plot, Verdict
from testbed.report.sections import FRONT_SECTIONS, SECTIONS, STUDY_SECTIONS
from testbed.report.table import Table

# The same results give the same bytes, whatever style the user has set.
_STYLE = ["default", {"svg.hashsalt": "testbed", "pdf.fonttype": 42, "font.size": 9, "text.parse_math": False}]

MOST_BOARDS = 600  # that get files of their own

_SECTIONS = (*FRONT_SECTIONS, *SECTIONS, *STUDY_SECTIONS)

# Every file that a report can have.
REPORT_FILES = (
    PAGE,
    *ABOUT_FILES,
    *(f"tables/{name}.{form}" for section in _SECTIONS for name in section.tables for form in ("csv", "json", "tex")),
    *(f"figures/{name}.{form}" for section in _SECTIONS for name in section.figures for form in ("svg", "pdf")),
    *(f"boards/{number}.{form}" for number in range(1, MOST_BOARDS + 1) for form in ("svg", "pgn")),
)


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    verdict: Verdict
    caveats: list[str]
    sections: Sequence[tuple[str, Sequence[Part]]]
    method: list[str]
    engine: EngineBuild | None = None
    manifest: Manifest | None = None
    attachments: Mapping[str, bytes] = field(default_factory=dict)  # files beside the page
    picture: Plot | None = None  # beside the verdict
    folded: Sequence[tuple[str, Sequence[Part]]] = ()  # sections that open on a click

    @property
    def parts(self) -> list[Part]:
        of_sections = [part for _, parts in shown([*self.sections, *self.folded]) for part in parts]
        return [self.picture, *of_sections] if self.picture else of_sections


def shown(sections: Sequence[tuple[str, Sequence[Part]]]) -> list[tuple[str, list[Part]]]:
    """Leaves out what is empty."""
    kept = [
        (name, [each for each in parts if (each.cells if isinstance(each, Table) else each)])
        for name, parts in sections
    ]
    return [(heading, parts) for heading, parts in kept if parts]


def write_report(page: Page, folder: RunFolder) -> Path:
    """Returns the path of the page."""
    folder.store_report(files_of(page), REPORT_FILES)
    return folder.page_file


def files_of(page: Page) -> dict[str, bytes]:
    figures = {
        name: content for part in page.parts if isinstance(part, Plot) for name, content in _figure_files(part).items()
    }
    return figures | text_files(page, figures)


def _figure_files(plot: Plot) -> dict[str, bytes]:
    files = {}
    with matplotlib.style.context(_STYLE):  # type: ignore[arg-type]
        figure = plot.draw()
        for form, undated in (("svg", {"Date": None}), ("pdf", {"CreationDate": None})):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=form, metadata=undated)
            figure.set_layout_engine("none")  # the second format keeps the first one's layout
            files[f"figures/{plot.name}.{form}"] = buffer.getvalue()
    return files


def text_files(page: Page, figures: Mapping[str, bytes]) -> dict[str, bytes]:
    """Returns the files of the tables and boards, and the page with these figures in it."""
    files = dict(page.attachments)
    for table in (part for part in page.parts if isinstance(part, Table)):
        records = json.dumps({"version": 1, "title": table.title, "rows": table.records}, indent=1) + "\n"
        for form, text in (("csv", table.csv()), ("json", records), ("tex", table.latex())):
            files[f"tables/{table.name}.{form}"] = text.encode()

    diagrams = [diagram for part in page.parts if isinstance(part, Boards) for diagram in part.diagrams]
    from_games = [diagram for diagram in diagrams if diagram.pgn][:MOST_BOARDS]
    for number, diagram in enumerate(from_games, 1):
        files[f"boards/{number}.svg"] = diagram.svg.encode()
        files[f"boards/{number}.pgn"] = str(diagram.pgn).encode()

    def image(part: Plot | Diagram) -> str:
        svg = figures[f"figures/{part.name}.svg"] if isinstance(part, Plot) else part.svg.encode()
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    def game_file(diagram: Diagram) -> str:
        return f"boards/{from_games.index(diagram) + 1}.pgn" if diagram in from_games else ""

    loader = jinja2.PackageLoader("testbed", "report")
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    templates.tests["table"] = lambda part: isinstance(part, Table)
    templates.tests["boards"] = lambda part: isinstance(part, Boards)
    html = templates.get_template(PAGE).render(
        **vars(page), shown=shown, image=image, game_file=game_file, citation=paper.CITATION
    )
    return files | {PAGE: html.encode(errors="replace")}
