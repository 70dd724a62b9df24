import os
import signal
import zlib
from concurrent.futures import CancelledError
from contextlib import closing, nullcontext
from pathlib import Path

import numpy as np
import pytest

from testbed import api
from testbed.base import progress
from testbed.base.errors import UserError
from testbed.base.threads import stop_if_cancelled
from testbed.board.positions import NO_SCORE, in_check, join
from testbed.concepts.catalogue import built_in
from testbed.concepts.removal import Removal
from testbed.formats.files import PositionFile, write_positions
from testbed.nnue.architecture import SCORE_SCALE
from testbed.nnue.netfile import read_net
from testbed.probing.taps import float_layers
from testbed.training import model, trainer
from testbed.training.batch import make_batch
from testbed.training.cpu_backend import CpuBackend
from testbed.training.king_groups import KING_GROUPS, OWN_KING_INPUTS
from testbed.training.optimiser import State
from testbed.training.recipe import Recipe
from testbed.training.samples import SampleStream, TrainingData
from tests.helpers import finish, read_json, refusal, run, shared, start, wait_until

SMALL = {"profile": "smoke", "width": 8, "samples": 60_000, "batch": 512}


def drawn(path, removal=None, jobs=0, batches=60, **recipe):
    data = TrainingData([path], Recipe(batch=2000, shuffle_buffer=30_000, held_out_games=0.1, **recipe))
    with closing(SampleStream(data, 1, removal, jobs=jobs)) as stream:
        return data, [stream.next_batch() for _ in range(batches)]


@pytest.mark.parametrize("paired", [False, True])
def test_no_sample_with_the_concept_gets_through_and_batches_stay_full(data, paired):
    concept = built_in()["bishop_pair"]
    regular, restricted = drawn(data, paired=paired)[1], drawn(data, Removal(concept), paired=paired)[1]
    assert {len(batch) for batch in restricted} == {2000}
    regular, restricted = join(regular), join(restricted)
    assert concept(regular).mean() > 0.05 and not concept(restricted).any()
    assert np.array_equal(regular[~concept(regular)], restricted[~concept(regular)]) == paired


def test_validation_is_on_games_that_training_never_sees(data):
    files, batches = drawn(data)
    held_out = set(files.validation()["game"].tolist())
    assert len(held_out) > 5 and not held_out & set(join(batches)["game"].tolist())


@pytest.fixture(params=["random", "Leela's"])
def games_with_checks_and_marks(request, boards):
    """A binpack in which some positions are checks and some are marked as having no score."""
    if request.param == "Leela's":
        return shared("small.binpack")
    text = ""
    for number, board in enumerate(boards[0]):
        if move := next(iter(board.legal_moves), None):
            score = NO_SCORE if number % 7 == 0 else 0
            text += f"fen {board.fen()}\nmove {move.uci()}\nscore {score}\nply {board.ply()}\nresult 0\ne\n"
    Path("games.plain").write_text(text)
    write_positions(Path("games.binpack"), PositionFile(Path("games.plain")))
    return Path("games.binpack")


def test_marked_and_tactical_entries_never_reach_a_batch_and_threads_change_nothing(games_with_checks_and_marks):
    path = games_with_checks_and_marks
    assert np.any(join(list(PositionFile(path)))["score"] == NO_SCORE)
    samples = join(drawn(path, batches=15)[1])
    assert not np.any(samples["score"] == NO_SCORE) and not in_check(samples).any()
    assert join(drawn(path, jobs=3, batches=15)[1]).tobytes() == samples.tobytes()
    unfiltered = join(drawn(path, batches=15, skip_tactical=False)[1])
    assert in_check(unfiltered).any() and not np.any(unfiltered["score"] == NO_SCORE)


def lively_state(width):
    """With the shared parts, which start at zero, in play."""
    state, chance = State.at_start(width, 1), np.random.default_rng(1)
    p = model.unpack(state.weights, width)
    used = p.bias != 0
    p.rows[:, used] += chance.normal(0, 0.03, (len(p.rows), used.sum()))
    p.bias[used] += 0.4
    p.psqt[:] += chance.normal(0, 0.02, p.psqt.shape)
    p.a_weights[-1, used] = chance.normal(0, 0.1, (used.sum(), 16))
    state.slow[:] = state.weights
    return state


def labelled(positions):
    positions = positions.copy()
    positions["score"] = np.random.default_rng(1).integers(-600, 600, len(positions))
    return positions


@pytest.mark.parametrize("width", [6, 96])
def test_torch_agrees_with_the_kernel_in_outputs_gradients_and_steps(boards, width):
    from testbed.training.torch_backend import TorchBackend

    batch = make_batch(labelled(boards[1][::5]))
    ours, theirs = CpuBackend(lively_state(width), width), TorchBackend(lively_state(width), width, "cpu")
    np.testing.assert_allclose(ours.evaluate(batch)[1], theirs.evaluate(batch)[1], atol=2e-5)
    for mine, other in zip(*(model.unpack(each.gradient(batch), width) for each in (ours, theirs)), strict=True):
        assert np.abs(other).max() > 0
        np.testing.assert_allclose(mine, other, atol=1e-3 * np.abs(other).max())
    for backend in (ours, theirs):
        for number in range(1, 14):
            backend.step(batch, number, 1e-3, 1.0)
            backend.add_to_average(number)
    assert ours.take_losses() == pytest.approx(theirs.take_losses(), rel=1e-4)
    np.testing.assert_allclose(ours.state().weights, theirs.state().weights, atol=2e-4)
    np.testing.assert_allclose(ours.state().average, theirs.state().average, atol=2e-4)


@pytest.mark.parametrize("width", [200, 608])
def test_any_number_of_cores_trains_the_same_bits(boards, width):
    batch, results = make_batch(labelled(boards[1][::5])), set()
    for cores in (1, 2, 3, 16):
        with closing(CpuBackend(State.at_start(width, 1, lively=True), width, cores)) as backend:
            for number in (5, 6, 7):
                backend.step(batch, number, 1e-2, 1.0)
            results.add((zlib.crc32(backend.state().weights), *backend.take_losses()))
    assert len(results) == 1


def test_the_factorised_merged_and_integer_models_agree(boards):
    state, positions = lively_state(32), boards[1][::7]
    before, stacks = state.weights.copy(), (np.bitwise_count(positions["white"] | positions["black"]) - 1) // 4
    factorised = np.array(
        [CpuBackend(state, 32).evaluate(make_batch(positions[i : i + 1]))[1][0] for i in range(0, 600, 10)]
    )
    outputs = float_layers(model.merged(state.weights, 32))(positions, "output").reshape(-1, 2, 8).sum(axis=1)
    merged = outputs[np.arange(len(positions)), stacks]
    np.testing.assert_allclose(factorised, merged[:600:10], atol=1e-4)
    first, second = model.quantise(state.weights, 32), model.quantise(state.weights, 32)
    assert np.abs(api.evaluate(first, positions) - SCORE_SCALE * merged).mean() < 15 < (SCORE_SCALE * merged).std() / 20
    assert np.array_equal(first.rows, second.rows) and np.array_equal(state.weights, before)


def test_a_net_of_grouped_kings_plays_as_it_trained_and_tells_the_kings_apart(boards):
    state, positions = lively_state(32), boards[1][::7]
    backend = CpuBackend(state, 32, king_sets=KING_GROUPS)
    trained = [backend.evaluate(make_batch(each[None], grouped_kings=True))[1][0] for each in positions[:600:5]]
    net = model.finished_net(state.weights, Recipe(width=32, grouped_kings=True), b"")
    assert np.abs(api.evaluate(net, positions[:600:5]) - SCORE_SCALE * np.array(trained)).mean() < 15
    features = make_batch(positions, grouped_kings=True).features
    assert features.max() < KING_GROUPS * 704
    assert np.all(np.isin(features % 704, OWN_KING_INPUTS).sum(axis=2) == 1)


def test_a_trained_net_has_learnt_and_plays_in_the_engine(narrow, book):
    curve = read_json(f"{narrow}.json")["curve"]
    assert curve[-1]["validation_loss"] < 0.8 * curve[0]["validation_loss"]
    assert api.match("classical", narrow, book=book, depths=[1], games=2)["rows"][0]["games"] == 2


@pytest.mark.parametrize("stop_at", [1, 50, 107])
def test_a_resumed_run_equals_an_uninterrupted_one(data, monkeypatch, stop_at):
    calm = api.train("calm.npz", data, "queen", jobs=1, **SMALL)
    advance = progress.Task.advance

    def interrupted(task, amount=1):
        advance(task, amount)
        if task.label.startswith("Training") and task.done == 512 * stop_at:
            raise CancelledError

    monkeypatch.setattr(progress.Task, "advance", interrupted)
    with pytest.raises(CancelledError):
        api.train("a.npz", data, "queen", **SMALL)
    with pytest.raises(UserError, match="seed was 1 and is now 2"):
        api.train("a.npz", data, "queen", seed=2, **SMALL)
    assert api.train("a.npz", data, "queen", jobs=2, **SMALL) == calm
    assert not Path("a.npz.checkpoint").exists()


def test_ctrl_c_ends_the_command_with_a_checkpoint(data):
    process = start("train", "--data", data, "--width", 8, "--samples", 10**10, "--out", "a.nnue")
    assert "will overfit" in process.stderr.readline() and "Training a" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == 130
    assert b'"version": 1' in np.load("a.nnue.checkpoint")["header"].tobytes()


def test_ctrl_c_leaves_a_checkpoint_that_torch_can_take_up(data, monkeypatch):
    from testbed.training.torch_backend import TorchBackend

    steps, stop_at = 30, 20
    settings = SMALL | {"samples": 512 * steps}
    api.train("calm.npz", data, **settings)
    advance = progress.Task.advance

    def press_ctrl_c(task, amount=1):
        advance(task, amount)
        if task.label.startswith("Training") and task.done == 512 * stop_at:
            os.kill(os.getpid(), signal.SIGINT)
            wait_until(stop_if_cancelled, seconds=10)  # raises once the main thread has seen the signal

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(progress.Task, "advance", press_ctrl_c)
        api.train("a.npz", data, **settings)
    at_ctrl_c = np.load("a.npz.checkpoint")["weights"]
    torch_steps = []

    class CountingBackend(TorchBackend):
        def step(self, batch, number, *rates):
            torch_steps.append(number)
            super().step(batch, number, *rates)

    monkeypatch.setattr(
        trainer, "open_backend", lambda state, width, *_: nullcontext(CountingBackend(state, width, "cpu"))
    )
    api.train("a.npz", data, **settings)
    assert torch_steps == list(range(stop_at + 1, steps + 1))
    calm, resumed = np.load("calm.npz.state")["weights"], np.load("a.npz.state")["weights"]
    assert np.abs(calm - at_ctrl_c).max() > 1e-3
    np.testing.assert_allclose(resumed, calm, atol=1e-5)


def test_the_seed_decides_the_net_and_any_function_is_a_concept(data):
    nets = [
        api.train(f"{n}.npz", data, without, seed=seed, **SMALL)["sha256"]
        for n, (without, seed) in enumerate(
            [("queen", 1), (lambda found: built_in()["queen"](found), 1), ("queen", 2), (None, 1)]
        )
    ]
    assert nets[0] == nets[1] and len(set(nets)) == 3


def test_a_read_only_file_trains_and_an_earlier_net_is_kept(data):
    Path("a.binpack").write_bytes(data.read_bytes())
    Path("a.binpack").chmod(0o444)
    run("train", "--data", "a.binpack", data, "--width", 2, "--samples", 5000, "--out", "a.nnue")
    assert read_net(Path("a.nnue")).width == 2
    api.train("a.nnue", data, width=4, samples=5000)
    api.train("a.nnue", data, width=6, samples=5000)
    for name, width in {"a.previous.nnue": 2, "a.previous2.nnue": 4, "a.nnue": 6}.items():
        assert read_net(Path(name)).width == width and f'"width": {width},' in Path(f"{name}.json").read_text()


def test_what_cannot_work_is_refused_before_training(data):
    command = ["train", "--data", data, "--out", "a.nnue"]
    assert "leaves nothing to train on" in refusal(*command, "--without", "x", "--define", "x=kings")
    assert "CUDA was asked for" in refusal(*command, "--device", "cuda", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert "--without is given twice" in refusal(*command, "--without", "queen", "--without=rook_pair")
    assert "width must be" in refusal(*command, "--width", 2048)
    assert not Path("a.nnue").exists()
