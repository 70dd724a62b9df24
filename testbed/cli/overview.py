"""What `testbed --help` shows: the commands by what a user wants to do, each with an example."""

import textwrap
from typing import Any

from typer.core import TyperGroup

# Each example is what follows `testbed`, and starts with its command's name.
EXAMPLES = {
    "Start here": (
        "gauntlet bishop_pair",
        "worth official",
        "diagnose regular without_queen",
        "study --seeds 3 --dry-run",
    ),
    "Look into a net or its games": (
        "concepts pinned_piece --examples 2",
        "probe regular --concepts queen",
        "explain games.pgn --baseline Base",
        "eval regular '4k3/8/8/8/8/8/4P3/4K3 w - - 0 1'",
        "autoencoder",
    ),
    "Play and rate": (
        "match official mine.nnue --depths 8 --games 200",
        "elo games.pgn --joint",
    ),
    "Make nets and data": (
        "train --without queen --out no_queen.nnue",
        "edit official --concept bishop_pair --worth 0 --out indifferent.nnue",
        "erase official --concept queen --out no_queen.nnue",
        "export regular regular.nnue",
        "data stats games.pgn",
    ),
    "Follow, check and combine runs": (
        "status runs/NAME",
        "verify runs/NAME",
        "report runs/NAME",
        "compare runs/FIRST runs/SECOND",
        "planned-study plan.toml",
    ),
    "Set up a machine": (
        "doctor",
        "gpu-check",
        "images --only full",
    ),
}

NAME_WIDTH = 15


class GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        indent = " " * (2 + NAME_WIDTH)
        for title, examples in EXAMPLES.items():
            formatter.write(f"\n{title}:\n")
            for example in examples:
                name = example.partition(" ")[0]
                sentence = textwrap.fill(
                    self.commands[name].help or "",
                    formatter.width,
                    initial_indent=f"  {name:<{NAME_WIDTH}}",
                    subsequent_indent=indent,
                )
                formatter.write(f"{sentence}\n{indent}  $ testbed {example}\n")
