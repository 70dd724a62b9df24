"""The Triton kernels: interpreted and compiled on any machine, and run where there is a GPU."""

import importlib.util
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from testbed import api
from testbed.training.agreement import disagreement
from testbed.training.batch import make_batch
from testbed.training.cpu_backend import CpuBackend
from testbed.training.cuda import choice
from testbed.training.model import Parameters
from testbed.training.optimiser import State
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


@pytest.fixture
def batch(boards):
    return make_batch(boards[1][::5])


class WrongGradient(CpuBackend):
    def gradient(self, batch):
        whole = super().gradient(batch)
        whole[-1] = np.nan
        return whole


class WrongStep(CpuBackend):
    def step(self, batch, number, learning_rate, king_decay):
        super().step(batch, number, learning_rate, 0)


def no_compiler(*_, **__):
    raise RuntimeError("in the launcher:\nFailed to find C compiler")


@pytest.mark.parametrize(
    ("kernels", "warning"),
    [
        (CpuBackend, None),
        (WrongGradient, "disagree with plain torch"),
        (WrongStep, "disagree with plain torch"),
        (no_compiler, "cannot run here (RuntimeError: Failed to find C compiler)"),
    ],
)
def test_kernels_that_are_wrong_or_do_not_compile_give_way_to_plain_torch(batch, monkeypatch, capsys, kernels, warning):
    monkeypatch.setattr(choice, "kernel_backend", lambda state, width, device, samples: kernels(state, width))
    backend = choice.checked_backend(State.at_start(6, 1), 6, "cpu", batch)
    said = capsys.readouterr().err
    assert (
        (type(backend) is TorchBackend and warning in said) if warning else (type(backend) is CpuBackend and not said)
    )


@needs_gpu
@pytest.mark.parametrize("width", [6, 96, 200, 1024])
def test_on_a_gpu_the_kernels_agree_with_the_cpus(batch, width):
    kernels = partial(choice.kernel_backend, width=width, device="cuda:0", samples=len(batch))
    assert disagreement(kernels, partial(CpuBackend, width=width), width, batch).is_rounding


@needs_gpu
def test_on_a_gpu_a_continued_training_gives_the_net_of_one_run(capsys):
    stored = ROOT / "tests/stored/v1"
    train = partial(api.train, data=stored / "data.binpack", profile=stored / "profile.toml", width=32, device="cuda")
    train("a.npz")
    assert (
        train("a.npz", more_epochs=2) == train("b.npz", more_epochs=2) and "plain torch" not in capsys.readouterr().err
    )
