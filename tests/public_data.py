"""Public data sets that tests and benchmarks read in place. They are not part of the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DIRECTORY = Path(os.environ.get("PUBLIC_DATA_DIR") or ROOT.parent / "shared" / "data")


def public(name):
    path = DIRECTORY / name
    if not path.exists():
        pytest.skip(f"{name} is not in PUBLIC_DATA_DIR; docs/development.md lists the data sets")
    return path
