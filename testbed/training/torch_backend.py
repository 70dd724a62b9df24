"""The model in torch operations: the CUDA trainer, and the reference for the CPU kernel."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from torch.optim.radam import radam

from testbed.errors import UserError
from testbed.nnue.architecture import FEATURES, LAYER_A, SCORE_SCALE, STACKS
from testbed.training import model
from testbed.training.batch import DRAW_MARGIN, LOSS_EXPONENT, NET_SPREAD, Batch
from testbed.training.model import PRODUCT_SCALE, SKIP, Floats, Parameters
from testbed.training.optimiser import BETA1, BETA2, EPSILON, LOOKAHEAD_STEPS, State


def require_cuda() -> None:
    if not torch.cuda.is_available():
        cause = "no GPU is visible to it" if torch.version.cuda else "it is a CPU-only build"
        raise UserError(f"CUDA was asked for, but torch {torch.__version__} cannot use it: {cause}")


def forward(p: Parameters[Tensor], virtual_row: Tensor, features: Tensor, stacks: Tensor) -> Tensor:
    """All eight stacks are computed and one is picked, which suits a GPU better than branching."""
    samples = len(features)
    rows = torch.cat([p.rows, p.psqt], dim=1)
    table = rows[:FEATURES] + rows.index_select(0, virtual_row)
    sums = functional.embedding_bag(features.view(-1, 32), table, mode="sum", padding_idx=0).view(samples, 2, -1)
    accumulators, psqt = torch.split(sums, [len(p.bias), STACKS], dim=2)
    low, high = (accumulators + p.bias).clamp(0, 1).chunk(2, dim=2)
    x = (low * high * PRODUCT_SCALE).flatten(1)

    def dense(inputs: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        every_stack = torch.addmm(bias.flatten(), inputs, weights.transpose(0, 1).flatten(1)).view(samples, STACKS, -1)
        return every_stack.take_along_dim(stacks[:, None, None], dim=1).squeeze(1)

    y = dense(x, p.a_weights[:STACKS] + p.a_weights[STACKS], p.a_bias[:STACKS] + p.a_bias[STACKS])
    hidden = y * (torch.arange(LAYER_A, device=y.device) != SKIP)
    u = torch.cat([hidden * hidden * PRODUCT_SCALE, hidden], dim=1).clamp(0, 1)
    z = dense(u, p.b_weights, p.b_bias).clamp(0, 1)
    positional = dense(z, p.out_weights[..., None], p.out_bias).squeeze(1) + y[:, SKIP]
    return positional + (psqt[:, 0] - psqt[:, 1]).gather(1, stacks[:, None]).squeeze(1) / 2


def loss_of(outputs: Tensor, targets: Tensor) -> Tensor:
    scores = outputs * SCORE_SCALE
    win, loss = (torch.sigmoid((sign * scores - DRAW_MARGIN) / NET_SPREAD) for sign in (1, -1))
    return ((1 + win - loss) / 2 - targets).abs().pow(LOSS_EXPONENT).mean()


class TorchBackend:
    def __init__(self, state: State, width: int, device: str) -> None:
        self._device = device
        self._tensors = {name: torch.tensor(array, device=device) for name, array in vars(state).items()}
        self._parameters = model.unpack(self._tensors["weights"], width)
        self._virtual_row = torch.tensor(model.VIRTUAL_ROW, device=device)

    def _run(self, batch: Batch, p: Parameters[Tensor]) -> tuple[Tensor, Tensor]:
        features, pieces, targets = (torch.from_numpy(array).to(self._device) for array in vars(batch).values())
        outputs = forward(p, self._virtual_row, features.int(), (pieces.long() - 1) // 4)
        return loss_of(outputs, targets), outputs

    def _differentiate(self, batch: Batch) -> tuple[Tensor, Tensor]:
        leaves = Parameters(*(view.detach().requires_grad_() for view in self._parameters))
        loss, _ = self._run(batch, leaves)
        return loss.detach(), torch.cat([part.flatten() for part in torch.autograd.grad(loss, leaves)])

    def step(self, batch: Batch, number: int, learning_rate: float, king_decay: float) -> float:
        weights, slow, mean, square = self._tensors.values()
        model.clip(self._parameters)
        loss, gradient = self._differentiate(batch)
        if king_decay:
            for table in (self._parameters.rows, self._parameters.psqt):
                table[:FEATURES] *= 1 - learning_rate * king_decay
        radam(
            [weights],
            [gradient],
            [mean],
            [square],
            [torch.tensor(number - 1.0)],
            beta1=BETA1,
            beta2=BETA2,
            lr=learning_rate,
            weight_decay=0,
            eps=EPSILON,
            foreach=False,
        )
        if number % LOOKAHEAD_STEPS == 0:
            weights.copy_(slow.lerp_(weights, 0.5))
        return float(loss)

    def evaluate(self, batch: Batch) -> tuple[float, NDArray[np.float32]]:
        loss, outputs = self._run(batch, self._parameters)
        return float(loss), outputs.cpu().numpy()

    def gradient(self, batch: Batch) -> Floats:
        return self._differentiate(batch)[1].cpu().numpy()

    def weights(self) -> Floats:
        return self._tensors["weights"].cpu().numpy()

    def state(self) -> State:
        return State(**{name: tensor.cpu().numpy() for name, tensor in self._tensors.items()})
