"""The container runtime, through the real SDK, against a stand-in engine on a socket of our own."""

import fcntl
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import docker
from testbed.base.errors import UserError
from testbed.runtime.docker import client
from testbed.runtime.docker.client import EngineFacts
from testbed.runtime.docker.sandbox import Sandbox
from tests.helpers import finish, read_json, refusal, run, slow, start, wait_until

IN_DOCKER = ("--runtime", "docker")
JOURNAL = Path("out/pairs.log")
SHORT_MATCH = ("match", "classical", "classical", "--depths", 1, "--games", 2, *IN_DOCKER)


@pytest.fixture
def match(rival, book):
    """Lacks the number of games."""
    return ["match", "classical", rival, "--book", book, "--depths", 5, "--out", "out", *IN_DOCKER, "--games"]


def playing(*command, **options):
    """Returns once the first opening has been played, which a rating needs."""
    process = start(*command, **options)
    wait_until(lambda: JOURNAL.exists() and b'"depth 5",0,' in JOURNAL.read_bytes())
    return process


@slow
def test_a_gauntlet_in_containers_equals_one_in_plain_processes_and_verifies_in_them(engine, tiny_profile, tmp_path):
    command = ["gauntlet", "bishop_pair", "--profile", tiny_profile, "--out"]
    host = os.environ | {"TESTBED_CACHE": str(tmp_path / "cache"), "STOCKFISH": "/absent"}
    inside, outside = run(*command, "inside", *IN_DOCKER, env=host), run(*command, "outside")
    assert all(inside[key] == outside[key] for key in ("rows", "probes", "training", "concepts"))
    assert Path("inside/games.pgn").read_bytes() == Path("outside/games.pgn").read_bytes()
    manifest = read_json(Path("inside/manifest.json"))
    assert sorted(manifest["images"]) == ["engine", "trainer"] and len(engine.builds) == 2
    (trained,) = manifest["made_with"]["trained"]
    assert trained["images"] == {"trainer": manifest["images"]["trainer"]}
    assert trained["software"]["lightgbm"] == "0.0.1" != manifest["software"]["lightgbm"]
    for config in engine.created:
        limits = config["HostConfig"]
        assert limits["NetworkMode"] == "none" and limits["ReadonlyRootfs"] and limits["Memory"] and limits["NanoCpus"]
        assert config["User"] == f"{os.getuid()}:{os.getgid()}"
    assert [build.get("TORCH") for build in engine.builds] == [None, "cpu"]
    assert run("explain", "inside", "--concept", "passed_pawn", *IN_DOCKER, env=host)["rows"]
    assert run("verify", "inside", *IN_DOCKER, env=host)["images"] == [manifest["images"]["engine"]]


@slow
def test_train_and_probe_give_in_a_container_what_they_give_outside(engine, data, tiny_profile):
    train = ["train", "--profile", tiny_profile, "--data", data, "--without", "queen", "--snapshots", 2, "--out"]
    inside, outside = run(*train, "in/a.npz", *IN_DOCKER), run(*train, "b.npz")
    assert inside["made_with"]["software"]["lightgbm"] == "0.0.1"
    assert inside["sha256"] == outside["sha256"] and all(Path(file).exists() for file in inside["snapshots"])

    probe = ["probe", "in/a.npz.snapshots", "untrained", "--positions", data, "--sample", 3000, "--baselines", "none"]
    probe += ["--concepts", "bishop_pair", "--target", "material_balance", "--out", "probes"]
    rows = run(*probe, *IN_DOCKER)["rows"]
    assert len(rows) == 6 and rows == run(*probe)["rows"]
    kinds = [config["Cmd"][-1].partition(",")[0] for config in engine.created]
    assert "TrainInPlace" in kinds[0] and "SweepProbes" in kinds[-1]


@slow
def test_erase_gives_in_a_container_what_it_gives_outside(engine, narrow, data):
    erase = ["erase", narrow, "--concept", "bishop_pair", "--positions", data, "--sample", 20_000, "--out"]
    assert run(*erase, "a.nnue", *IN_DOCKER)["rows"] == run(*erase, "b.nnue")["rows"]
    assert Path("a.nnue").read_bytes() == Path("b.nnue").read_bytes() and "Erase" in engine.created[-1]["Cmd"][-1]


@slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_ctrl_c_or_a_closed_terminal_gives_a_rating_and_removes_the_container(engine, match, stop):
    process = playing(*match, 400, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    process.send_signal(stop)
    status, out, err = finish(process)
    assert status == 130 and "Against classical" in out, err
    assert "Playing: 400 games" in err and not engine.containers
    (made_with,) = read_json(Path("out/manifest.json"))["made_with"]["games"]
    assert made_with["software"]["lightgbm"] == "0.0.1"


@slow
def test_a_container_outlasts_a_hangup_under_nohup_and_a_pause_but_not_its_owner(engine, match):
    process = playing(*match, 400, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    (container,) = engine.containers.values()
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGSTOP)
    with pytest.raises(subprocess.TimeoutExpired):
        container["process"].wait(4)

    process.kill()
    finish(process)
    assert container["process"].wait(60) == 0
    assert read_json(Path("out/ratings.json"))["rows"][0]["games"] < 400
    with Path("out/.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert run(*match, 2)["games_reused"] == 2 and not engine.containers


def test_a_command_whose_owner_holds_its_input_saves_and_ends_when_that_closes(match):
    local = [word for word in match if word not in IN_DOCKER]
    process = playing(*local, 400, stdin=subprocess.PIPE, env=os.environ | {"TESTBED_OWNER": "-"})
    status, out, _ = finish(process)  # which closes it
    assert status == 130 and "Against classical" in out


def test_a_folder_that_is_mounted_at_tmp_is_not_hidden_by_the_containers_own():
    facts = EngineFacts(2, 1000, False, False, True, True)
    assert not Sandbox(1, 100, Path("/tmp")).host_config(facts)["tmpfs"]
    assert Sandbox(1, 100, Path("/tmp/out")).host_config(facts)["tmpfs"]


@slow
def test_a_container_that_is_removed_from_outside_is_reported_as_that(engine, match):
    process = playing(*match, 400)
    engine.begin_removing()
    status, _, err = finish(process)
    assert status == 1 and "was killed or removed from outside" in err and "could not be removed" not in err
    engine.containers.clear()


@slow
@pytest.mark.parametrize(("is_noticed", "words"), [(True, "ran out of memory"), (False, "probably run out of memory")])
def test_engines_that_the_memory_limit_kills_are_reported_with_that_limit(engine, match, is_noticed, words):
    process = playing(*match, 400, "--jobs", 1)
    engine.notices_memory = is_noticed
    inside = psutil.Process(next(iter(engine.containers.values()))["process"].pid)

    def kill_engines():
        with suppress(psutil.NoSuchProcess):
            for child in inside.children():
                if child.name() == "stockfish":
                    child.kill()
        return process.poll() is not None

    wait_until(kill_engines)
    err = finish(process)[2]
    assert words in err and "TESTBED_CONTAINER_MB" in err and "(Killed)" in err


@slow
def test_each_refusal_names_its_cause(engine):
    Path("bad.nnue").write_text("<html>")
    err = refusal("match", "classical", "bad.nnue", *IN_DOCKER, env=os.environ | {"STOCKFISH": "/mine"})
    assert "bad.nnue: looks like a saved web page" in err and "STOCKFISH is set, but containers play with" in err
    for limit, cause in (("4G", "must be a whole number of megabytes"), ("4", "TESTBED_CONTAINER_MB is too small")):
        assert cause in refusal(*SHORT_MATCH, env=os.environ | {"TESTBED_CONTAINER_MB": limit})
    engine.kills_for_memory = engine.notices_memory = True
    assert "ran out of memory" in refusal(*SHORT_MATCH)
    engine.sees_our_files = False
    assert "the Docker engine cannot see your folders" in refusal(*SHORT_MATCH)


@pytest.mark.parametrize("ignores_gpus", [False, True])
def test_a_missing_gpu_is_found_before_any_build_or_other_work(engine, tiny_profile, ignores_gpus):
    engine.ignores_gpus = ignores_gpus
    gauntlet = ["gauntlet", "queen", "--profile", tiny_profile, "--device", "cuda:1", *IN_DOCKER]
    assert "Docker has no GPU to give" in refusal(*gauntlet, env=os.environ | {"CUDA_VISIBLE_DEVICES": "5,3"})
    (config,) = engine.created
    assert config["HostConfig"]["DeviceRequests"][0]["DeviceIDs"] == ["3"] and not engine.builds
    assert not [setting for setting in config["Env"] if "CUDA" in setting] and not Path("runs").exists()


@slow
def test_a_run_on_a_gpu_gets_cuda_torch_and_a_later_one_on_the_cpu_builds_no_other(engine, data, tiny_profile):
    engine.has_gpu = True
    train = ["train", "--profile", tiny_profile, "--data", data, "--out", "a.npz", *IN_DOCKER]
    # The stand-in hands on no card, so the trainer itself refuses.
    assert "CUDA was asked for" in refusal(*train, "--device", "cuda:1")
    assert [(build["target"], build["TORCH"]) for build in engine.builds] == [("trainer", "cuda")]
    check = engine.created[-1]
    assert '"device": "cuda"' in check["Cmd"][-1]
    assert run(*train)["made_with"]["images"] == {"trainer": check["Image"]} and len(engine.builds) == 1


def test_under_rootless_podman_a_job_runs_as_root_and_keeps_the_callers_umask(engine):
    engine.security, engine.is_rootless_podman = ["name=seccomp,profile=default"], True
    assert EngineFacts.of(client.connect()).is_rootless  # the user alone cannot show it to a test that runs as root
    run(*SHORT_MATCH, "--out", "out", umask=0o077)
    assert engine.created[0]["User"] == "0:0" and Path("out/games.pgn").exists()
    assert not [path for path in Path("out").rglob("*") if path.stat().st_mode & 0o077]


@pytest.mark.parametrize(
    ("device", "visible", "cards"),
    [
        ("cuda", None, "all"),
        ("cuda:2", None, ["2"]),
        ("cuda", "3, 1", ["3", "1"]),
        ("cuda:0", "GPU-8932f937,1", ["GPU-8932f937"]),
        ("cuda", "2,-1,0", ["2"]),
        ("cuda:2", "0,1", None),
        ("cuda", "", None),
    ],
)
def test_a_trainer_gets_only_the_cards_that_are_named(monkeypatch, device, visible, cards):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    sandbox, facts = Sandbox(1, 100, device=device), EngineFacts(2, 1000, False, False, True, True)
    if cards is None:
        with pytest.raises(UserError, match=f"there is no device {device}, because CUDA_VISIBLE_DEVICES"):
            sandbox.host_config(facts)
        return
    (request,) = sandbox.host_config(facts)["device_requests"]
    assert (request.count, request.device_ids) == ((-1, []) if cards == "all" else (0, cards))


@slow
def test_a_rootless_engine_under_selinux_gets_labelled_mounts_and_no_cpu_limit(engine):
    engine.security, engine.limits_cpu = ["name=seccomp,profile=default", "name=selinux", "name=rootless"], False
    status, _, err = finish(start(*SHORT_MATCH, "--out", "out"))
    assert status == 0 and "cannot limit a container's CPU" in err
    (config,) = engine.created
    assert config["User"] == "0:0" and not config.get("Volumes") and not config["HostConfig"].get("Mounts")
    assert {bind.rpartition(":")[2] for bind in config["HostConfig"]["Binds"]} == {"rw,z", "ro,z"}
    assert "has a colon" in refusal(*SHORT_MATCH, "--out", "a:b")
    assert "holds your home" in refusal(*SHORT_MATCH, "--out", "out", env=os.environ | {"HOME": f"{Path.cwd()}/out"})


def test_the_specification_catches_a_misspelt_key(specification):
    schema = specification.operation("post", "/containers/create")[0]["parameters"][-1]["schema"]
    with pytest.raises(AssertionError, match="NanoCPUz is not in the API"):
        specification.check({"HostConfig": {"NanoCPUz": 1}}, schema, "request")


def test_no_engine_and_no_permission_each_have_their_message(no_docker, monkeypatch):
    assert "no Docker engine answers" in refusal(*SHORT_MATCH)

    def denied(*_):
        raise PermissionError(13, "Permission denied")

    # Root may open any socket, so the refusal is staged where the SDK connects.
    monkeypatch.setattr(docker.transport.unixconn.UnixHTTPConnection, "connect", denied)
    with pytest.raises(UserError, match="join the group `docker`"):
        client.connect()
