"""What a match is asked to do."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from testbed.base.settings import Settings
from testbed.stats.elo import Scale
from testbed.stats.sprt import Model

MOST_GAMES = 100_000_000


class Adjudication(NamedTuple):
    """Scores are centipawns. A count of 0 turns that rule off."""

    resign_score: int = 0
    resign_moves: int = 0
    draw_score: int = 0
    draw_moves: int = 0
    draw_from_move: int = 0
    agreed_plies: int = 0  # for which both engines must see the same side ahead by the resign score


# Stored runs record these by name, so a preset must never change.
ADJUDICATIONS = {
    "none": Adjudication(),
    "paper": Adjudication(7000, 10, 1, 8, 100),
    "fishtest": Adjudication(600, 3, 20, 8, 34),
    "early": Adjudication(400, 0, 20, 8, 34, agreed_plies=4),
}

_NOT_REPEATABLE = "would make games unrepeatable"
_RESERVED_OPTIONS = {
    "evalfile": "is set from the nets that you name",
    "use nnue": "is not for both sides; name `classical` as a net to play without one",
    "hash": "is set with --hash",
    "uci_chess960": "is not supported",
    "threads": f"{_NOT_REPEATABLE}; use --jobs",
    "skill level": _NOT_REPEATABLE,
    "uci_limitstrength": _NOT_REPEATABLE,
}


def default_seconds_per_move(limit: str) -> float:
    """Hundreds of times what a move usually takes, so that only a hung engine gets there."""
    kind, amount = limit.split()
    return float(30 + int(amount) / 20_000 if kind == "nodes" else 30 * 1.7 ** max(0, int(amount) - 10))


def with_own_limits(given: Mapping[str, object]) -> dict[str, object]:
    """Settings that replace all default search limits if they name any: depths replace nodes, and nodes depths."""
    names_a_limit = given.get("depths") or given.get("nodes")
    return {"depths": (), "nodes": (), **given} if names_a_limit else dict(given)


class Sprt(Settings):
    elo0: float = Field(ge=-200, le=200)
    elo1: float = Field(ge=-200, le=200)
    model: Model = "normalized"
    alpha: float = Field(0.05, gt=0, lt=0.5)
    beta: float = Field(0.05, gt=0, lt=0.5)

    @model_validator(mode="before")
    @classmethod
    def _from_its_bounds(cls, given: object) -> object:
        """`sprt = [0, 5]` is short for a table with these two bounds."""
        if not isinstance(given, list | tuple):
            return given
        if len(given) != 2:
            raise ValueError("needs two bounds, such as [0, 5]")
        return {"elo0": given[0], "elo1": given[1]}

    @model_validator(mode="after")
    def _bounds_are_ordered(self) -> Self:
        if self.elo0 >= self.elo1:
            raise ValueError("needs elo0 below elo1")
        return self


class MatchSettings(Settings):
    depths: tuple[Annotated[int, Field(ge=1, le=60)], ...] = (8,)
    """Search depths."""
    nodes: tuple[Annotated[int, Field(ge=100, le=10**12)], ...] = ()
    """Node limits. Naming only one kind of limit drops the other."""
    games: int = Field(1000, ge=2, le=MOST_GAMES)
    """Games for each challenger, limit and seed."""
    hash: int = Field(16, ge=1, le=65536)
    """Megabytes of hash table."""
    adjudicate: Literal["none", "paper", "fishtest", "early"] = "none"
    """`none`, `paper`, `fishtest` or `early`."""
    options: dict[str, str] = Field(default_factory=dict)
    """More UCI options."""
    scale: Scale = "logistic"
    """`logistic` or `ordo`."""
    sprt: Sprt | None = None
    """Two bounds, such as `[0, 5]`, or a table with `elo0`, `elo1`, `model`, `alpha` and `beta`."""
    precision: float | None = Field(None, gt=0)
    """Stop once the 95% interval reaches no further than this."""
    move_timeout: float | None = Field(None, gt=0)
    """Seconds before an engine counts as hung. By default 30, times 1.7 for each ply beyond 10."""

    @property
    def limits(self) -> list[str]:
        """What follows `go`."""
        return [f"{kind} {n}" for kind, all_ in (("depth", self.depths), ("nodes", self.nodes)) for n in all_]

    @property
    def stops_early(self) -> bool:
        """Whether the results decide the number of games."""
        return bool(self.sprt or self.precision)

    @field_validator("depths", "nodes")
    @classmethod
    def _each_once(cls, amounts: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(amounts)))

    @field_validator("games")
    @classmethod
    def _whole_pairs(cls, games: int) -> int:
        if games % 2:
            raise ValueError("must be even, because each opening is played with both colours")
        return games

    @field_validator("options", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return {name: str(value) for name, value in given.items()} if isinstance(given, dict) else given

    @field_validator("options")
    @classmethod
    def _not_reserved(cls, options: dict[str, str]) -> dict[str, str]:
        options = {" ".join(name.lower().split()): value.strip() for name, value in options.items()}
        if options.get("threads") == "1":
            del options["threads"]
        for name in options.keys() & _RESERVED_OPTIONS.keys():
            raise ValueError(f"cannot include {name}: it {_RESERVED_OPTIONS[name]}")
        return dict(sorted(options.items()))

    @model_validator(mode="after")
    def _goal_is_clear(self) -> Self:
        if not self.limits:
            raise ValueError("a match needs a depth or a number of nodes")
        if self.sprt and (self.precision or len(self.limits) > 1):
            raise ValueError("an SPRT needs a single depth or node count, and no precision")
        return self
