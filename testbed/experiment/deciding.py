"""All that decides a game between two named nets. A run refuses a command that would change any of it."""

from testbed.base.records import Record
from testbed.experiment.method import InputHashes, NetSettings
from testbed.experiment.methods import method_named
from testbed.experiment.profile import StudySettings


class GameRules(Record):
    hash: int
    adjudicate: str
    options: dict[str, str]


class DecidingSettings(NetSettings):
    """Whatever only adds games, such as a depth, is not among them."""

    seed: int
    method: str
    match: GameRules
    book: str | None

    @staticmethod
    def of(settings: StudySettings, inputs: InputHashes) -> "DecidingSettings":
        match, of_nets = settings.match, method_named(settings.method).net_settings(settings, inputs)
        rules = GameRules(hash=match.hash, adjudicate=match.adjudicate, options=match.options)
        return DecidingSettings(
            **of_nets.given(), seed=settings.seed, method=settings.method, match=rules, book=inputs.book
        )
