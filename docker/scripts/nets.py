"""Takes the nets that the catalogue lists, and no others. The image's tag then needs only the catalogue's hash."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

SOURCE, TARGET = Path("/build/nets"), Path("/opt/testbed/nets")

TARGET.mkdir()
shutil.copy(SOURCE / "manifest.json", TARGET)
for name, record in json.loads((SOURCE / "manifest.json").read_text())["nets"].items():
    net = SOURCE / f"{name}.npz"
    if not net.is_file() or hashlib.sha256(net.read_bytes()).hexdigest() != record["sha256"]:
        sys.exit(f"error: nets/{net.name} is missing, or is not the net that nets/manifest.json lists")
    shutil.copy(net, TARGET)
for file in TARGET.iterdir():
    file.chmod(0o644)
