"""The Triton kernels: interpreted and compiled on any machine, and run where there is a GPU."""

import gc
import importlib.util
import random
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from testbed import api
from testbed.nnue.architecture import KING_BUCKETS
from testbed.training import gpu_check
from testbed.training.agreement import disagreement
from testbed.training.batch import make_batch
from testbed.training.cpu_backend import CpuBackend
from testbed.training.cuda import cards, choice
from testbed.training.king_groups import KING_GROUPS
from testbed.training.loop import example_batch
from testbed.training.model import Parameters
from testbed.training.optimiser import State
from testbed.training.recipe import Recipe
from testbed.training.samples import TrainingData
from testbed.training.torch_backend import TorchBackend
from tests.helpers import ROOT, slow

needs_triton = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="Triton is not installed")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU is visible to torch")


def without_a_gpu(*arguments):
    script = Path(__file__).with_name("without_a_gpu.py")
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout.split()


@needs_triton
@slow
@pytest.mark.parametrize("kings", ["apart", "grouped"])
def test_interpreted_kernels_agree_with_the_cpus_in_loss_gradients_and_step(kings):
    assert without_a_gpu("interpret", kings) == ["True"] * 4 * len(Parameters._fields)  # each array did change


@needs_triton
@slow
def test_every_kernel_compiles_for_sm_80_and_sm_90():
    source = "".join(path.read_text() for path in (ROOT / "testbed/training/cuda").glob("*.py"))
    launched = set(re.findall(r"^ +(_\w+)\[.*\]\(", source, re.MULTILINE))
    expected = {f"{kernel}@sm_{capability}" for kernel in launched for capability in (80, 90)}
    assert set(without_a_gpu("compile")) == expected and len(launched) == 9


@pytest.fixture(params=[KING_GROUPS, KING_BUCKETS])
def king_sets(request):
    return request.param


@pytest.fixture
def batch(boards, king_sets):
    return make_batch(boards[1][::5], grouped_kings=king_sets == KING_GROUPS)


class WrongGradient(CpuBackend):
    def gradient(self, batch):
        whole = super().gradient(batch)
        whole[-1] = np.nan
        return whole


class WrongStep(CpuBackend):
    def step(self, batch, number, learning_rate, king_decay):
        super().step(batch, number, learning_rate, 0)


def no_compiler(*_, **__):
    raise RuntimeError("at 3:4:\n    ^") from OSError("Failed to find C compiler")


@pytest.mark.parametrize(
    ("kernels", "warning"),
    [
        (CpuBackend, None),
        (WrongGradient, "disagree with plain torch"),
        (WrongStep, "disagree with plain torch"),
        (no_compiler, "cannot run here:\n  RuntimeError: at 3:4:\n      ^\n  OSError: Failed to find C compiler"),
    ],
)
def test_kernels_that_are_wrong_or_do_not_compile_give_way_to_plain_torch(
    batch, king_sets, monkeypatch, capsys, kernels, warning
):
    monkeypatch.setattr(choice, "kernel_backend", lambda state, width, **_: kernels(state, width, 1, king_sets))
    backend = choice.checked_backend(State.at_start(6, 1), 6, "cpu", batch, king_sets)
    said = capsys.readouterr().err
    assert (
        (type(backend) is TorchBackend and warning in said) if warning else (type(backend) is CpuBackend and not said)
    )


@needs_triton
def test_no_garbage_is_collected_while_a_graph_is_recorded(monkeypatch):
    from testbed.training.cuda.graph_backend import GraphBackend

    for name in ("CUDAGraph", "Stream", "graph"):
        monkeypatch.setattr(torch.cuda, name, MagicMock())
    backend = MagicMock(_learn=lambda *_: gc.isenabled())
    assert GraphBackend._record(backend).loss is False and gc.isenabled()


class Unrepeatable(CpuBackend):
    def step(self, batch, number, learning_rate, king_decay):
        super().step(batch, number, learning_rate * random.uniform(1, 1.001), king_decay)


@pytest.mark.parametrize("kernels", [CpuBackend, Unrepeatable])
def test_gpu_check_passes_only_a_card_that_repeats_itself(monkeypatch, kernels):
    """The CPU's kernels stand in for the card's."""

    def on_card(state, width, device, samples, king_sets):
        assert king_sets == KING_GROUPS
        return kernels(state, width, 1, king_sets)

    for module in (choice, gpu_check):
        monkeypatch.setattr(module, "kernel_backend", on_card)
    monkeypatch.setattr(choice, "TorchBackend", lambda state, width, device: TorchBackend(state, width, "cpu"))
    monkeypatch.setattr(cards, "usable_cards", lambda _: [0])
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: MagicMock(uuid="test"))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Card")
    monkeypatch.setitem(sys.modules, "concept_erasure", None)  # which makes it absent
    for name, value in {"REPEATED_STEPS": 9, "INTERRUPTED_AT": 4, "TIMED_SECONDS": 0.1}.items():
        monkeypatch.setattr(gpu_check, name, value)
    Path("small.toml").write_text('extends = "laptop"\ntraining = {width = 6, batch = 256, shuffle_buffer = 4096}')
    found = api.check_gpu(ROOT / "tests/stored/v1/data.binpack", profile="small.toml", jobs=1)
    assert found["uses_kernels"] and found["agrees_with_cpu"] and found["samples_per_second"] > 0
    assert found["passed"] == found["same_net_twice"] == found["resumes_exactly"] == (kernels is CpuBackend)


def test_gpu_check_does_not_count_the_loaders_start_as_waiting(monkeypatch):
    clock = MagicMock(perf_counter=lambda: 1000.0 if stream.next_batch.called else 0.0)
    data = TrainingData([ROOT / "tests/stored/v1/data.binpack"], Recipe(width=6, batch=256))
    stream = MagicMock(cursor=[0] * 4, next_batch=MagicMock(return_value=data.survey[:256]))
    monkeypatch.setattr(gpu_check, "time", clock)
    monkeypatch.setattr(gpu_check, "SampleStream", lambda *_: stream)
    monkeypatch.setattr(gpu_check, "checked_backend", lambda state, width, *_: TorchBackend(state, width, "cpu"))
    trials = gpu_check._Trials(data, "cpu", 1, example_batch(data))
    assert trials.train(trials.start(), 2, "", loader_first=True) == 0


@needs_gpu
@pytest.mark.parametrize("width", [6, 96, 200, 1024])
def test_on_a_gpu_the_kernels_agree_with_the_cpus(batch, king_sets, width):
    kernels = partial(choice.kernel_backend, width=width, device="cuda:0", samples=len(batch), king_sets=king_sets)
    assert disagreement(kernels, partial(CpuBackend, width=width), width, batch, king_sets).is_rounding


@needs_gpu
def test_on_a_gpu_a_continued_training_gives_the_net_of_one_run(capsys):
    stored = ROOT / "tests/stored/v1"
    train = partial(api.train, data=stored / "data.binpack", profile=stored / "profile.toml", width=32, device="cuda")
    train("a.npz")
    assert (
        train("a.npz", more_epochs=2) == train("b.npz", more_epochs=2) and "plain torch" not in capsys.readouterr().err
    )
