"""The cores, memory and folders that a process has."""

import os
import subprocess
import sys

import pytest

from testbed.base import machine
from testbed.base.errors import UserError
from tests.helpers import ROOT


def test_cores_follow_the_affinity(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3}, raising=False)
    assert machine.cores() == 1


@pytest.mark.parametrize(
    ("membership", "limit_file"),
    [("0::/a/b", "a/memory.max"), ("4:cpu,cpuacct:/a\n3:memory:/a", "memory/memory.limit_in_bytes")],
)
def test_workers_fit_the_memory_of_the_control_group(tmp_path, monkeypatch, membership, limit_file):
    (tmp_path / "membership").write_text(membership)
    (tmp_path / limit_file).parent.mkdir()
    (tmp_path / limit_file).write_text(str(1 << 30))
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(machine, "cores", lambda: 8)
    assert machine.memory_mb() == 1024
    assert machine.workers(None, 400) == 2
    assert machine.workers(5, 400) == 5


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other cache folders")
def test_an_installed_package_keeps_its_cache_in_the_users_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "checkout", lambda: None)
    monkeypatch.delenv("TESTBED_CACHE")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    assert machine.cache_folder() == tmp_path / ".cache/nnue-concept-testbed"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "elsewhere"))
    assert machine.cache_folder() == tmp_path / "elsewhere/nnue-concept-testbed"


def test_without_a_home_folder_the_user_is_told_to_name_a_cache(monkeypatch):
    def homeless(_):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(machine, "checkout", lambda: None)
    monkeypatch.setattr(machine.platformdirs, "user_cache_path", homeless)
    monkeypatch.delenv("TESTBED_CACHE")
    with pytest.raises(UserError, match="set TESTBED_CACHE"):
        machine.cache_folder()


@pytest.mark.parametrize(("system", "limits"), [("darwin", "1 1"), ("linux", "None None")])
def test_on_macos_the_thread_limits_are_set_before_any_library_loads(system, limits):
    program = (
        f"import os, sys; sys.platform = {system!r}; import testbed; assert 'numpy' not in sys.modules;"
        "print(os.getenv('VECLIB_MAXIMUM_THREADS'), os.getenv('OMP_NUM_THREADS'))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True, env={}, cwd=ROOT).strip() == limits


def test_a_command_that_draws_nothing_does_not_wait_for_matplotlib():
    program = "import sys, testbed.api; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)
