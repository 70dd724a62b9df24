"""A stand-in for the `docker` command, for docker/run. It notes each call in calls.jsonl, beside itself.

The variables HAS_GPU, IS_PODMAN and HAS_SELINUX choose its replies. It runs no container.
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
        sys.exit(not (built.exists() or name.startswith("debian")))
    case ["image", "inspect", "--format", "{{.Id}}", _]:
        print("0123" if os.environ.get("IS_PODMAN") else "sha256:0123")
    case ["build", *_]:
        built.touch()
    case ["info", *_]:
        print("[name=selinux]" if os.environ.get("HAS_SELINUX") else "[]")
    case ["run", *_] if "--gpus" in arguments and not os.environ.get("HAS_GPU"):
        sys.exit('docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].')
