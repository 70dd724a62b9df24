"""Definitions that use other concepts, numbers that stand for truths, and the limits of the language."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from testbed.base.errors import UserError
from testbed.board.positions import from_fens
from testbed.concepts.catalogue import built_in, define, find_concepts, one_concept, parse_definitions, warn_once
from testbed.concepts.examples import find_examples
from testbed.concepts.targets import find_targets, target


@pytest.fixture(autouse=True)
def _no_warning_given_yet():
    warn_once.cache_clear()


def marked(message):
    *_, shown, marks = message.splitlines()
    return shown[marks.index("^") : len(marks)]


def test_the_texts_that_name_the_shipped_nets_stay_as_they_are():
    assert [built_in()[name].definition for name in ("queen", "opposite_bishops", "five_dark_pawns")] == [
        "one_side(own.queens)",
        "both_sides(own.bishops == 1) and bishops & dark == 1",
        "pawns & dark == 5",
    ]


@pytest.mark.parametrize(
    ("short", "in_full"),
    [
        ("bishop_pair", "one_side(own.bishops >= 2)"),
        ("lead * 2 > 1", "(us.material - them.material) * 2 > 1"),
        ("weak & file_d", "(white.isolated_pawns | white.doubled_pawns) & file_d"),
        ("not white_has_queen", "not any(white.queens)"),
        ("them.two_pawns_up", "them.pawns - us.pawns >= 2"),
        ("one_side(enemy.two_pawns_up and queen)", "one_side(enemy.pawns - own.pawns >= 2 and one_side(own.queens))"),
        ("black.both", "black.bishops >= 2 and any(white.pinned) and one_side(own.queens)"),
    ],
)
def test_a_concept_that_uses_others_travels_written_out(boards, short, in_full):
    helpers = {
        "lead": "us.material - them.material",
        "weak": "white.isolated_pawns | white.doubled_pawns",
        "both": "one_side(own.bishop_pair and enemy.pinned_piece and queen)",
    }
    concept = one_concept("mine", {"mine": short, **helpers})
    assert concept.definition == define("mine", in_full).definition == concept.text.parsed().definition
    assert np.array_equal(concept.classes(boards[1]), concept.text.parsed().classes(boards[1]))


_names = st.sampled_from(sorted(built_in()))


@given(_names, _names)
def test_concepts_combine_as_their_truths_do(boards, first, second):
    positions = boards[1][::10]
    one, other = built_in()[first](positions), built_in()[second](positions)
    assert np.array_equal(define("a", f"{first} and not {second}").text.parsed()(positions), one & ~other)
    assert np.array_equal(define("a", f"{first} != {second}").text.parsed()(positions), one != other)


def test_a_sides_part_of_a_concept_gives_back_the_concept_and_its_owner(boards):
    for name in ("queen", "pinned_piece", "stranded_king"):
        again = define("again", f"black.{name} != white.{name}")
        assert np.array_equal(again.classes(boards[1]), built_in()[name].classes(boards[1]))


def test_a_users_concept_changes_neither_the_catalogue_nor_a_word(capsys):
    own = {"castling_rights": "white_to_move", "center": "pawns & center", "mine": "knights & center"}
    stranded, mine = find_concepts(["stranded_king,mine"], own)
    assert stranded.definition == built_in()["stranded_king"].definition and mine.definition == "knights & center"
    assert "center is the language's own word" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "number"),
    [("White.material - black.material", None), ("one_side(own.pawns - 2) or queen", "own.pawns - 2")],
)
def test_a_number_is_true_unless_zero_with_one_warning(boards, capsys, text, number):
    number = number or text
    concept = one_concept("mine", {"mine": text})
    one_concept("mine", {"mine": text}).text.parsed()
    warning = capsys.readouterr().err
    assert warning.count("warning") == 1 and f"`{number} != 0`" in warning and marked(warning) == number
    as_advised = define("mine", text.replace(number, f"{number} != 0"))
    assert np.array_equal(concept(boards[1]), as_advised(boards[1])) and not capsys.readouterr().err


def test_no_warning_for_the_catalogue_or_a_number_that_is_used_as_one(capsys):
    assert len(find_concepts(["all"])) >= 45
    one_concept("ahead", {"lead": "us.material - them.material", "ahead": "lead >= 3"})
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "culprit", "advice"),
    [
        ("one_side(own.pined)", "pined", "Did you mean pinned?"),
        ("one_side(own.knights & rim)", "rim", "known word. docs/concepts.md lists the words"),
        ("bishop_pare", "bishop_pare", "Did you mean bishop_pair?"),
        ("pin and queen", "pin", "Did you mean pinned_piece?"),
        ("atacks(rooks)", "atacks", "Did you mean attacks?"),
        ("attacks(white.material)", "white.material", "needs a set of squares, but this is a number"),
        ("white.queen & d1", "white.queen", "Did you mean white.queens?"),
        ("doubled_pawns >= 2", "doubled_pawns", "a number is needed here, but this is a statement"),
        ("white.passed_pawn + 1 > 2", "white.passed_pawn", "Did you mean white.passed_pawns?"),
        ("white.rook_ending", "rook_ending", "write it alone"),
        ("forward(pawns)", "forward", "as in white.forward"),
        ("white.forwards(pawns)", "forwards", "Did you mean forward?"),
        ("distance(kings) > 2", "distance(kings)", "two arguments"),
        ("one_side(queen)", "queen", "the same for both sides"),
        ("one_side(own.pinned", "(", "no partner"),
        ("pawns > 1.5", "1.5", "a whole number"),
        ("pawns.__class__.mro()", "pawns.__class__.mro()", "not part of the concept language"),
    ],
)
def test_a_mistake_gets_a_caret_and_advice(text, culprit, advice):
    with pytest.raises(UserError) as error:
        define("mine", text)
    assert marked(str(error.value)) == culprit and advice in str(error.value)


@pytest.mark.parametrize(
    ("definitions", "complaint"),
    [
        ({"a": "a or queen"}, "circular, but a uses a"),
        ({"a": "b", "b": "white.c", "c": "one_side(own.pawns and a)"}, "circular, but a uses b uses c uses a"),
        ({"a": "(" * 300 + "pawns" + ")" * 300}, "more than 100 deep"),
        ({"a": "-" * 9000 + "1"}, "more than 100 deep"),
        ({"a": "1+" * 4900 + "1"}, "more than 100 deep"),
        ({"c0": "queen", **{f"c{n + 1}": f"not c{n}" for n in range(2000)}}, "in full, .* more than 100 deep"),
        ({"c0": "queen", **{f"c{n + 1}": f"c{n} and c{n}" for n in range(60)}}, "more than 10,000 characters"),
    ],
)
def test_circles_and_excess_are_refused(definitions, complaint):
    with pytest.raises(UserError, match=complaint):
        find_concepts(definitions, definitions)


HUGE = "10000 * 10000 * 10000 * 10000"


@pytest.mark.parametrize(
    "text",
    [
        f"pieces * {HUGE} * 100 > 0",
        f"pieces * {HUGE} * 25 + pawns * {HUGE} * 50 > {HUGE} * 900",
        f"-pieces * {HUGE} * 25 - pawns * {HUGE} * 50 < -{HUGE} * 900",
        f"abs((pawns - 9) * {HUGE} * {HUGE}) >= 3 * {HUGE} * {HUGE}",
        f"{HUGE} * {HUGE} + pawns - {HUGE} * {HUGE} == 9",
        f"0 * ({HUGE} * {HUGE}) + pawns > 9",
        "not pawns" + " * 4096" * 6,
    ],
)
def test_arithmetic_is_exact_beyond_64_bits(boards, text):
    counts = [{"pieces": board.occupied.bit_count(), "pawns": board.pawns.bit_count()} for board in boards[0][::20]]
    assert define("mine", text)(boards[1][::20]).tolist() == [eval(text, each) for each in counts]


def test_a_target_may_pass_64_bits_on_the_way_but_not_in_the_end(boards):
    positions = boards[1][::20]
    on_the_way = target("mine", f"{HUGE} * {HUGE} + pawns - {HUGE} * {HUGE}")
    assert np.array_equal(on_the_way(positions), target("plain", "pawns")(positions))
    for factor in ("pieces", "1"):
        with pytest.raises(UserError, match=r"definition of mine: a target must stay within .* in \S+ [wb] "):
            target("mine", f"{factor} * {HUGE} * 1000")(positions)


def test_nested_quantifiers_do_not_double_the_work_at_each_level(boards):
    deep = define("deep", "either_side(own.king and " * 45 + "queen" + ")" * 45)
    assert np.array_equal(deep(boards[1]), built_in()["queen"](boards[1]))


def test_a_definition_may_have_several_lines_and_a_text_several_definitions():
    given = parse_definitions(["\na=pawns\n  == 2 and \\\n queen\r\n b = a or\nqueens >= 1\n"])
    assert [concept.definition for concept in find_concepts(given, given)] == [
        "pawns == 2 and one_side(own.queens)",
        "pawns == 2 and one_side(own.queens) or queens >= 1",
    ]


def test_targets_are_numbers_from_the_movers_view(capsys):
    position = from_fens(["4k3/8/8/8/8/8/8/R3K3 b - - 0 1"])
    found = find_targets(["material_balance,mobility", "men=pieces", "twice=2 * lead"], {"lead": "them.material"})
    assert [each(position)[0] for each in found] == [-5, -10, 3, 10] and not capsys.readouterr().err
    target("whites", "white.material")
    assert "not which is White" in capsys.readouterr().err
    for text, complaint in [("a=queen", "a number is needed"), ("a=open_files", "eight squares"), ("b", "Choose")]:
        with pytest.raises(UserError, match=complaint):
            find_targets([text])


def test_examples_have_or_lack_the_concept_and_come_from_different_games(boards):
    positions = boards[1].copy()
    positions["game"] = np.arange(len(positions)) // 1000
    pin = built_in()["pinned_piece"]
    examples = find_examples(pin, positions, 4)
    having = from_fens(examples.having)
    assert pin(having).tolist() == [True] * 4 and pin(from_fens(examples.lacking)).tolist() == [False] * 4
    assert [owner == "White" for owner in examples.owners] == define("a", "white.pinned")(having).tolist()
    fens = [board.fen() for board in boards[0]]
    assert len({fens.index(fen) // 1000 for fen in examples.having}) == 4
    assert find_examples(define("never", "kings == 3"), positions, 4).having == []
