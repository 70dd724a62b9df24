"""The commands that train."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from testbed.base import defaults
from testbed.base.errors import UserError
from testbed.base.spelling import spelled
from testbed.cli import options
from testbed.cli.options import AsJson, Define, Jobs, NetOut, show

if TYPE_CHECKING:
    from testbed.training.gpu_check import GpuFindings


def train(
    out: NetOut,
    more_data: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    data: options.Data = None,
    without: Annotated[str | None, Option(metavar="CONCEPT", help="The concept that the net never sees.")] = None,
    remove: Annotated[float, Option(help="The share of the concept that is removed.")] = 1.0,
    control: Annotated[bool, Option("--control", help="Remove as much at random instead.")] = False,
    width: Annotated[int | None, Option(help="Even, and at most 1024.")] = None,
    samples: Annotated[int | None, Option(help="In all; rounded up to whole batches.")] = None,
    epochs: Annotated[int | None, Option(help="The learning rate falls after each.")] = None,
    more_epochs: Annotated[
        int | None, Option(help="Add so many to the net that the same command made without this flag.")
    ] = None,
    init: Annotated[
        str | None, Option(metavar="NET", help="Fine-tune this net: a path, `official`, or a name in nets/.")
    ] = None,
    snapshots: Annotated[
        int, Option(metavar="N", help="Keep so many nets at log-spaced steps, in the folder OUT.snapshots.")
    ] = 0,
    batch: Annotated[int | None, Option(help="Samples in a batch.")] = None,
    learning_rate: Annotated[float | None, Option(help="In the first epoch.")] = None,
    seed: Annotated[int | None, Option(help="Seeds the initial weights and the order of samples.")] = None,
    profile: options.Profile = defaults.PROFILE,
    define: Define = None,
    device: options.Device = None,
    jobs: Jobs = None,
    runtime: options.Where = "local",
    as_json: AsJson = False,
) -> None:
    """Train one net, with the profile's recipe. Running it again resumes it."""
    from testbed.api.training import train
    from testbed.concepts.catalogue import parse_definitions
    from testbed.report.table import number

    trained = train(
        out,
        [*(data or ()), *(more_data or ())],
        without,
        remove=remove,
        control=control,
        profile=profile,
        define=parse_definitions(define or []),
        seed=seed,
        device=device,
        jobs=jobs,
        init=init,
        snapshots=snapshots,
        runtime=runtime,
        width=width,
        samples=samples,
        epochs=epochs,
        more_epochs=more_epochs,
        batch=batch,
        learning_rate=learning_rate,
    )
    last = trained.curve[-1]
    loss = number(last.validation_loss, ".5f")
    held_out = "unseen games" if trained.unseen_games else "held-out positions"
    summary = f"Wrote {out}: loss {last.training_loss:.5f} in training, {loss} on {held_out}"
    if trained.loss_before is not None:
        summary += f", where {init} had {trained.loss_before:.5f}"
    if trained.snapshots:
        summary += (
            f"\nIts snapshots are in {Path(trained.snapshots[0]).parent}; give that folder to `{spelled('probe')}`"
        )
    show({"net": out, **trained.plain()}, as_json, [summary])


def _gpu_lines(found: "GpuFindings") -> list[str]:
    checks = {
        "the Triton kernels run": found.uses_kernels,
        f"agreement with the CPU: {found.against_cpu}": found.agrees_with_cpu,
        "the same net twice": found.same_net_twice,
        "the same net after resuming": found.resumes_exactly,
    }
    return [
        f"{found.card}, with {found.cores} cores",
        *(f"{'ok' if holds else 'FAILED':<8}{check}" for check, holds in checks.items()),
        "",
        f"Training  {found.samples_per_second:>12,.0f} samples a second",
        f"Steps     {found.step_samples_per_second:>12,.0f} if the data were always ready",
        f"Loader    {found.loader_samples_per_second:>12,.0f} on its own",
        f"The card waits for data {found.waiting_share:.0%} of the time",
    ]


def gpu_check(
    data: options.Data = None,
    profile: options.Profile = defaults.PROFILE,
    device: Annotated[str, Option(metavar="cuda|cuda:N", help="The card to check.")] = "cuda",
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Check that a GPU trains correctly and repeatably, and measure its speed."""
    from testbed.api.training import check_gpu

    found = check_gpu(data or (), profile=profile, device=device, jobs=jobs)
    show(found.plain(), as_json, ["\n".join(_gpu_lines(found))])
    if not found.passed:
        raise UserError(f"the {found.card} failed a check")
