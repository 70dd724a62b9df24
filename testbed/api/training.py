"""Training from Python."""

from collections.abc import Sequence
from functools import partial

from testbed.api.arguments import ConceptLike, File, as_concept, as_list
from testbed.base import defaults
from testbed.base.records import Plain
from testbed.files.paths import user_path
from testbed.runtime.choice import RuntimeChoice


def train(
    out: File,
    data: File | Sequence[File] = (),
    without: ConceptLike | None = None,
    *,
    remove: float = 1.0,
    control: bool = False,
    profile: File = defaults.PROFILE,
    seed: int | None = None,
    device: str | None = None,
    jobs: int | None = None,
    init: File | None = None,
    snapshots: int = 0,
    runtime: str = "local",
    **recipe: object,
) -> Plain:
    """Trains one net, or resumes it. `recipe` changes the profile's [training] table."""
    from testbed.commands.train import TrainRequest, train

    request = TrainRequest(
        out=user_path(out),
        data=as_list(data),
        profile=profile,
        recipe={name: value for name, value in recipe.items() if value is not None},
        without=None if without is None else partial(as_concept, without),
        remove=remove,
        is_control=control,
        seed=seed,
        device=device,
        init=init,
        snapshots=snapshots,
    )
    return train(request, RuntimeChoice(runtime, jobs=jobs)).plain()


def check_gpu(
    data: File | Sequence[File] = (), *, profile: File = "paper", device: str = "cuda", jobs: int | None = None
) -> Plain:
    """Checks and times a card with the profile's recipe. Without data, it uses games of the shipped net."""
    from testbed.commands.train import check_gpu

    return check_gpu(as_list(data), profile, device, jobs).plain()
