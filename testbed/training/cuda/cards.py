"""Which GPUs a training may use, and what to do when torch cannot use them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from testbed.base import machine
from testbed.base.errors import UserError
from testbed.files.locks import locked

# Of torch's builds, cu126 has code for compute capabilities 5.0 to 9.0 and runs on a driver for any CUDA 12.
# PyPI's cu130 has code for 7.5 and later, and needs a driver for CUDA 13.
OLD_BUILD, NEW_BUILD = "cu126", "cu130"
OLDEST_CAPABILITY = 50
OLDEST_DRIVER = 12000  # CUDA 12.0, as the driver numbers it


def _install(build: str) -> str:
    version = torch.__version__.partition("+")[0]
    return f"Install its {build} build: pip install torch=={version}+{build} --index-url https://download.pytorch.org/whl/{build}"


def _refusal(cause: str) -> UserError:
    return UserError(f"CUDA was asked for, but torch {torch.__version__} cannot use it: {cause}")


def _start_cuda() -> None:
    if not torch.version.cuda:
        raise _refusal(f"it is a CPU-only build. {_install(NEW_BUILD)}")
    try:
        with warnings.catch_warnings(action="ignore"):  # torch warns at length of what is checked here
            torch.cuda.init()
    except RuntimeError as error:
        if not (old := re.search(r"too old \(found version (\d+)\)", str(error))):
            raise _refusal(f"no GPU is visible to it ({str(error).splitlines()[0]})") from error
        driver = int(old[1])
        remedy = _install(OLD_BUILD) if driver >= OLDEST_DRIVER else "Update it to version 525 or later"
        raise _refusal(
            f"the NVIDIA driver is too old, for CUDA {driver // 1000}.{driver % 1000 // 10}. {remedy}"
        ) from error


def _check_capability(card: int) -> None:
    """A build runs a card if it has code of the card's generation, or portable code of an earlier one."""
    major, minor = torch.cuda.get_device_capability(card)
    capability = 10 * major + minor
    built = [
        (kind, int(number)) for kind, number in re.findall(r"(sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    ]
    if any(number <= capability and (kind == "compute" or number // 10 == major) for kind, number in built):
        return
    if capability < OLDEST_CAPABILITY:
        remedy = "No build of it has; train on CPU"
    else:
        remedy = _install(OLD_BUILD if all(capability < number for _, number in built) else NEW_BUILD)
    raise _refusal(
        f"it has no code for the {torch.cuda.get_device_name(card)} (compute capability {major}.{minor}). {remedy}"
    )


def usable_cards(device: str) -> list[int]:
    """Returns the card of `cuda:N`, or all for `cuda`.

    Cards are numbered among those that CUDA_VISIBLE_DEVICES leaves.
    """
    _start_cuda()
    visible, named = range(torch.cuda.device_count()), device.partition(":")[2]
    if named and int(named) not in visible:
        there = ", ".join(f"cuda:{card}" for card in visible)
        raise UserError(f"there is no device {device}; this process sees {there} (CUDA_VISIBLE_DEVICES can hide cards)")
    cards = [int(named)] if named else list(visible)
    for card in cards:
        _check_capability(card)
    return cards


@contextmanager
def reserved_card(device: str) -> Iterator[int]:
    """Yields a card that no other training with this cache uses, in any thread or process.

    If all are taken, the first.
    """
    cards = usable_cards(device)
    with ExitStack() as held:
        for card in cards:
            lock = machine.cache_folder() / "cards" / f"{torch.cuda.get_device_properties(card).uuid}.lock"
            try:
                held.enter_context(locked(lock, busy="taken"))
            except UserError:
                continue
            yield card
            return
        yield cards[0]
