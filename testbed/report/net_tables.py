"""The table that `erase` prints, and the names that it and `probe` share with the report."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from testbed.base.records import flat
from testbed.erasure.records import ErasedNet, ErasureFindings
from testbed.experiment.records import Role
from testbed.probing.settings import PAPER_PROBES, Probe, probe_title
from testbed.report.table import Columns, Exported, Table, number, tabulate


def role_title(role: Role) -> str:
    return {"shuffled": "Shuffled labels", "piece_count": "Piece count", "board": "Raw board"}.get(
        role, role.capitalize()
    )


class _ErasureLine(NamedTuple):
    erasure: ErasureFindings
    net: ErasedNet


def erasure_table(erasures: Sequence[ErasureFindings]) -> Table:
    def afresh(probe: Probe) -> Callable[[_ErasureLine], str]:
        return lambda line: number(line.net.afresh.get(probe), ".3f")

    def export(line: _ErasureLine) -> Exported:
        return flat(line.erasure) | flat(line.net)

    columns: Columns[_ErasureLine] = {
        "Concept": lambda line: line.erasure.concept,
        "Net": lambda line: line.net.net,
        "Rank": lambda line: str(line.net.rank),
        "Disturbance": lambda line: number(line.net.disturbance, ".3f"),
        "Shift": lambda line: number(line.net.level_shift, ".2f"),
        "Chance": lambda line: number(line.erasure.chance, ".3f"),
        "Ridge, transferred": lambda line: number(line.net.transferred, ".3f"),
        **{f"{probe_title(probe)}, afresh": afresh(probe) for probe in PAPER_PROBES},
    }
    note = (
        "All on games that the erasure never saw. The shift is the root mean square change, in pawns, of the "
        "evaluation of level positions. A control is fair if its shift is like its erasure's. A "
        "transferred probe was trained on the fitting games, and one trained afresh on other unseen games. Erasure is "
        "linear and changes only the first dense layer: nonlinear probes still read the concept, and the PSQT path, "
        "which carries most of the material balance, is untouched."
    )
    lines = [_ErasureLine(erasure, net) for erasure in erasures for net in erasure.rows]
    return tabulate("erasure", "What probes read in the nets as written", lines, columns, export, note, labels=2)
