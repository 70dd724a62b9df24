"""Choosing cards, and refusing those that cannot work. torch's view of the hardware is stood in for."""

import threading
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import torch

from testbed import api
from testbed.base.errors import UserError
from testbed.base.job import Job
from testbed.base.records import Record
from testbed.experiment.profile_files import load_profile
from testbed.runtime.local import Runtime
from testbed.training.cuda import cards
from testbed.training.devices import check_device
from tests.helpers import refusal

CU130 = ["sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"]
CU126 = ["sm_50", "sm_60", "sm_70", "sm_75", "sm_80", "sm_86", "sm_90"]


@pytest.fixture
def hardware(monkeypatch):
    def install(*capabilities, built=CU130, failure=None):
        def init():
            if failure:
                raise RuntimeError(failure)

        monkeypatch.setattr(torch.version, "cuda", "13.0")
        for name, function in {
            "init": init,
            "device_count": lambda: len(capabilities),
            "get_device_capability": lambda card: capabilities[card],
            "get_device_name": lambda card: f"Card {card}",
            "get_device_properties": lambda card: SimpleNamespace(uuid=f"test-{card}"),
            "get_arch_list": lambda: built,
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)

    return install


@pytest.mark.parametrize(
    ("capability", "built", "remedy"),
    [
        ((6, 1), CU130, r"\+cu126 "),
        ((7, 0), CU130, r"\+cu126 "),
        ((12, 0), CU126, r"\+cu130 "),
        ((3, 7), CU126, "on CPU"),
    ],
)
def test_a_card_that_this_torch_has_no_code_for_gets_the_build_that_has(hardware, capability, built, remedy):
    hardware((8, 9), capability, built=built)
    check_device("cuda:0")
    with pytest.raises(UserError, match=f"no code for the Card 1 .*{remedy}"):
        check_device("cuda")


@pytest.mark.parametrize(
    ("version", "remedy"), [(12040, r"CUDA 12\.4.*\+cu126 "), (11080, r"CUDA 11\.8.*525 or later")]
)
def test_an_old_driver_gets_the_build_that_runs_on_it(hardware, version, remedy):
    hardware(failure=f"The NVIDIA driver on your system is too old (found version {version}). Please update")
    with pytest.raises(UserError, match=remedy):
        check_device("cuda")


def test_a_card_that_is_not_there_is_refused_with_those_that_are(hardware):
    hardware((9, 0), (13, 0))
    with pytest.raises(UserError, match="no device cuda:2; this process sees cuda:0, cuda:1"):
        check_device("cuda:2")


@pytest.mark.parametrize("device", ["gpu", "cuda:", "cuda:-1", "cuda:0,1"])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(UserError, match="device must be cpu, cuda, or cuda:N"):
        load_profile(device=device)


class Seen(Record):
    card: int
    cores: int


@dataclass(frozen=True, kw_only=True)
class OnACard(Job[Seen]):
    CACHE_NAME = "on_a_card"
    together = threading.Barrier(3, timeout=60)

    net: int

    def run(self, place) -> Seen:
        with cards.reserved_card(self.device) as card:
            self.together.wait()
            return Seen(card=card, cores=place.cores)


def test_jobs_side_by_side_get_a_card_each(hardware):
    hardware((9, 0), (9, 0), (9, 0))
    seen = [done.output for done in Runtime(12).run([OnACard(net=net, device="cuda") for net in range(6)])]
    assert sorted(each.card for each in seen) == [0, 0, 1, 1, 2, 2] and {each.cores for each in seen} == {4}
    assert Runtime(12).share_out([OnACard(net=1, device="cuda:1")] * 6) == (1, 12)


def test_a_named_card_is_not_given_to_another_job(hardware):
    hardware((9, 0), (9, 0))
    taken = []

    def take():
        with cards.reserved_card("cuda") as card:
            taken.append(card)

    with cards.reserved_card("cuda:0"):
        (other := threading.Thread(target=take)).start()
        other.join()
    assert taken == [1]


def test_gpu_check_says_what_it_lacks(hardware):
    hardware(failure="Found no NVIDIA driver on your system")
    with pytest.raises(UserError, match="no GPU is visible"):
        api.check_gpu()
    assert "needs the device cuda" in refusal("gpu-check", "--device", "cpu")
