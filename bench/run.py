#!/usr/bin/env python3
"""Measures rushline and the usual alternatives in one run on loopback."""

import argparse
import importlib
import subprocess
from pathlib import Path

import surge
from harness import HERE, Bench

# Each is a module here with a `measure(bench)`.
PARTS = [
    "surge",
    "capacity",
    "seats",
    "nodes",
    "gate",
    "room",
    "pages",
    "idle",
    "files",
    "overload",
    "scale",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"any of {', '.join(PARTS)}; the default is all; or soak"
    )
    parser.add_argument("--catalogue", type=Path, help="UC San Diego's sections, as TSV")
    parser.add_argument("--binary", type=Path, help="measure this, rather than a new build")
    parser.add_argument("--seconds", type=int, default=5, help="the length of each run")
    parser.add_argument("--runs", type=int, default=3, help="the best of these is reported")
    for option, choices in [("--sites", surge.SITES), ("--contenders", surge.CONTENDERS)]:
        parser.add_argument(
            option, nargs="+", choices=choices, default=list(choices), help="for surge"
        )
    given = parser.parse_args()
    if given.binary is None:
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=HERE.parent, check=True)
    binary = given.binary or HERE.parent / "target/release/rushline"
    catalogue = given.catalogue and given.catalogue.resolve(strict=True)
    bench = Bench(
        binary.resolve(), catalogue, given.seconds, given.runs, given.sites, given.contenders
    )
    for part in given.parts or PARTS:
        importlib.import_module(part).measure(bench)


if __name__ == "__main__":
    main()
