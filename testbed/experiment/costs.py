"""What each step of an experiment is expected to cost. The rates are those of benchmarks/, so they are rough."""

from testbed.base.records import Record
from testbed.generation.settings import Generation
from testbed.probing.settings import ProbeSettings
from testbed.training.recipe import Recipe

PLIES_IN_A_GAME = 130
NODES_PER_SECOND = 700_000
GAME_KB = 4.5  # in the journal and the PGN
EXPLAINING_SECONDS = 0.008  # for each game
SAMPLES_PER_SECOND_ON_A_GPU = 2_000_000  # assumed from nnue-pytorch's published rates
MOST_CORES_FOR_A_NET = 4  # its eight stacks are of unequal size, so more gain little


class Step(Record):
    """One job or match, and what is left of its cost."""

    name: str
    cached: bool
    core_seconds: float = 0
    most_cores: int | None = None  # that it can use; None for any number
    disk_mb: float = 0
    memory_mb: int = 0  # for each that runs at once

    def unless_cached(self, is_cached: bool) -> "Step":
        return Step(name=self.name, cached=True, core_seconds=0, disk_mb=0, memory_mb=0) if is_cached else self


def step(name: str, core_seconds: float, disk_mb: float, memory_mb: int, most_cores: int | None = None) -> Step:
    return Step(
        name=name, cached=False, core_seconds=core_seconds, most_cores=most_cores, disk_mb=disk_mb, memory_mb=memory_mb
    )


def game_seconds(limit: str) -> float:
    kind, amount = limit.split()
    return 0.05 * 1.72 ** (int(amount) - 4) if kind == "depth" else PLIES_IN_A_GAME * int(amount) / NODES_PER_SECOND


def generating(settings: Generation) -> Step:
    seconds_per_game = 0.0002 * settings.candidates if settings.candidates else game_seconds(f"depth {settings.depth}")
    kb_per_game = 3 * (1 + settings.walks)
    return step("the generated data", seconds_per_game * settings.games, kb_per_game * settings.games / 1024, 300)


def training_seconds(recipe: Recipe, *, on_gpu: bool, on_real_games: bool) -> float:
    """Returns the time on one core or card. Skipping makes real games slower to load than generated ones."""
    of_steps = 1 / SAMPLES_PER_SECOND_ON_A_GPU if on_gpu else (0.5 + 0.0115 * recipe.width) * 1e-6
    loaded_per_second = 1_300_000 if recipe.light_skipping else 700_000 / (recipe.random_skipping + 1)
    of_loading = 1 / loaded_per_second if on_real_games and not on_gpu else 0
    return recipe.steps * recipe.batch * (of_steps + of_loading)


def net_mb(width: int) -> float:
    """Returns the room that a net takes in the cache and in the run. Narrow nets are compressed."""
    return 2 * width * (0.014 if width <= 512 else 0.045)


def probing_seconds(settings: ProbeSettings) -> float:
    """Returns the time for one net and concept. About a tenth of a sample is of a concept's rarer class."""
    rows = 2 * min(settings.sample // 10, settings.most_per_class, settings.most_per_class_nonlinear)
    return 0.5 + rows * 0.0004 * len(set(settings.probes) - {"ridge"})
