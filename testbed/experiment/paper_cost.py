"""What the paper's protocol would cost on this machine."""

import math
from pathlib import Path

from testbed.base import machine
from testbed.base.records import Record
from testbed.experiment.profile_files import load_profile
from testbed.jobs.timing import TimeGames, TimeTraining, TrainingSpeed
from testbed.runtime.local import Runtime
from testbed.training.devices import Device, kind_of

# The estimate takes a net to gain from at most this many cores. Its eight stacks are of unequal size.
MOST_CORES_FOR_A_NET = 4


class PaperCost(Record):
    seconds_per_game: float
    samples_per_second: float
    loader_samples_per_second: float | None = None
    cores: int
    device: str
    nets: int
    games: int
    seconds_of_games: float
    seconds_of_training: float


def paper_cost(runtime: Runtime, concepts: int, device: Device, official: Path) -> PaperCost:
    paper, here, where = load_profile("paper"), machine.description(), runtime.facts.runtime
    playing = runtime.run_one(TimeGames(machine=here, runtime=where, depths=paper.match.depths)).output
    timing = TimeTraining(machine=here, runtime=where, device=device, recipe=paper.training, net=official)
    training = runtime.run_one(timing).output
    cores, cards = runtime.slots(1), runtime.cards(device) if timing.needs_gpu else 0
    nets, games = concepts + 1, concepts * len(paper.match.depths) * paper.match.games
    return PaperCost(
        **playing.given(),
        **training.given(),
        cores=cores,
        device=kind_of(device),
        nets=nets,
        games=games,
        seconds_of_games=games * playing.seconds_per_game / cores,
        seconds_of_training=training_seconds(paper.training.samples, nets, training, cores, cards),
    )


def training_seconds(samples: int, nets: int, speed: TrainingSpeed, cores: int, cards: int) -> float:
    """Returns the time for all nets. With cards the cores only load; without, they load and train."""
    steps, loading = speed.samples_per_second, speed.loader_samples_per_second
    at_once = min(nets, cards or cores)
    if cards:
        each = samples / min(steps, loading * cores / at_once)
    else:
        each = samples * (1 / steps + 1 / loading) / min(cores // at_once, MOST_CORES_FOR_A_NET)
    return math.ceil(nets / at_once) * each
