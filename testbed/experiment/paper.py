"""The figures of Pálsson and Björnsson, "Empirical Evaluation of Concept Probing for Game-Playing Agents".

They are only ever shown beside ours.
"""

from typing import NamedTuple

CITATION = (
    "A. Pálsson and Y. Björnsson, Empirical Evaluation of Concept Probing for Game-Playing Agents, "
    "ECAI 2024, doi:10.3233/FAIA240574"
)
BIBTEX = r"""@inproceedings{palsson2024probing,
  author = {P{\'a}lsson, A. and Bj{\"o}rnsson, Y.},
  title = {Empirical Evaluation of Concept Probing for Game-Playing Agents},
  booktitle = {ECAI 2024},
  year = {2024},
  doi = {10.3233/FAIA240574}
}
"""


class Drop(NamedTuple):
    score: float  # in percent
    drop: float  # on Ordo's scale
    error: float


class Link(NamedTuple):
    r: float
    leave_one_out_error: float  # in Elo


# Table 4
DROPS = {
    "queen": Drop(45.51, 31.6, 3.8),
    "bishop_pair": Drop(46.91, 21.7, 3.6),
    "rook_pair": Drop(48.33, 11.7, 3.4),
    "knight_pair": Drop(48.57, 10.0, 3.8),
    "opposite_bishops": Drop(49.04, 6.7, 3.3),
    "five_dark_pawns": Drop(49.74, 1.8, 3.3),
}

# Tables 5 and 6, by probe and predictor
LINKS = {
    ("ridge", "regular"): Link(0.69, 9.61),
    ("ridge", "regular - restricted"): Link(0.83, 5.68),
    ("ridge", "regular - untrained"): Link(0.64, 10.48),
    ("lightgbm", "regular"): Link(0.68, 9.77),
    ("lightgbm", "regular - restricted"): Link(0.87, 5.83),
    ("lightgbm", "regular - untrained"): Link(0.67, 10.15),
    ("mlp", "regular"): Link(0.73, 8.84),
    ("mlp", "regular - restricted"): Link(0.92, 3.68),
    ("mlp", "regular - untrained"): Link(0.72, 8.90),
}
ERROR_OF_MEAN = 10.19  # of predicting a left-out drop by the others' mean; derived from Table 4

AUTOENCODER_ACCURACY = 0.9973
AUTOENCODER_LOSS = 7.27e-3
