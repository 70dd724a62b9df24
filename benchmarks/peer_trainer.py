"""Times nnue-pytorch's training step on one core. Arguments: its checkout, a width, and a file of our batch."""

import importlib
import sys

import numpy as np
import torch

from benchmarks.bench import rate_of


def main(checkout: str, width: str, batch_file: str) -> None:
    sys.path.insert(0, checkout)
    peer, settings = importlib.import_module("model"), importlib.import_module("model.config")
    torch.set_num_threads(1)
    # The architecture of 15.1, and no fake quantisation, which would only slow the peer down.
    config = settings.NNUELightningConfig(
        features="HalfKAv2_hm^",
        model_config=settings.ModelConfig(L1=int(width), L2=15),
        use_fake_act_quantization=False,
        use_fake_weight_quantization=False,
    )
    net = peer.NNUE(config, max_epoch=1, num_batches_per_epoch=1000)
    (optimiser,), _ = net.configure_optimizers()
    ours = np.load(batch_file)
    features = torch.tensor(np.where(ours["features"] > 0, ours["features"], -1), dtype=torch.int32)
    ones = torch.ones(len(features), 1)
    sides = features[:, 0].contiguous(), features[:, 1].contiguous()
    batch = ones, 0 * ones, *sides, ones / 2, 100 * ones, torch.tensor(ours["pieces"], dtype=torch.int64)

    def step() -> int:
        optimiser.zero_grad()
        net.train_step(batch, 0, 0)["loss"].backward()
        optimiser.step()
        return len(features)

    print(rate_of(step, 6))


main(*sys.argv[1:])
