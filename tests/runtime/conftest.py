import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.stand_ins.docker_engine import SPECIFICATION, DockerEngine, Specification


@pytest.fixture(scope="session")
def specification():
    if not SPECIFICATION.exists():
        pytest.skip(
            "the Engine API's swagger.yaml is absent; install golang-github-docker-docker-dev, or set DOCKER_SWAGGER"
        )
    return Specification()


@pytest.fixture
def new_engine(specification, stockfish, official, monkeypatch):
    """Starts a stand-in engine with no images, and points every command at it."""
    servers = []
    with ExitStack() as stack:

        def start():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # a socket's path must be short
            server = DockerEngine(folder, specification, stockfish.path)
            stack.enter_context(server)
            stack.callback(server.shutdown)
            monkeypatch.setenv("DOCKER_HOST", f"unix://{server.server_address}")
            monkeypatch.setenv("DOCKER_CONFIG", str(folder))  # keeps the user's registry credentials out of it
            servers.append(server)
            return server

        yield start
    left = [container for server in servers for container in server.containers.values()]
    for process in filter(None, (container["process"] for container in left)):
        process.kill()
        process.wait()
    assert not [complaint for server in servers for complaint in server.complaints] and not left


@pytest.fixture
def engine(new_engine):
    return new_engine()
