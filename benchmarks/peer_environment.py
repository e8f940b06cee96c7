"""Each peer is installed in an environment of its own, beside the checkout's."""

import subprocess
import sys

from tests.public_data import ROOT


def peer_python(name, *requirements):
    directory = ROOT / ".venv-peers" / name
    python, installed = directory / "bin" / "python", directory / "installed"
    if not installed.exists() or installed.read_text() != " ".join(requirements):
        print(f"Installing {name}; this happens once.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", directory], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(" ".join(requirements))
    return python
