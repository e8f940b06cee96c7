import argparse
import importlib
import os
import platform
import sys

import pytest

BENCHMARKS = [
    "svm",
    "knn",
    "learners",
    "serving",
    "doors",
    "pressure",
    "structured",
    "reading",
    "batch",
    "tables",
    "sizes",
    "auto",
    "first_minute",
    "search",
    "trust",
    "promises",
    "drift",
    "outcomes",
    "protocols",
    "onnx_agreement",
    "soak",
]


def main():
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument(
        "names",
        nargs="*",
        help=f"any of {', '.join(BENCHMARKS)}; default all. "
        "serving and doors take parts, as in doors:plots,cli",
    )
    names = parser.parse_args().names or BENCHMARKS
    if unknown := {name.partition(":")[0] for name in names} - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    misses = []
    for name in names:
        module, *parts = name.replace(":", ",").split(",")
        try:
            for table in importlib.import_module(f"benchmarks.{module}").run(*parts):
                misses += table.misses
        except pytest.skip.Exception as reason:
            misses.append(f"{name} did not run: {reason}")
    print("", *(f"Missed: {miss}" for miss in misses), sep="\n")
    return bool(misses)


if __name__ == "__main__":
    sys.exit(main())
