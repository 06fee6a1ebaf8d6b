"""Adds up lit's result files into one closing line, and fails if any test did."""

import json
import sys
from collections import Counter
from pathlib import Path

OUTCOMES = {"PASS": "passed", "XFAIL": "passed", "UNSUPPORTED": "skipped", "EXCLUDED": "excluded"}


def main(paths: list[str]) -> bool:
    tests = [test for path in paths for test in json.loads(Path(path).read_text())["tests"]]
    counts = Counter(OUTCOMES.get(test["code"], "failed") for test in tests)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
