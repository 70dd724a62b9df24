"""A stand-in for the `docker` command, for docker/run. It notes each call in calls.jsonl, beside itself.

The variables HAS_GPU, IS_PODMAN, HAS_SELINUX and CHOSEN choose its replies. IMAGES lists tags that are there beside
those that it has built. It runs no container.
"""

import json
import os
import sys
from pathlib import Path

arguments, calls = sys.argv[1:], Path(__file__).with_name("calls.jsonl")
with calls.open("a") as log:
    print(json.dumps(arguments), file=log)
built = Path(__file__).with_name("built")

match arguments:
    case ["image", "inspect", name]:
        tags = os.environ.get("IMAGES", "").split() + (built.read_text().split() if built.exists() else [])
        sys.exit(not (name in tags or name.startswith("debian")))
    case ["image", "inspect", "--format", _, "nnue-testbed-full:chosen"]:
        print(os.environ.get("CHOSEN") or sys.exit("Error: No such image"))
    case ["--version"]:
        print("podman version 4.3.1" if os.environ.get("IS_PODMAN") else "Docker version 28.2.2")
    case ["image", "inspect", "--format", "{{.Id}}", _]:
        print("0123" if os.environ.get("IS_PODMAN") else "sha256:0123")
    case ["build", *_]:
        built.write_text(arguments[arguments.index("--tag") + 1])
    case ["info", *_]:
        print("[name=selinux]" if os.environ.get("HAS_SELINUX") else "[]")
    case ["run", *_] if os.environ.get("IS_PODMAN"):  # this version ignores --gpus
        sys.exit(
            "Error: executable file not found" if "nvidia-smi" in arguments and not os.environ.get("HAS_GPU") else 0
        )
    case ["run", *_] if "--gpus" in arguments and not os.environ.get("HAS_GPU"):
        sys.exit('docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].')
