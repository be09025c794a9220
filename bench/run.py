#!/usr/bin/env python3
"""Measures rushline, and with --peers the usual alternatives, in one run on loopback."""

import argparse
import importlib
import subprocess
from pathlib import Path

from harness import HERE, Bench

# Each is a module here with a `measure(bench)`.
PARTS = ["seats", "nodes", "gate", "room", "pages", "idle", "overload", "scale"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(PARTS)}; the default is all; or soak"
    )
    parser.add_argument("--peers", type=Path, help="the folder that holds the alternatives")
    parser.add_argument("--binary", type=Path, help="measure this, rather than a new build")
    parser.add_argument("--seconds", type=int, default=5, help="the length of each run")
    parser.add_argument("--runs", type=int, default=3, help="the best of these is reported")
    given = parser.parse_args()
    if given.binary is None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=HERE.parent, check=True)
    binary = given.binary or HERE.parent / "target/release/rushline"
    bench = Bench(
        binary.resolve(), given.peers and given.peers.resolve(), given.seconds, given.runs
    )
    for part in given.parts or PARTS:
        importlib.import_module(part).measure(bench)


if __name__ == "__main__":
    main()
