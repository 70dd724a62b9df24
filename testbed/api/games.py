"""Playing any nets against each other, and rating any runner's games."""

import itertools
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from testbed.api.arguments import File
from testbed.base.errors import BadFile, UserError
from testbed.engine.nets import find_net, player_names
from testbed.experiment.design import RUNS, folder_title
from testbed.experiment.manifest import MatchProvenance, named_file
from testbed.experiment.run_folder import RunFolder
from testbed.files.hashes import key_of, remembered_sha256
from testbed.files.paths import optional_path, user_path
from testbed.files.reading import first_bytes
from testbed.formats.openings import book_format
from testbed.matches import foreign
from testbed.matches.folder import MatchTerms
from testbed.matches.match import MatchStopped
from testbed.matches.ratings import MatchResult, PgnRatings, Ratings
from testbed.matches.settings import MatchSettings, with_own_limits
from testbed.runtime.choice import RuntimeChoice
from testbed.runtime.inputs import official_file
from testbed.runtime.local import Runtime
from testbed.runtime.match_request import MatchRequest


def match(
    baseline: File,
    *challengers: File,
    out: File | None = None,
    book: File | None = None,
    jobs: int | None = None,
    runtime: str = "local",
    cluster: str | None = None,
    **settings: object,
) -> MatchResult:
    """Plays, resumes or extends a match. `settings` are those of a profile's [match] table.

    >>> table = api.match("regular", "without_queen", depths=[1], games=4, out="runs/a").to_frame()
    """
    if not challengers:
        raise UserError("a match needs a baseline and at least one challenger")
    players, where, path = [baseline, *challengers], RuntimeChoice(runtime, cluster, jobs), optional_path(out)
    checked = MatchSettings.checked(_kept_settings(path, settings) | with_own_limits(settings))
    if book_file := optional_path(book):
        book_format(book_file)  # hashing a file that is too large would take long
    with where.opened() as opened:
        files = [find_net(name, lambda: official_file(opened)) for name in players]
        request = MatchRequest(
            nets=dict(zip(player_names(players), files, strict=True)), settings=checked, book=book_file
        )
        for file in filter(None, files):
            first_bytes(file)  # names a missing or unreadable file before it is hashed, mounted or sent
        folder = RunFolder(path or _default_folder(request))
        if folder.results_file.exists():
            raise BadFile(
                folder.path, "belongs to a gauntlet or a study; extend it with that command, or choose another --out"
            )
        with folder.taken(opened, [folder.match()]):
            try:
                result = opened.play(request, folder.path)
            except MatchStopped:
                with suppress(UserError):
                    _store_manifest(folder, request, opened)
                raise
            _store_manifest(folder, request, opened)
    return result


def rate_pgn(
    path: File, anchor: str | None = None, scale: str = "logistic", joint: bool = False, sprt: object = None
) -> PgnRatings:
    """Rates each player of a PGN by its games against the anchor, or with `joint` all players together.

    >>> api.rate_pgn("games.pgn", anchor="Base", sprt=[0, 5])  # doctest: +SKIP
    """
    settings = MatchSettings.checked({"scale": scale, "sprt": sprt})
    if joint and sprt:
        raise UserError("an SPRT tests a match between two players, so it does not go with a joint rating")
    return foreign.rate_pgn(user_path(path), anchor, settings.scale, joint, settings.sprt)


def _kept_settings(out: Path | None, named: Mapping[str, object]) -> dict[str, object]:
    """Returns the settings of the match that is in `out` already.

    A new length or stopping rule replaces the old rule.
    """
    folder = RunFolder(out).match() if out and out.is_dir() else None
    if not folder or not folder.has_games or not (terms := MatchTerms.read_if_sound(folder.terms_file)):
        return {}
    ratings = Ratings.read_if_sound(folder.ratings_file)  # a match that was killed has none
    kept = ratings.settings.plain() if ratings else terms.model_dump(include={"hash", "adjudicate", "options"})
    return kept | {"sprt": None, "precision": None} if named.keys() & {"games", "sprt", "precision"} else kept


def _default_folder(request: MatchRequest) -> Path:
    """It is the same with more games, depths or challengers, so that running a match again extends it."""
    first, settings = dict(itertools.islice(request.nets.items(), 2)), request.settings
    hashes = [remembered_sha256(file) if file else None for file in (*first.values(), request.book)]
    key = key_of(list(first), hashes, settings.hash, settings.adjudicate, settings.options)
    title = folder_title("-".join(first))
    return RUNS / f"match-{title}-{key[:8]}"


def _store_manifest(folder: RunFolder, request: MatchRequest, runtime: Runtime) -> None:
    terms, book = folder.match().terms(), named_file(request.book)
    folder.store_match(
        MatchProvenance(**terms.set_fields(), kind="match", settings=request.settings, book=book, matches=(".",)),
        runtime,
    )
