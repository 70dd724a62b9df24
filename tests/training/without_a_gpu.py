"""Runs the Triton kernels as far as that goes without a GPU. Each way needs a process of its own.

`interpret` holds one step against the CPU's kernels. `compile` prints each kernel that compiled, and for what.
"""

import os
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np

from testbed.nnue.architecture import KING_BUCKETS
from testbed.training import model
from testbed.training.batch import make_batch
from testbed.training.recipe import Recipe
from testbed.training.samples import TrainingData

GAMES = TrainingData([Path(__file__).parent.parent / "stored/v1/data.binpack"], Recipe()).survey


def interpret():
    os.environ["TRITON_INTERPRET"] = "1"
    import triton.language as tl

    from testbed.training.agreement import trial_state
    from testbed.training.cpu_backend import CpuBackend
    from testbed.training.cuda import head, layer_a, ranger, transformer
    from testbed.training.cuda.kernel_backend import KernelBackend

    # The interpreter's time goes by the number of programs, so the plain ones get large parts. The others get small
    # ones, so that a few samples fill several segments, tiles and turns.
    transformer.MERGE = transformer.MERGE._replace(floats=2048 * 8)
    ranger.WEIGHTS_FOR_A_PROGRAM = 1 << 17
    transformer.SEGMENT = tl.constexpr(5)
    layer_a.TILE = head.TILE = tl.constexpr(2)
    layer_a.SAMPLES_FOR_A_FORWARD_TURN = layer_a.SAMPLES_FOR_A_BACKWARD_TURN = head.SAMPLES_FOR_A_TURN = 9
    recipe = Recipe(grouped_kings="grouped" in sys.argv)
    batch = make_batch(GAMES[np.r_[: len(GAMES) : len(GAMES) // 11, :5]], grouped_kings=recipe.grouped_kings)
    # No row starts at zero, so a step of one that is not in use would show.
    start = trial_state(6, KING_BUCKETS)
    ours = KernelBackend(deepcopy(start), 6, "cpu", recipe.king_sets)
    theirs = CpuBackend(deepcopy(start), 6, king_sets=recipe.king_sets)
    for backend in (ours, theirs):
        backend.step(batch, 600, learning_rate=1e-2, king_decay=1)  # with Lookahead
    np.testing.assert_allclose(ours.take_losses(), theirs.take_losses(), rtol=1e-5)
    model.clip(model.unpack(theirs.state().weights, 6))  # which the CPU leaves to its next step
    # The mean starts at zero, so it now holds the gradient.
    for name in ("mean", "square", "slow", "weights"):
        changes = (model.unpack(getattr(each.state(), name) - getattr(start, name), 6) for each in (ours, theirs))
        for mine, right in zip(*changes, strict=True):
            np.testing.assert_allclose(mine, right, atol=1e-3 * np.abs(right).max(), err_msg=name)
            print(np.abs(right).max() > 0)


def compile_all():
    from triton.backends.compiler import GPUTarget
    from triton.runtime import driver
    from triton.runtime.jit import JITFunction

    from testbed.training.cuda.kernel_backend import KernelBackend
    from testbed.training.optimiser import State

    class AbsentCard:
        def get_current_target(self):
            return GPUTarget("cuda", capability, 32)

        def get_current_device(self):
            return capability  # Triton keeps what it has compiled by device

        def get_current_stream(self, _):
            return 0

    def only_compile(kernel, *arguments, warmup, **options):
        compiled = launch(kernel, *arguments, warmup=True, **options)
        assert compiled.asm["cubin"] and f".target sm_{capability}" in compiled.asm["ptx"]
        print(f"{compiled.name}@sm_{capability}")

    driver.set_active(AbsentCard())
    launch, JITFunction.run = JITFunction.run, only_compile
    for capability, width, king_sets in ((80, 96, 8), (90, 1024, 32)):  # noqa: B007
        KernelBackend(State.at_start(width, 1), width, "cpu", king_sets).step(make_batch(GAMES[:1024]), 1, 1e-3, 0)


{"interpret": interpret, "compile": compile_all}[sys.argv[1]]()
