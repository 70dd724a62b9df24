"""Redraws the tables and figures of docs/results.md from the files kept here.

.venv/bin/python docs/study/redraw.py
"""

import re
import shutil
import tempfile
from pathlib import Path

from testbed import paper, store
from testbed.manifest import RESULTS
from testbed.report import probe_tables
from testbed.report.page import write_report
from testbed.report.rating_tables import as_drop, papers_row
from testbed.report.table import Table, interval, number, plus_minus
from testbed.store import Json

HERE = Path(__file__).parent
PAGE = HERE.parent / "results.md"


def _drop(row: Json) -> str:
    drop, low, high = as_drop(row).values()
    return f"{number(drop)} ({interval(low, high)})"


def drops(results: Json) -> Table:
    removed = {record["net"]: record["removed_share"] for record in reversed(results["training"])}
    columns = {
        "Net": lambda r: f"`{r['name']}`",
        "Data removed": lambda r: number(removed[r["name"]], ".0%"),
        "Score": lambda r: number(r["score"], ".1%"),
        "Elo drop (95%)": _drop,
        "By seed": lambda r: ", ".join(number(-elo) for elo in r["elo_by_seed"]),
        "The paper": lambda r: plus_minus(*theirs[1:]) if (theirs := papers_row(r)) else "",
    }
    return Table("drops", "", results["rows"], columns)


def link(results: Json) -> Table:
    columns = {
        "Probe": lambda r: probe_tables.PROBE_NAMES[r["probe"]],
        "Predictor": lambda r: r["predictor"],
        "r (95%)": lambda r: f"{number(r['r'], '.2f')} ({interval(r['r_low'], r['r_high'], '.2f')})",
        "p": lambda r: number(r["p"], ".3f"),
        "The paper's r": lambda r: number(paper.LINKS[r["probe"], r["predictor"]][0], ".2f"),
        "Error": lambda r: number(r["leave_one_out_error"], ".2f"),
        "The paper's error": lambda r: number(paper.LINKS[r["probe"], r["predictor"]][1], ".2f"),
    }
    return Table("link", "", [row for row in results["link"] if row["probe"] != "mean"], columns, labels=2)


def with_tables(page: str) -> str:
    """A table stands between `<!-- NAME -->` and `<!-- end -->`."""
    results = store.read_json(HERE / "retraining" / RESULTS)
    for table in (drops(results), link(results), probe_tables.piece_values(results)):
        block = f"<!-- {table.name} -->\n{table.markdown()}\n<!-- end -->"
        page, found = re.subn(f"<!-- {table.name} -->.*?<!-- end -->", block, page, flags=re.DOTALL)
        if found != 1:
            raise SystemExit(f"{PAGE} needs one place for the table {table.name}")
    return page


def draw_figures(page: str) -> None:
    """Those that the page shows, as study/PART/NAME.svg."""
    wanted = [Path(name) for name in re.findall(r"\(study/(\w+/\w+\.svg)\)", page)]
    for part in {name.parent for name in wanted}:
        with tempfile.TemporaryDirectory() as scratch:
            drawn = write_report(shutil.copytree(HERE / part, Path(scratch) / part)).with_name("figures")
            for name in (name for name in wanted if name.parent == part):
                shutil.copyfile(drawn / name.name, HERE / name)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text()))
    draw_figures(PAGE.read_text())
