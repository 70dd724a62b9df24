"""How a recipe changes when training starts from a finished net."""

from collections.abc import Collection
from pathlib import Path

from testbed.base import progress
from testbed.base.errors import BadFile
from testbed.nnue.netfile import read_net
from testbed.training.recipe import Recipe

# nnue-pytorch's rate for retraining. A rate that suits a new narrow net would wipe out what a finished one knows.
LEARNING_RATE = 4.375e-4


def recipe_from(net: Path, recipe: Recipe, named: Collection[str]) -> Recipe:
    """Returns the recipe with the net's width and a gentle learning rate.

    `named` are the settings that the user gave.
    """
    width = read_net(net).width
    if "width" in named and recipe.width != width:
        raise BadFile(net, f"has width {width}, so a net of width {recipe.width} cannot start from it")
    recipe = recipe.changed(width=width, grouped_kings=False)  # the net has weights of its own for every king square
    if "learning_rate" in named or recipe.learning_rate <= LEARNING_RATE:
        return recipe
    progress.note(f"Fine-tuning with the learning rate {LEARNING_RATE:g}; --learning-rate sets another")
    return recipe.changed(learning_rate=LEARNING_RATE)
