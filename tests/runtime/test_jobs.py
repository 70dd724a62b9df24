"""Every job keeps its place in the cache, and survives the way to a container."""

import json
import subprocess
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pydantic import TypeAdapter

from testbed.base.job import Workplace
from testbed.concepts.catalogue import built_in
from testbed.diagnosing.jobs import DiagnoseNets, JudgePositions
from testbed.erasure.jobs import EraseConcept, KeepUnseenPositions
from testbed.experiment.profile_files import load_profile
from testbed.experiment.quality import MeasureQuality, SurveyConcept
from testbed.experiment.searches import MOST_IN_A_JOB
from testbed.explaining.searching import SearchPositions
from testbed.formats.sampling import write_sample
from testbed.generation.data import GenerateData
from testbed.generation.sampling import SamplePositions, autoencoders_sample
from testbed.generation.targeted import FindTargetedOpenings
from testbed.probing.jobs import ProbeNet, TrainAutoencoder
from testbed.probing.taps import Untrained
from testbed.runtime.cache import folder_of
from testbed.training.jobs import TrainNet
from tests.helpers import ROOT

FILE = ROOT / "tests/stored/v1/data.binpack"
RELEASED_LAPTOP = ROOT / "studies/earlier_laptop.toml"
LAPTOP = load_profile(
    RELEASED_LAPTOP, probing={"balance": "classes", "labels": "presence", "most_per_class_nonlinear": 500_000}
)
QUEEN = built_in()["queen"].text

JOBS = [
    GenerateData(settings=LAPTOP.generation),
    SamplePositions.of(None, 100, 1),
    SamplePositions.of(FILE, 100, 1),
    TrainNet(data={"a": FILE}, recipe=LAPTOP.training, seed=1),
    TrainNet(
        data={"a": FILE}, recipe=LAPTOP.training, seed=2, without=QUEEN, share=0.5, is_control=True, device="cuda:1"
    ),
    KeepUnseenPositions(positions=FILE),
    FindTargetedOpenings(concept=QUEEN, openings=10, part=1),
    ProbeNet(net=FILE, positions=FILE, concept=QUEEN, settings=LAPTOP.probing),
    ProbeNet(net=Untrained(96, 1, True), positions=FILE, concept=QUEEN, settings=LAPTOP.probing, baseline="board"),
    TrainAutoencoder(positions=FILE, settings=LAPTOP.autoencoder),
    EraseConcept(net=FILE, positions=FILE, concept=QUEEN, seed=1),
    MeasureQuality(net=FILE, baseline=FILE, official=FILE, positions=FILE, concepts=[QUEEN]),
    SurveyConcept(positions=FILE, concept=QUEEN, others=[QUEEN]),
    DiagnoseNets(baseline=FILE, challenger=FILE, official=FILE, positions=FILE, own_concepts=[QUEEN]),
    autoencoders_sample(None, 100, 1),
    JudgePositions(sample=FILE, count=100),
    SearchPositions(limit="depth 2", hash=1, fens=["8/8/8/8/8/k7/8/K7 w - - 0 1"]),
]


def test_each_job_has_a_folder_of_its_own_whatever_its_label():
    assert len(set(map(folder_of, JOBS))) == len(JOBS)
    assert [folder_of(replace(job, label="another")) for job in JOBS] == list(map(folder_of, JOBS))


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.CACHE_NAME)
def test_a_job_is_the_same_after_its_way_through_json(job):
    moved = job.relocated(lambda path: Path("/inside") / path.name)
    assert TypeAdapter(type(job)).validate_python(json.loads(json.dumps(moved.plain()))) == moved
    assert {path.parent for path in moved.files.values()} <= {Path("/inside")}
    assert moved.files.keys() == job.files.keys()


def test_the_largest_search_fits_in_a_containers_command():
    longest = "r1b1k1n1/1p1p1p1p/p1p1p1p1/1n1q1b1r/R1B1Q1N1/1P1P1P1P/P1P1P1P1/1N1K1B1R w KQkq e3 100 999"
    job = SearchPositions(limit="depth 6", hash=1, fens=[longest] * MOST_IN_A_JOB)
    assert subprocess.run(["true", json.dumps(job.plain())], check=False).returncode == 0


def test_the_memory_that_a_survey_asks_for_grows_as_fast_as_what_it_takes(positions):
    asked_mb, taken_mb = [], []
    for count in (200_000, 400_000):
        sample = Path(f"{count}.npz")
        write_sample(sample, positions.take(np.arange(count) % len(positions)))
        job = SurveyConcept(positions=sample, concept=QUEEN, others=[], examples=0)
        tracemalloc.start()
        job.run(Workplace(Path(), 1))
        taken_mb.append(tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()
        asked_mb.append(job.memory_mb)
    assert 0 < taken_mb[1] - taken_mb[0] <= asked_mb[1] - asked_mb[0]
