import pytest

from tests.helpers import finish, start


@pytest.fixture(scope="session")
def default_run(stockfish, tmp_path_factory):
    """The folder of the README's gauntlet."""
    out = tmp_path_factory.mktemp("default") / "run"
    status, _, err = finish(start("gauntlet", "bishop_pair", "--out", out), seconds=1800)
    assert status == 0, err
    return out
