"""Where a net trains: `cpu`, `cuda` for any free card, or `cuda:N`.

torch and numba each take seconds to import and only one is needed, so both are imported late.
"""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from pydantic import AfterValidator

from testbed.base.errors import UserError
from testbed.base.torch_install import need_torch
from testbed.nnue.architecture import KING_BUCKETS
from testbed.training.batch import Batch
from testbed.training.optimiser import Backend, State


def _known(name: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:[0-9]{1,3})?", device := name.strip().lower()):
        raise ValueError("must be cpu, cuda, or cuda:N for the card with that number")
    return device


Device = Annotated[str, AfterValidator(_known)]


def kind_of(device: Device) -> str:
    """Returns `cpu` or `cuda`. Which card trains a net is no part of its identity."""
    return device.partition(":")[0]


def card_count(device: Device) -> int:
    """Returns how many nets can train on cards at once: none for `cpu`. Refuses a device that cannot be used."""
    if device == "cpu":
        return 0
    need_torch()
    from testbed.training.cuda.cards import usable_cards

    return len(usable_cards(device))


def check_device(device: Device) -> None:
    card_count(device)


@contextmanager
def open_backend(
    state: State, width: int, device: Device, example: Batch, cores: int = 1, king_sets: int = KING_BUCKETS
) -> Iterator[Backend]:
    """`example` has the size of the batches to come, which use only the first `king_sets` king buckets."""
    if device == "cpu":
        from testbed.training.cpu_backend import CpuBackend

        with closing(CpuBackend(state, width, cores, king_sets)) as backend:
            yield backend
        return

    need_torch()
    import torch

    from testbed.training.cuda.cards import reserved_card
    from testbed.training.cuda.choice import checked_backend

    with reserved_card(device) as card:
        try:
            yield checked_backend(state, width, f"cuda:{card}", example, king_sets)
        except torch.OutOfMemoryError as error:
            raise UserError(f"cuda:{card} ran out of memory; use a smaller batch, or a card that is free") from error
