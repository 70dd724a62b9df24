"""What the probes need of the machine. It is checked before a run, because they come only after all games."""

import platform

from testbed.base.errors import UserError


def check_lightgbm() -> None:
    """LightGBM's wheel does not bring the OpenMP library that it loads."""
    try:
        import lightgbm  # noqa: F401
    except OSError as error:
        remedy = "brew install libomp" if platform.system() == "Darwin" else "apt-get install libgomp1"
        first_line = str(error).partition("\n")[0]
        raise UserError(
            f"LightGBM cannot be loaded ({first_line}); `{remedy}` gets the library that it needs"
        ) from None
