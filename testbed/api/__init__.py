"""The testbed from Python. docs/python.md has examples.

The functions of the modules here return typed records, and the command line calls those. The names below give the same
results as the dictionaries of `--json`.
"""

from testbed.api import diagnosing, erasing, experiments, explaining, games, runs, training, valuing
from testbed.api.diagnosing import positions_for_diagnosis
from testbed.api.display import displayed
from testbed.api.nets import activations, evaluate, load_positions, save_net, untrained_net
from testbed.api.probing import examples, labels, probe
from testbed.api.runs import tables
from testbed.api.valuing import positions_for_worth
from testbed.base.errors import UserError
from testbed.board.positions import from_fens, to_fens
from testbed.concepts.catalogue import Concept, define
from testbed.concepts.targets import target
from testbed.engine.nets import load_net

check_gpu = displayed(training.check_gpu)
compare = displayed(runs.compare)
diagnose = displayed(diagnosing.diagnose)
edit = displayed(valuing.edit)
erase = displayed(erasing.erase)
explain = displayed(explaining.explain)
gauntlet = displayed(experiments.gauntlet)
match = displayed(games.match)
rate_pgn = displayed(games.rate_pgn)
status = displayed(runs.status)
study = displayed(experiments.study)
train = displayed(training.train)
verify = displayed(runs.verify)
worth = displayed(valuing.worth)

__all__ = [
    "Concept", "UserError", "activations", "check_gpu", "compare", "define", "diagnose", "edit", "erase", "evaluate",
    "examples", "explain", "from_fens", "gauntlet", "labels", "load_net", "load_positions", "match",
    "positions_for_diagnosis", "positions_for_worth", "probe", "rate_pgn", "save_net", "status", "study", "tables",
    "target", "to_fens", "train", "untrained_net", "verify", "worth",
]  # fmt: skip
