"""Asks, where nets are trained, whether their device can be used."""

from dataclasses import dataclass

from testbed.base.job import Job, Nothing, Workplace
from testbed.training.devices import check_device


@dataclass(frozen=True, kw_only=True)
class CheckDevice(Job[Nothing]):
    IMAGE = "trainer"

    label: str = "the check for a GPU"

    def run(self, place: Workplace) -> Nothing:
        check_device(self.device)
        return Nothing()
