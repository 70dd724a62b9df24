"""The commands that run whole experiments, and explain them."""

from collections.abc import Callable
from typing import Annotated, Literal

from typer import Argument, Option

from testbed.base import defaults
from testbed.cli import options
from testbed.cli.games import rating_when_stopped
from testbed.cli.options import AsJson, Cluster, Folder, Jobs, PositionsFile, Where, listed, show
from testbed.files.paths import optional_path, user_path


def _experiment(kind: Literal["gauntlet", "study"], summary: str) -> Callable[..., None]:
    """`gauntlet` and `study` take the same flags."""

    def command(
        concepts: Annotated[
            list[str] | None, Argument(metavar="CONCEPT...", help="Names from `testbed concepts`.")
        ] = None,
        profile: Annotated[
            str | None,
            Option(help=f"A shipped profile or a TOML file. Default: {defaults.PROFILE}, or the run's own."),
        ] = None,
        depths: options.Depths = None,
        games: options.Games = None,
        adjudicate: Annotated[
            str | None, Option(metavar=options.ADJUDICATIONS, help="Rules for ending games early; none plays them out.")
        ] = None,
        data: options.Data = None,
        book: Annotated[
            str | None, Option(metavar="FILE|concept", help="Openings; `concept` adds games that lead to the concept.")
        ] = None,
        targeted: Annotated[bool | None, Option(help="Add those games to a book file's.")] = None,
        positions: PositionsFile = None,
        seeds: Annotated[int | None, Option(help="How many times each net is trained.")] = None,
        seed: Annotated[int | None, Option(help="The first of those seeds.")] = None,
        method: Annotated[
            str | None, Option(metavar="NAME", help="How a net is restricted: retrain, ignore or erase.")
        ] = None,
        net: Annotated[str | None, Option(help="The net that `ignore` edits. Default: official.")] = None,
        controls: Annotated[bool | None, Option(help="Give each concept a random control. Default: yes.")] = None,
        remove: Annotated[
            str | None, Option(metavar="SHARE,...", help="How much of the concept goes, such as 0.5,1.")
        ] = None,
        retrain: Annotated[bool, Option("--retrain", help="Train even the nets that are shipped.")] = False,
        define: options.Define = None,
        device: options.Device = None,
        dry_run: Annotated[
            bool, Option("--dry-run", help="List the jobs, and the time, disk and memory to expect. Run nothing.")
        ] = False,
        out: Folder = None,
        jobs: Jobs = None,
        runtime: Where = "local",
        cluster: Cluster = None,
        as_json: AsJson = False,
    ) -> None:
        from testbed.api.experiments import ReportedExperiment, Unplayed, run_experiment
        from testbed.concepts.catalogue import parse_definitions
        from testbed.report.terminal import experiment_summary, forecast_summary
        from testbed.runtime.choice import RuntimeChoice

        for path in (*(data or ()), book, positions):
            optional_path(path)  # refuses an empty name
        definitions = parse_definitions(define or [])
        names = [word for given in concepts or definitions for word in given.split()]
        changes = {
            "data": data or None,
            "book": book,
            "positions": positions,
            "define": definitions,
            "device": device,
            "seeds": seeds,
            "seed": seed,
            "method": method,
            "net": net,
            "controls": controls,
            "remove": listed(remove),
            "targeted": targeted,
            "retrain": retrain or None,
            "match": {"depths": listed(depths), "games": games, "adjudicate": adjudicate},
        }
        with rating_when_stopped(as_json):
            found = run_experiment(kind, names, profile, out, changes, RuntimeChoice(runtime, cluster, jobs), dry_run)
        if isinstance(found, ReportedExperiment):
            show(found.plain(), as_json, [*experiment_summary(found), found.verdict, f"Report: {found.report}"])
        else:
            show(found.plain(), as_json, [found.verdict] if isinstance(found, Unplayed) else forecast_summary(found))

    command.__name__, command.__doc__ = kind, summary
    return command


gauntlet = _experiment("gauntlet", "Find out what a concept costs, by playing nets that never saw it.")
study = _experiment("study", "Repeat the paper: test its six concepts, and link their probes to their Elo.")


def autoencoder(
    profile: options.Profile = defaults.PROFILE,
    positions: PositionsFile = None,
    epochs: Annotated[int | None, Option(help="Passes over the positions.")] = None,
    out: Folder = None,
    jobs: Jobs = None,
    runtime: Where = "local",
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Probe a net that learns to compress boards, as in the paper's first experiment."""
    from testbed.api.experiments import autoencoder
    from testbed.experiment.profile_files import load_profile
    from testbed.report.terminal import autoencoder_summary
    from testbed.runtime.choice import RuntimeChoice

    chosen = load_profile(profile, positions=positions, autoencoder={"epochs": epochs})
    results = autoencoder(chosen, optional_path(out or None), RuntimeChoice(runtime, cluster, jobs))
    show(results.plain(), as_json, [*autoencoder_summary(results), f"Report: {results.report}"])


def planned_study(
    plan: Annotated[str, Argument(metavar="PLAN", help="A TOML file, such as studies/confirmation/plan.toml.")],
    only: Annotated[
        str | None,
        Option(metavar="PART,...", help="Parts by name, or controls, concepts, shifts, depths or none. Default: all."),
    ] = None,
    out: Folder = None,
    jobs: Jobs = None,
    runtime: Where = "local",
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Test many concepts by a fixed plan, and find what predicts their importance."""
    from testbed.api.experiments import planned_study
    from testbed.report.terminal import study_summary
    from testbed.runtime.choice import RuntimeChoice

    where = RuntimeChoice(runtime, cluster, jobs)
    read, found = planned_study(user_path(plan), listed(only), optional_path(out), where)
    show(found.plain(), as_json, [*study_summary(read, found), f"Report: {found.report}"])
