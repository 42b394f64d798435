"""Adds the install scripts, the updater's latest.json and SHA256SUMS to a folder of packages.

Usage: finish_release.py FOLDER VERSION URL, where URL is the address that the files will be under.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

SYSTEMS = {"linux": "linux", "macos": "darwin", "windows": "windows"}
MACHINES = {"x64": "x86_64", "arm64": "aarch64"}
INSTALLERS = {"deb": "deb", "AppImage": "appimage", "app.tar.gz": "app", "exe": "nsis"}

folder, version, url = Path(sys.argv[1]), sys.argv[2], sys.argv[3]

for script in ["install.sh", "install.ps1"]:
    (folder / script).write_text(Path(__file__).with_name(script).read_text().replace("@RELEASE@", url))

platforms = {}
for signature in sorted(folder.glob("*.sig")):
    system, machine, ending = re.fullmatch(r"tiller-desktop-(\w+)-(\w+)\.(.+)", signature.stem).groups()
    target = f"{SYSTEMS[system]}-{MACHINES[machine]}-{INSTALLERS[ending]}"
    platforms[target] = {"url": f"{url}/{signature.stem}", "signature": signature.read_text().strip()}
if platforms:
    (folder / "latest.json").write_text(json.dumps({"version": version, "platforms": platforms}, indent=2))

files = sorted(file for file in folder.iterdir() if file.name != "SHA256SUMS")
(folder / "SHA256SUMS").write_text("".join(f"{hashlib.sha256(it.read_bytes()).hexdigest()}  {it.name}\n" for it in files))
