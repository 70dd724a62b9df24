"""Chooses the kernels for a card if they work on it, and plain torch if they do not."""

import textwrap
import traceback
from functools import partial

from testbed.base import progress
from testbed.training.agreement import disagreement
from testbed.training.batch import Batch
from testbed.training.optimiser import Backend, State
from testbed.training.torch_backend import TorchBackend


def kernel_backend(state: State, width: int, device: str, samples: int, king_sets: int) -> Backend:
    from testbed.training.cuda.graph_backend import GraphBackend

    return GraphBackend(state, width, device, samples, king_sets)


def _causes(error: BaseException | None) -> str:
    """Returns the whole text of an error and of all that led to it. Triton gives the reason only in the innermost."""
    if error is None:
        return ""
    return "".join(traceback.format_exception_only(error)) + _causes(error.__cause__ or error.__context__)


def checked_backend(state: State, width: int, device: str, batch: Batch, king_sets: int) -> Backend:
    """Tries the kernels on `batch`, which has the size of the training's own."""
    kernels = partial(kernel_backend, width=width, device=device, samples=len(batch), king_sets=king_sets)
    plain = partial(TorchBackend, width=width, device=device)
    try:
        found = disagreement(kernels, plain, width, batch, king_sets)
    except Exception as error:  # Triton's compilers fail with errors of many kinds
        problem = f"cannot run here:\n{textwrap.indent(_causes(error).rstrip(), '  ')}"
    else:
        if found.is_rounding:
            return kernels(state)
        problem = f"disagree with plain torch ({found})"
    progress.warn(f"training uses plain torch, which is slower and not exactly repeatable. The GPU kernels {problem}")
    return plain(state)
