"""A stand-in for the Docker Engine API. It checks both sides against the specification, and runs jobs as processes."""

import contextlib
import json
import os
import pkgutil
import re
import signal
import socketserver
import struct
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import jsonschema
import yaml
from pydantic import TypeAdapter

from testbed.runtime.docker.recipes import kind_of_tag
from tests.stand_ins.docker_images import ImageStore
from tests.stand_ins.image_contents import environment_of

SPECIFICATION = Path(
    os.environ.get("DOCKER_SWAGGER", "/usr/share/gocode/src/github.com/docker/docker/api/swagger.yaml")
)


class Specification:
    def __init__(self):
        self._whole = yaml.load(SPECIFICATION.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.version = self._whole["info"]["version"]

    def operation(self, method, path):
        for template, methods in sorted(self._whole["paths"].items(), key=lambda item: "{" in item[0]):
            if method in methods and (found := re.fullmatch(re.sub(r"\{\w+\}", "(.+)", template), path)):
                return methods[method], found.groups()
        raise AssertionError(f"{method} {path} is not in the API")

    def _flat(self, schema):
        if "$ref" in schema:
            return self._flat(self._whole["definitions"][schema["$ref"].rpartition("/")[2]])
        if "allOf" in schema:
            parts = map(self._flat, schema["allOf"])
            return {
                "type": "object",
                "properties": {k: v for part in parts for k, v in part.get("properties", {}).items()},
            }
        return schema

    def check(self, value, schema, place):
        """Stricter than the engine, which ignores a key that it does not know. Null stands for absent."""
        schema = self._flat(schema)
        jsonschema.validate(
            value,
            {key: schema[key] for key in ("type", "enum", "required") if key in schema},
            jsonschema.Draft4Validator,
        )
        if isinstance(value, list):
            for item in value:
                self.check(item, schema["items"], place)
        for key, item in value.items() if isinstance(value, dict) else ():
            inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
            assert inner or item is None, f"{place}.{key} is not in the API"
            if item is not None:
                self.check(item, inner, f"{place}.{key}")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def answer(self):
        engine, url = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            operation, names = engine.specification.operation(
                self.command.lower(), re.sub(r"^/v[\d.]+", "", unquote(url.path))
            )
            parameters, query = (
                {each["name"]: each for each in operation.get("parameters", ())},
                dict(parse_qsl(url.query)),
            )
            if "names" in query:
                query["names"] = [value for name, value in parse_qsl(url.query) if name == "names"]
            # The SDK always sends these, which the API has dropped.
            assert query.keys() - {"trunc_cmd", "only_ids", "force"} <= parameters.keys(), f"{query} is not in the API"
            if self.headers.get("Content-Type") == "application/json" and body:
                engine.specification.check(body := json.loads(body), parameters["body"]["schema"], "request")
            status, reply = getattr(engine, operation["operationId"])(*names, query=query, body=body)
            schema = operation["responses"][status].get("schema")
            if isinstance(reply, dict | list):
                engine.specification.check(reply, schema, "reply")
            if operation["operationId"] == "SystemInfo" and engine.is_rootless_podman:
                reply["Rootless"] = True  # Podman's own field, which the specification lacks
        except Exception as error:
            engine.complaints.append(repr(error))
            status, reply = 500, {"message": repr(error)}
        self.send_response(status)
        with contextlib.suppress(OSError):
            self._send(reply)

    def _send(self, reply):
        if isinstance(reply, dict | list | str):
            content = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(content)
            return
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in reply:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_DELETE = answer


class DockerEngine(ImageStore, socketserver.ThreadingUnixStreamServer):
    """Its methods are named after the specification's operations. Its refusals are worded as Docker 20.10's."""

    daemon_threads = True

    def __init__(self, folder, specification, stockfish):
        socketserver.ThreadingUnixStreamServer.__init__(self, str(folder / "docker.sock"), Handler)
        ImageStore.__init__(self)
        self._folder, self.specification, self._stockfish = folder, specification, stockfish
        self.containers, self.created, self.complaints = {}, [], []
        self.security, self.limits_cpu, self.sees_our_files = [], True, True
        self.kills_for_memory = self.notices_memory = False
        self.has_gpu = self.ignores_gpus = self.is_rootless_podman = False
        self._unpacking = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_):
        """A client that was killed leaves a broken connection. Other faults are among the complaints."""

    def SystemVersion(self, **_):
        return 200, {"Version": "stand-in", "ApiVersion": self.specification.version}

    def SystemPing(self, **_):
        return 200, "OK"

    def SystemInfo(self, **_):
        limits = {"CpuCfsQuota": self.limits_cpu, "MemoryLimit": True}
        return 200, {"NCPU": 2, "MemTotal": 16 << 30, "SecurityOptions": self.security, **limits}

    def ContainerCreate(self, body, **_):
        limits = body["HostConfig"]
        mounts = {m["Target"]: (m["Source"], m["ReadOnly"]) for m in limits.get("Mounts") or ()}
        for source, target, options in (bind.split(":") for bind in limits.get("Binds") or ()):
            mounts[target] = (source, "ro" in options.split(","))
        if limits.get("NanoCpus") and not self.limits_cpu:
            cause = "your kernel does not support CPU CFS scheduler or the cgroup is not mounted"
            return 400, {"message": f"NanoCPUs can not be set, as {cause}"}
        if limits["Memory"] < 6 << 20:
            return 400, {"message": "Minimum memory limit allowed is 6MB"}
        for source, _ in mounts.values():
            if not self.sees_our_files or not Path(source).exists():
                cause = f"bind source path does not exist: {source}"
                return 400, {"message": f'invalid mount config for type "bind": {cause}'}
        _check_mounts(body, mounts)
        assert not mounts.keys() & (limits.get("Tmpfs") or {})  # a real engine would drop the mount without a word
        assert body["Image"] in self.images
        self.containers[name := uuid.uuid4().hex] = {"config": body, "process": None, "is_going": False}
        self.created.append(body)
        return 201, {"Id": name, "Warnings": []}

    def ContainerInspect(self, name, **_):
        if name not in self.containers:
            return 404, {"message": f"No such container: {name}"}
        process = self.containers[name]["process"]
        status = (process and process.poll()) or 0
        state = {"ExitCode": status if status >= 0 else 128 - status, "OOMKilled": self.notices_memory}
        return 200, {"Id": name, "Config": {"Tty": False}, "State": state}

    def ContainerStart(self, name, **_):
        config = self.containers[name]["config"]
        if config["HostConfig"].get("DeviceRequests") and not (self.has_gpu or self.ignores_gpus):
            return 500, {"message": 'could not select device driver "" with capabilities: [[gpu]]'}
        (program,) = config["Entrypoint"]
        programs = {"python": [sys.executable], "testbed": [sys.executable, "-m", "testbed"], "sh": ["sh"]}
        command = programs[program] + config["Cmd"]
        environment = self._environment_of(config["Image"]) | dict(setting.split("=", 1) for setting in config["Env"])
        # These take its output whether or not a client listens.
        with (self._folder / f"{name}.out").open("wb") as out, (self._folder / f"{name}.err").open("wb") as err:
            self.containers[name]["process"] = subprocess.Popen(
                ["sh", "-c", "kill -9 $$"] if self.kills_for_memory else command,
                stdout=out,
                stderr=err,
                cwd="/",
                env=environment,
                umask=0o022,
                start_new_session=True,
            )
        return 204, ""

    def _environment_of(self, image):
        if not (labels := self.labels_of(image)):  # the base image
            tool = self._folder / "nvidia-smi"
            tool.write_text(f"#!/bin/sh\nexit {0 if self.has_gpu else 127}\n")
            tool.chmod(0o755)
            return {"PATH": f"{self._folder}:{os.defpath}"}
        kind = kind_of_tag(labels["nnue-testbed.tag"])
        with self._unpacking:
            return environment_of(kind, self._folder / kind, self._stockfish)

    def ContainerLogs(self, name, **_):
        """A real engine keeps no order between the two streams. Here standard output always comes last."""

        def frames_in(log, stream):
            while piece := log.read(61):  # cuts lines in the middle
                yield struct.pack(">BxxxI", stream, len(piece)) + piece

        def frames(process):
            with (self._folder / f"{name}.out").open("rb") as out, (self._folder / f"{name}.err").open("rb") as err:
                has_ended = False
                while not has_ended:
                    time.sleep(0.02)
                    has_ended = process.poll() is not None
                    yield from frames_in(err, 2)
                yield from frames_in(out, 1)

        return 200, frames(self.containers[name]["process"])

    def ContainerKill(self, name, query, **_):
        self.containers[name]["process"].send_signal(signal.Signals[query["signal"]])
        return 204, ""

    def ContainerList(self, query, **_):
        key, value = json.loads(query["filters"])["label"][0].split("=")
        return 200, [
            {"Id": name} for name, each in list(self.containers.items()) if each["config"]["Labels"][key] == value
        ]

    def ContainerDelete(self, name, **_):
        if self.containers[name]["is_going"]:
            return 409, {"message": f"removal of container {name} is already in progress"}
        if process := self.containers.pop(name)["process"]:
            process.kill()
            process.wait()
        return 204, ""

    def is_in_use(self, image):
        return any(container["config"]["Image"] == image for container in self.containers.values())

    def begin_removing(self):
        """As `docker rm -f` from another terminal, caught halfway."""
        (container,) = self.containers.values()
        container["is_going"] = True
        container["process"].kill()


def _check_mounts(config, mounts):
    """A process sees every file, so this checks that a container would see those that it needs."""
    inputs = [setting.partition("=")[2] for setting in config["Env"] if setting.startswith("TESTBED_OWNER=")]
    if config["Entrypoint"] == ["python"]:
        request = json.loads(config["Cmd"][-1])
        work = TypeAdapter(pkgutil.resolve_name(request["kind"])).validate_python(request["fields"])
        inputs += map(str, work.files.values())
        assert mounts[request["folder"]] == (request["folder"], False)
    elif config["Entrypoint"] == ["testbed"]:
        inputs.append(config["Cmd"][1])
    for path in inputs:
        source, is_read_only = mounts[path]
        assert is_read_only and Path(source).samefile(path)
