"""Changes one operator in the source, rebuilds, and runs tests until one fails; then the next.

It edits the tree that it runs in, so `utils/plant` gives it a copy.
"""

import argparse
import os
import random
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

FOLDERS = ["passes/graph", "passes/kernel", "passes/schedule", "backend/generators"]
SLIPS = {
    "ek_add(": "ek_sub(",
    "ek_sub(": "ek_add(",
    "ek_mul(": "ek_add(",
    "ek_min(": "ek_max(",
    "ek_div(": "ek_rem(",
    "ek_ceil_div(": "ek_div(",
    " && ": " || ",
    " || ": " && ",
    " == ": " != ",
    "return false;": "return true;",
}
# A miss costs them all, so these are only the quick tests that aim at those folders.
TEST_GROUPS = ["backend/generators/", "passes/", "unit/|property/(hunt|images)"]
PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Fault:
    path: Path
    offset: int
    right: str

    def planted_in(self, source: str) -> str:
        return source[: self.offset] + SLIPS[self.right] + source[self.offset + len(self.right) :]

    def __str__(self) -> str:
        before = self.path.read_text()[: self.offset].split("\n")
        place = f"{self.path}:{len(before)}:{len(before[-1]) + 1}"
        return f"{place}: '{self.right.strip()}' to '{SLIPS[self.right].strip()}'"


def possible_faults(places: list[Path]) -> list[Fault]:
    paths = (path for place in places for path in [place, *sorted(place.rglob("*"))])
    slip = re.compile("|".join(map(re.escape, SLIPS)))
    return [
        Fault(path, match.start(), match[0])
        for path in paths
        if path.suffix == ".c"
        for match in slip.finditer(path.read_text())
    ]


def first_failure(group: str) -> str | None:
    command = ["lit", "build/test", "--max-failures=1", f"--filter=:: ({group})"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0
    ) as lit:
        try:
            output, _ = lit.communicate(timeout=PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(lit.pid, signal.SIGKILL)
            return f"a hang in {group}"
    if failed := re.search(r"(?m)^FAIL: einkorn :: (\S+)", output):
        return failed[1]
    if lit.returncode != 0:
        raise SystemExit(output)
    return None


def catcher(folder: str) -> str | None:
    """The folder's own tests come first."""
    groups = sorted(TEST_GROUPS, key=lambda group: not group.startswith(folder))
    subprocess.run(["cmake", "--build", "build"], check=True, capture_output=True)
    return next(filter(None, map(first_failure, groups)), None)


def main() -> None:
    parser = argparse.ArgumentParser(prog="utils/plant", description=__doc__)
    parser.add_argument("places", nargs="*", type=Path, default=list(map(Path, FOLDERS)))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    options = parser.parse_args()

    if test := catcher(""):
        raise SystemExit(f"{test} fails with no fault planted")
    faults = possible_faults(options.places)
    faults = random.Random(options.seed).sample(faults, min(options.count, len(faults)))
    caught = 0
    for fault in faults:
        source = fault.path.read_text()
        fault.path.write_text(fault.planted_in(source))
        test = catcher(fault.path.parts[0])
        fault.path.write_text(source)
        caught += test is not None
        print(f"{fault}: {f'caught by {test}' if test else 'MISSED'}", flush=True)
    print(f"{caught} of {len(faults)} faults were caught")


if __name__ == "__main__":
    main()
