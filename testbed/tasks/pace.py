"""What the paper's protocol would cost on this machine, from a few seconds of its real work."""

import itertools
import time

from testbed import machine, progress
from testbed.arena.game import Board, game_rules
from testbed.arena.players import CHECK_FENS
from testbed.arena.settings import Adjudication, MatchSettings
from testbed.data.openings import Opening
from testbed.engine.install import get_engine
from testbed.engine.uci import Engine, ProcessGroup
from testbed.positions import from_fens
from testbed.runtime.jobs import Job, Runtime
from testbed.store import Json
from testbed.training.batch import make_batch
from testbed.training.optimiser import State
from testbed.training.recipe import Recipe
from testbed.training.trainer import Device, make_backend, training_mb

# The searches timed here are the same on every machine. A real game costs about this many: `make bench ONLY=estimate`.
PLIES_PER_GAME = 100


def game_pace(job: Job) -> Json:
    """Two plies in each phase of the game, at each depth."""
    stockfish, board = get_engine(), Board()
    progress.note("Timing this machine at the paper's depths")
    with ProcessGroup() as group, Engine(stockfish.path, group) as engine:
        started, plies = time.monotonic(), 0
        for depth, fen in itertools.product(job.spec["depths"], CHECK_FENS):
            plies += board.play(
                engine, engine, Opening(fen), game_rules(f"depth {depth}", Adjudication(), max_plies=2)
            ).plies
    return {"seconds_per_game": (time.monotonic() - started) / plies * PLIES_PER_GAME}


def training_pace(job: Job) -> Json:
    recipe = Recipe.checked(job.spec["recipe"])
    backend = make_backend(State.at_start(recipe.width, 0), recipe.width, job.spec["device"])
    batch = make_batch(from_fens(CHECK_FENS).repeat(recipe.batch // len(CHECK_FENS)))
    seconds = []
    for number in (1, 2, 3):
        started = time.monotonic()
        backend.step(batch, number, recipe.learning_rate, 0)
        seconds.append(time.monotonic() - started)
    return {"samples_per_second": len(batch) / min(seconds)}


def paper_cost(runtime: Runtime, concepts: int, device: Device, match: MatchSettings, recipe: Recipe) -> Json:
    here = {"machine": machine.description(), "runtime": runtime.provenance["runtime"]}
    spec = here | {"device": device, "recipe": recipe.plain()}
    training = Job(training_pace, "", spec, {}, "trainer", training_mb(recipe), device == "cuda")
    playing, learning = runtime.run([Job(game_pace, "", here | {"depths": match.depths}, version=2), training])
    cores, nets, games = runtime.slots(1), concepts + 1, concepts * len(match.depths) * match.games
    rounds = nets if device == "cuda" else -(-nets // cores)
    return {
        **playing,
        **learning,
        "cores": cores,
        "device": device,
        "nets": nets,
        "games": games,
        "seconds_of_games": games * playing["seconds_per_game"] / cores,
        "seconds_of_training": rounds * recipe.samples / learning["samples_per_second"],
    }
