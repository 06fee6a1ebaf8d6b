"""Measures einkorn beside its peers on this machine, and prints the ratios."""

import argparse
import re
import sys
from pathlib import Path

from . import harness


def parse_arguments() -> argparse.Namespace:
    names = harness.suite_names()
    parser = argparse.ArgumentParser(prog="utils/bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(names)} (all)")
    parser.add_argument("--full", action="store_true", help="install the large peers first")
    parser.add_argument("--filter", type=re.compile, default="", help="a pattern for case names")
    parser.add_argument("--threads", type=int, default=2, help="for both sides (2)")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes (3)")
    parser.add_argument("--target", default="cpu", help="einkorn's, in the CPU suites (cpu)")
    parser.add_argument("--chart", type=Path, help="an SVG file for `models` to draw")
    parser.add_argument("--einkorn", type=Path, default=harness.ROOT / "build/bin/einkorn")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.suites) - set(names)):
        parser.error(f"no suite is called {', '.join(unknown)}; there are {', '.join(names)}")
    if arguments.threads < 1 or arguments.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    if not arguments.einkorn.is_file():
        parser.error(f"{arguments.einkorn} does not exist; build it, or name it with --einkorn")
    arguments.suites = arguments.suites or names
    return arguments


def main() -> int:
    arguments = parse_arguments()
    settings = harness.Settings(
        arguments.einkorn.resolve(),
        arguments.threads,
        arguments.rounds,
        arguments.target,
        arguments.chart,
    )
    try:
        harness.run_suites(arguments.suites, arguments.filter, settings)
    except harness.BenchError as error:
        print(f"bench: error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
