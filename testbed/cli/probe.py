"""The command that probes nets."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from testbed.base.errors import UserError
from testbed.base.progress import paragraph
from testbed.cli.options import AsJson, Define, Jobs, PositionsFile, Seed, Where, given, listed, show
from testbed.files.paths import check_writable, optional_path

if TYPE_CHECKING:
    from testbed.concepts.catalogue import Concept
    from testbed.concepts.targets import Target
    from testbed.probing.sweep import Sweep

GENERATED_SAMPLE = 50_000
SAMPLE_OF_A_FILE = 1_000_000
SAMPLE_FOR_MANY_LAYERS = 200_000


def _questions(concepts: str | None, targets: list[str], definitions: Mapping[str, str]) -> list["Concept | Target"]:
    """Definitions are probed if nothing else is named. Beside a target they are taken to be its helpers."""
    from testbed.concepts.catalogue import PAPER_CONCEPTS, find_concepts
    from testbed.concepts.targets import find_targets

    names = [concepts] if concepts is not None else [] if targets else list(definitions or PAPER_CONCEPTS)
    return [*(find_concepts(names, definitions) if names else ()), *find_targets(targets, definitions)]


def _default_folder(sweep: "Sweep", *deciding: object) -> Path:
    from testbed.experiment.design import RUNS
    from testbed.files.hashes import key_of

    nets = [subject.name for subject in sweep.subjects]
    return RUNS / f"probes-{key_of(nets, sweep.taps, sweep.settings.plain(), *deciding)[:8]}"


def probe(
    nets: Annotated[
        list[str],
        Argument(metavar="NET...", help="Paths, folders of snapshots, `official`, `untrained`, or names in nets/."),
    ],
    positions: PositionsFile = None,
    concepts: Annotated[
        str | None, Option(metavar="A,B,...", help="Default without --target: those defined, or the paper's six.")
    ] = None,
    target: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=EXPRESSION",
            help="A number to read by regression. material_balance, mobility and king_attackers need no expression.",
        ),
    ] = None,
    probes: Annotated[
        str | None,
        Option(metavar="ridge,lightgbm,mlp", help="Default: all three; for several nets or layers, ridge."),
    ] = None,
    baselines: Annotated[str, Option(help="Any of these three, or `none`.")] = "shuffled,piece_count,board",
    tap: Annotated[
        str, Option(metavar="transformer,layer_a,layer_b,output", help="The layers to read, or `all`.")
    ] = "layer_a",
    balance: Annotated[
        str, Option(metavar="classes|buckets", help="Balance the classes overall, or in each bucket.")
    ] = "classes",
    labels: Annotated[
        str, Option(metavar="presence|sides", help="Ask whether the concept is there, or which side has it.")
    ] = "presence",
    sample: Annotated[
        int | None,
        Option(
            help="The most positions to take. Default: a million; 200,000 for several nets or layers; "
            "50,000 if generated."
        ),
    ] = None,
    out: Annotated[
        str | None,
        Option(metavar="DIR", help="For the figure and the CSV. Default for several nets or layers: under runs/."),
    ] = None,
    define: Define = None,
    seed: Seed = 1,
    jobs: Jobs = None,
    runtime: Where = "local",
    as_json: AsJson = False,
) -> None:
    """Measure how well concepts and numbers can be read from nets, at any layer and any step of training."""
    from testbed.api.nets import sample_file
    from testbed.api.sweeps import plan_sweep, probe_sample
    from testbed.concepts.catalogue import Concept, parse_definitions, warnings_about
    from testbed.report.probe_sweep import CSV_FILE, FIGURE_FILES, sweep_tables, write_sweep
    from testbed.runtime.choice import RuntimeChoice

    definitions = parse_definitions(define or [])
    questions = _questions(concepts, target or [], definitions)
    kinds = [] if baselines.lower() == "none" else listed(baselines)
    named = given(probes=listed(probes), baselines=kinds, tap=tap, balance=balance, labels=labels, seed=seed)
    with RuntimeChoice(runtime, jobs=jobs).opened() as where:
        sweep = plan_sweep(nets, named, where)
        has_many_layers = len(sweep.subjects) * len(sweep.taps) > 1
        if sample is None:
            of_a_file = SAMPLE_FOR_MANY_LAYERS if has_many_layers else SAMPLE_OF_A_FILE
            sample = of_a_file if positions else GENERATED_SAMPLE
        settings = sweep.settings.changed(sample=sample).plain() | {"tap": ",".join(sweep.taps)}
        folder = optional_path(out)
        if folder is None and has_many_layers:
            folder = _default_folder(sweep, positions, sample, concepts, target, definitions)
        if folder:
            for name in (CSV_FILE, *FIGURE_FILES):
                check_writable(folder / name)

        found = sample_file(optional_path(positions), sample, seed, where)
        finished = probe_sample(sweep, questions, found, where)
    rows = finished.output.rows
    messages = list(dict.fromkeys(row.message for row in rows if row.message))
    if len(messages) == len(questions):
        raise UserError("\n".join(messages))

    result = {"positions": found.output.positions, "settings": settings, "rows": [row.plain() for row in rows]}
    result |= {"made_with": finished.made_with.plain(), "skipped": found.output.skipped or {}}
    result["warnings"] = warnings_about(each for each in questions if isinstance(each, Concept))
    blocks = [text for table in sweep_tables(rows) for text in (table.text(), table.note)]
    blocks += map(paragraph, messages)
    if folder:
        write_sweep(rows, folder)
        result |= {"figure": str(folder / FIGURE_FILES[0]), "csv": str(folder / CSV_FILE)}
        blocks.append(f"Wrote {folder / FIGURE_FILES[0]} and {folder / CSV_FILE}")
    show(result, as_json, blocks)
