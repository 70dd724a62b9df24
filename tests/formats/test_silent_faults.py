"""Files that would give a wrong figure without a word, each in several spellings."""

import gzip
import io
import random
import tarfile
from pathlib import Path

import chess
import pytest

from testbed import api
from testbed.board.positions import join, to_fens
from testbed.explaining.foreign import read_foreign_match
from testbed.formats import scored_text
from testbed.formats.files import PositionFile
from testbed.nnue.architecture import INTERNAL_PAWN
from testbed.training import inputs
from tests.helpers import random_game, run


def game(moves, white="New", black="Base", result="1-0", **tags):
    tags = {"White": white, "Black": black, "Result": result, **tags}
    return "".join(f'[{name} "{value}"]\n' for name, value in tags.items()) + f"\n{moves} {result}\n\n"


def games(count=8, name="New", seed=0, **tags):
    """Random games in which the colours take turns."""
    chance = random.Random(seed)
    lines = (chess.Board().variation_san(random_game(chance, 6).move_stack) for _ in range(count))
    return "".join(game(line, *[name, "Base"][:: (-1) ** number], **tags) for number, line in enumerate(lines))


def rated(text, encoding="utf-8", anchor="Base", **options):
    Path("a.pgn").write_text(text, encoding)
    return api.rate_pgn("a.pgn", anchor, **options)


def warned(ratings, word):
    return sum(count for warning, count in ratings["warnings"].items() if word in warning)


def read(text, name="a.pgn"):
    Path(name).write_text(text, "utf-8")
    file = PositionFile(Path(name))
    return file, to_fens(join(list(file)))


def marked(moves):
    return " ".join(f"{move} {{book}}" for move in moves.split())


AFTER_E4 = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1"


@pytest.mark.parametrize(
    ("first", "second", "fen"),
    [
        ("e4 e5 Nf3 Nc6", "Nf3 Nc6 e4 e5", None),
        ("e4 e5", "e3 e6 e4 e5", None),
        ("e4 e5 Nf3 Nc6", "e2e4 e7e5 g1f3 b8c6", None),
        ("e4 e5", "e5", AFTER_E4),
        ("e4", "", AFTER_E4),
        ("e4", "", AFTER_E4.replace(" - 0 1", " e3 0 7")),
        ("e4", "", AFTER_E4.replace("KQkq", "kqKQ")),
    ],
)
def test_an_opening_is_its_position(first, second, fen):
    other = game(f"{marked('d4 d5')} c4") + game(f"{marked('d4 d5')} a3", "Base", "New")
    again = game(f"{marked(second)} h3 h6", "Base", "New", **{"FEN": fen} if fen else {})
    assert rated(other + game(f"{marked(first)} a3 a6") + again)["rows"][0]["openings"] == 2


def test_a_usable_en_passant_square_makes_another_opening():
    fen = "4k3/8/8/3pP3/8/8/8/4K3 w - {} 0 1"
    text = "".join(game(move, FEN=fen.format(square)) for square in ("d6", "-") for move in ("Kd1", "Kf1"))
    assert rated(text)["rows"][0]["openings"] == 2


def test_a_transposed_game_without_book_marks_is_a_repeat():
    ratings = rated(game("d4 d5 Nd2 Nf6 Ngf3 e6 e3") + game("Nf3 Nf6 d4 d5 Nbd2 e6 e3"))
    assert (ratings["rows"][0]["openings"], warned(ratings, "repeats")) == (1, 1)


def test_a_fide_id_is_one_player_under_any_of_its_names():
    text = game("e4", "Ærø, Bo", WhiteFideId=7) + game("d4", "Base", "Aero B", BlackFIDEID="007") + game("c4", "Aero B")
    assert [(row["name"], row["games"]) for row in rated(text)["rows"]] == [("Ærø, Bo", 3)]
    assert rated(text, anchor="Aero B")["rows"][0]["games"] == 3


def test_one_name_with_two_ids_is_two_players_and_a_placeholder_is_no_id():
    text = game("e4", WhiteFideId=7) + game("d4", WhiteFideId=8)
    assert [row["name"] for row in rated(text)["rows"]] == ["New", "New (8)"]
    for placeholder in ("0", "?", "99999"):
        ids = {"WhiteFideId": placeholder, "BlackFideId": placeholder}
        assert len(rated(game("e4", **ids) + game("d4", "Other", **ids))["rows"]) == 2


@pytest.mark.parametrize("other", ["SØRÉN, BO", "Soren, Bo", "Sørén,Bo", "Sørén  Bo", "Bo Sørén", "Søre\u0301n, Bo"])
def test_names_that_are_alike_get_a_warning_without_an_id(other):
    assert warned(rated(games(2, "Sørén, Bo") + games(2, other, 1) + games(2, "New", 2)), "names are alike") == 4


@pytest.mark.parametrize("absent", ["BYE", "- bye -", "spielfrei", "N.N.", "New"])
def test_games_without_moves_are_not_rated_among_played_ones(absent):
    ratings = rated(games() + game("", "Base", absent) * 3)
    assert [row["games"] for row in ratings["rows"]] == [8] and warned(ratings, "not played") == 3


def test_a_list_of_results_is_rated_without_its_byes():
    ratings = rated(game("") + game("", "Base", "New") + game("", "Base", "Bye", Termination="forfeit"))
    assert [row["games"] for row in ratings["rows"]] == [2] and warned(ratings, "not played") == 1


@pytest.mark.parametrize("moves", ["f3 e5 g4 Qh4#", "f3 e5 g4 Qh4++", "f3 e5 g4 Qh4 {mate}", "f2f3 e7e5 g2g4 d8h4"])
@pytest.mark.parametrize(("result", "wrong"), [("1-0", 1), ("1/2-1/2", 1), ("0-1", 0)])
def test_a_result_against_the_mate_is_counted(moves, result, wrong):
    assert warned(rated(games() + game(moves, result=result)), "mate") == wrong


def test_a_mate_is_found_when_black_moves_first_and_a_check_is_none():
    fen = "r3k3/8/8/8/8/8/5PPP/6K1 b - - 0 1"
    assert warned(rated(game("Ra1#", FEN=fen) + game("e4 f6 Qh5+", result="0-1")), "mate") == 1


@pytest.mark.parametrize(("whites", "blacks", "count"), [(12, 0, 12), (0, 12, 12), (15, 5, 15), (11, 9, 0)])
def test_lopsided_colours_are_named(whites, blacks, count):
    assert warned(rated(game("e4") * whites + game("d4", "Base", "New") * blacks), "White") == count


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("quotes", ["“”", "„“", "«»", "””", '"”'])
def test_tags_may_have_typeset_quotes(quotes, encoding):
    text = games(name="Zoë Ó")
    typeset = text.replace(' "', f" {quotes[0]}").replace('"]', f"{quotes[1]}]")
    assert rated(typeset, encoding) == rated(text)


def test_a_tag_that_cannot_be_read_is_named():
    shuffled = game("e4", FEN="bbqnnrkr/pppppppp/8/8/8/8/PPPPPPPP/BBQNNRKR w HFhf - 0 1")
    assert warned(rated(games() + "[FEN 8/8]\n" + game("e4") + shuffled), "a tag cannot be read") == 2


def test_only_one_variant_is_rated():
    for others in (games(20, seed=1, Variant="Atomic"), game("e4 d5 exd5 Qxd5 P@e4") * 20):
        ratings = rated(games(Variant="Standard") + others)
        assert (ratings["rows"][0]["games"], warned(ratings, "variant")) == (8, 20)
    alone = games(Variant="Chess960") + games(seed=1, Variant="chess 960")
    assert rated(alone + games(2, Variant="Atomic"))["rows"][0]["games"] == 16


def test_players_without_a_finite_rating_are_in_the_result():
    assert warned(rated(games() + game("e4", "New", "Loser"), joint=True), "finite") == 1


MAY_CASTLE = "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1"


@pytest.mark.parametrize("result", ["0-0", "0:0", "0\u20130", "1/2-0", "0-½"])
def test_a_result_that_both_sides_lose_is_no_move(result):
    file, fens = read(game("e4 e5", result=result) + game("Ra2 Ra7", result=result, FEN=MAY_CASTLE).strip() + " {out}")
    assert (file.games, len(fens)) == (2, 6)


def test_castling_in_zeros_may_end_a_game():
    assert len(read(f'[FEN "{MAY_CASTLE}"]\n\n1. 0-0\n')[1]) == 2
    assert len(read(game("1. 0-0", result="0-0", FEN=MAY_CASTLE))[1]) == 2
    assert len(read("1. e4 e5 0-0\n")[1]) == 3


@pytest.mark.parametrize("moves", ["e1h1 e8a8", "e1-h1 e8xa8", "Ke1h1 Ke8-c8", "Kxh1 Kxa8"])
def test_the_king_may_castle_by_taking_its_rook(moves):
    assert read(game(moves, FEN=MAY_CASTLE))[1] == read(game("O-O O-O-O", FEN=MAY_CASTLE))[1]
    file, _ = read(game("e4") + game(moves, FEN=MAY_CASTLE.replace("KQkq", "-")))
    assert file.skipped == {"illegal_move": 1}


@pytest.mark.parametrize(
    "ending",
    [" 0 1 moves e2e4 e7e5", " moves e2e4 e7e5", " MOVES 1. e4 e5 *", ' id "moves"; moves "e4 e5";', ";moves: e4,e5"],
)
def test_moves_after_a_fen_are_played(ending):
    start = chess.Board().epd()
    file, fens = read(f'{start}{ending}\n{start} c0 "a; moves on"\n{start} moves e2e5\n', "a.epd")
    assert fens == [read("1. e4 e5 *")[1][-1], chess.STARTING_FEN] and file.skipped == {"illegal_move": 1}


@pytest.mark.parametrize(
    "comment", ["+0.21 9/26 410 2501", "-M5 9/12", "0,21/9 2s", "d=9, sd=26", "[%eval -0.21,9]", "+0.2 depth 9"]
)
def test_the_players_depth_is_found_in_any_runners_comments(comment):
    Path("a.pgn").write_text(game(f"e4 {{{comment}}} e5 {{{comment}}}"))
    assert [facts.limit for facts in read_foreign_match(Path("a.pgn"), "Base").games.values()] == ["depth 9"]


def test_bullets_centipawns_are_converted_again_after_an_earlier_reader(monkeypatch):
    Path("a.txt").write_text(f"{chess.STARTING_FEN} | 100 | 1.0\n{chess.STARTING_FEN} | -30000 | 0.0\n")
    with monkeypatch.context() as earlier:
        earlier.setattr(inputs, "READER_VERSION", 0)
        earlier.setattr(scored_text, "UNITS_PER_CENTIPAWN", 1)
        inputs.as_binpacks([Path("a.txt")])
    (converted,) = inputs.as_binpacks([Path("a.txt")]).values()
    assert join(list(PositionFile(converted)))["score"].tolist() == [INTERNAL_PAWN, -scored_text.LARGEST_SCORE]


def archive(*members):
    """A member is a name with a number of games, or with the type and target of a link."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for seed, (name, *content) in enumerate(members):
            member, text = tarfile.TarInfo(name), b""
            if len(content) == 1:
                text = games(content[0], seed=seed).encode()
            else:
                member.type, member.linkname = content
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("members", "count"),
    [
        ([("a.pgn", 2), ("b.pgn", 4), ("./a.pgn", 8)], 12),
        ([("x/a.pgn", tarfile.SYMTYPE, "../.store/1"), (".store/1", 4), ("b.pgn", 2)], 6),
        ([("blob", 4), ("a.pgn", tarfile.LNKTYPE, "blob")], 4),
        ([("a.pgn", 4), ("a.pgn", tarfile.LNKTYPE, "a.pgn")], 4),
    ],
)
def test_a_tar_archive_is_read_as_it_would_unpack_or_else_refused(members, count):
    Path("a.tar").write_bytes(archive(*members))
    assert api.rate_pgn("a.tar", "Base")["rows"][0]["games"] == count
    Path("a.tgz").write_bytes(gzip.compress(archive(*members)))
    with pytest.raises(api.UserError, match=r"a\.pgn'.* is a link, or is there twice"):
        api.rate_pgn("a.tgz")


@pytest.mark.parametrize("target", ["absent.pgn", "b.pgn"])
def test_a_link_that_leads_nowhere_is_refused(target):
    Path("a.tar").write_bytes(archive(("a.pgn", 2), ("b.pgn", tarfile.SYMTYPE, target)))
    with pytest.raises(api.UserError, match=r"'b\.pgn': is a link to no file"):
        api.rate_pgn("a.tar")


def test_files_of_an_archive_that_are_passed_over_are_counted_in_the_results():
    hidden = [(".trash/a.pgn", 4), ("x/.old/y/a.pgn", 4), ("__MACOSX/a.pgn", 4), (".git/HEAD", 1), ("._a.pgn", 1)]
    Path("a.tgz").write_bytes(gzip.compress(archive(("./a.pgn", 2), *hidden, ("more.txt", 2))))
    ratings, stats = api.rate_pgn("a.tgz", "Base"), run("data", "stats", "a.tgz", "--define", "many=count(pawns)")
    assert (ratings["rows"][0]["games"], warned(ratings, "passed over")) == (2, 4)
    assert (stats["games"], stats["skipped"]) == (2, {"file_of_archive": 4})
    assert "in the definition of many" in stats["warnings"][0]
