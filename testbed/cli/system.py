"""The commands that look after the machine."""

from typing import Annotated

from typer import Option

from testbed.base.errors import UserError
from testbed.cli.options import AsJson, listed, show
from testbed.files.paths import optional_path, user_path


def doctor(as_json: AsJson = False) -> None:
    """Say what is present, what is missing, and how to get it."""
    from testbed.cli.checkup import checkup

    rows = checkup()
    lines = [
        f"{'ok' if row.ok else 'MISSING' if row.needed else 'absent':<8}{row.name:<11}{row.detail}" for row in rows
    ]
    show({"rows": [vars(row) for row in rows]}, as_json, ["\n".join(lines)])
    if lacking := [row.name for row in rows if row.needed and not row.ok]:
        raise UserError(f"the testbed cannot run without: {', '.join(lacking)}")


def images(
    only: Annotated[str | None, Option(metavar="engine,trainer,full", help="Default: all three.")] = None,
    engine: Annotated[
        str, Option(metavar="debian|source", help="Debian's Stockfish, or one built from its tag.")
    ] = "debian",
    arch: Annotated[
        str | None, Option(help="Stockfish's ARCH for a source build. Default: the best for this CPU.")
    ] = None,
    device: Annotated[str, Option(metavar="cpu|cuda", help="What torch is built for.")] = "cpu",
    base: Annotated[str | None, Option(metavar="IMAGE", help="The Debian 12 image to build on.")] = None,
    save: Annotated[str | None, Option(metavar="FILE", help="Write the images that are built to a file.")] = None,
    of: Annotated[str | None, Option(metavar="DIR", help="With --save: the images that this run recorded.")] = None,
    load: Annotated[str | None, Option(metavar="FILE", help="Take the images from such a file.")] = None,
    pull: Annotated[
        list[str] | None,
        Option(metavar="NAME@sha256:DIGEST", help="Take an image from your registry; repeat for more."),
    ] = None,
    prune: Annotated[bool, Option("--prune", help="Remove our images of other versions, and leftover stages.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Print what to build, or to prune. Change nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Build the container images, or hand them on."""
    from testbed.api import images

    asked = {"--save": save is not None, "--load": load is not None, "--pull": bool(pull), "--prune": prune}
    actions = [flag for flag, is_asked in asked.items() if is_asked]
    if len(actions) > 1:
        raise UserError(f"{actions[0]} and {actions[1]} cannot be given together")
    if of is not None and save is None:
        raise UserError("--of needs --save")
    if actions and (arch or base or (engine, device) != ("debian", "cpu")):
        raise UserError(f"{actions[0]} builds nothing, so it takes no --engine, --arch, --device or --base")
    if actions and ((dry_run and not prune) or (only and (save is None or of))):
        raise UserError(f"{'--dry-run' if dry_run and not prune else '--only'} does not apply here")

    kinds = images.chosen_kinds(listed(only))
    if save is not None:
        report = images.save(user_path(save), kinds, optional_path(of))
    elif load is not None:
        report = images.load(user_path(load))
    elif pull:
        report = images.pull(pull)
    elif prune:
        report = images.prune(dry_run=dry_run)
    else:
        wanted = images.recipes(kinds, engine, arch, base, device)
        report = images.planned(wanted) if dry_run else images.build(wanted)

    lines = [f"{kind}: {report.images.get(kind, '')} {tag}".replace("  ", " ") for kind, tag in report.tags.items()]
    if report.removed is not None:
        verb = "Would remove" if dry_run else "Removed"
        lines = [f"{verb} {tag}" for tag in report.removed] or ["No image was outdated and free to remove."]
    show(report.plain(), as_json, ["\n".join(lines)])
