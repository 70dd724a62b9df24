"""Prints the study's concepts, which follow from the catalogue and the training data alone.

.venv/bin/python studies/first/choose.py
"""

import re
import tomllib
from importlib import resources
from pathlib import Path

import numpy as np

from testbed.concepts.catalogue import PAPER_CONCEPTS, built_in
from testbed.experiment.profile_files import load_profile
from testbed.jobs.generated_data import generated_data
from testbed.runtime.local import Runtime
from testbed.training.samples import TrainingData

# In proportion to each family's eligible concepts. With the paper's six they make 32, the fewest that bound r to ±0.35.
PLACES = {"Material": 3, "Pawns": 7, "Pieces and kings": 8, "Tactics": 5, "King safety": 3}
RAREST, COMMONEST = 0.02, 0.40  # shares of the training data


def family(heading: str) -> list[str]:
    catalogue = resources.files("testbed.concepts").joinpath("catalogue.toml").read_text()
    (block,) = re.findall(rf"^# {heading}\n(.*?)\n\n", catalogue, re.DOTALL | re.MULTILINE)
    return list(tomllib.loads(block))


def evenly_spaced(names: list[str], shares: dict[str, float], places: int) -> list[str]:
    """Returns names at even ranks of frequency, from the rarest that is eligible to the commonest."""
    eligible = sorted((name for name in names if RAREST <= shares[name] <= COMMONEST), key=shares.__getitem__)
    return [eligible[round(rank)] for rank in np.linspace(0, len(eligible) - 1, places)]


if __name__ == "__main__":
    profile = load_profile(Path(__file__).with_name("profile.toml"))
    samples = TrainingData([generated_data(Runtime(), profile.generation)], profile.training).survey
    frequencies = {name: float(concept(samples).mean()) for name, concept in built_in().items()}
    print("The paper's:", *PAPER_CONCEPTS)
    for title, count in PLACES.items():
        print(f"{title}:", *evenly_spaced(family(title), frequencies, count))
