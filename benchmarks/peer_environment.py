"""Each peer is installed in an environment of its own, beside the checkout's."""

import re
import subprocess
import sys
from functools import cache

from tests.public_data import ROOT

_PRINT_VERSIONS = (
    "import sys; from importlib.metadata import version; "
    "print('Peers:', ', '.join(f'{name} {version(name)}' for name in sys.argv[1:]))"
)


@cache
def peer_python(name, *requirements):
    directory = ROOT / ".venv-peers" / name
    python, installed = directory / "bin" / "python", directory / "installed"
    if not installed.exists() or installed.read_text() != " ".join(requirements):
        print(f"Installing {name}; this happens once.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", directory], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(" ".join(requirements))
    packages = (re.match(r"[\w.-]+", requirement)[0] for requirement in requirements)
    subprocess.run([python, "-c", _PRINT_VERSIONS, *packages], check=True)
    return python
