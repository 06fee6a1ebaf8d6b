# REQUIRES: corpus
# UNSUPPORTED: sanitized
# RUN: %python %s %corpus/timeloop %t
"""Each problem that has a result verifies at reduced sizes. Those that become equal run once."""

import csv
import re
import sys
from pathlib import Path

from commands import call, enter
from reports import report

LARGEST, LARGEST_WINDOW = 9, 3
TARGETS = ("cpu", "gfx942")

corpus = Path(sys.argv[1])
enter(sys.argv[2])
with open(corpus / "expected.tsv") as table:
    rows = [row for row in csv.DictReader(table, delimiter="\t") if "*" in row["data_spaces"]]

distinct = {}
for path in dict.fromkeys(corpus / row["file"] for row in rows):
    bounds = re.findall(r"\b(\w+) < (\d+)[,\]]", call("einkorn", "opt", path))
    options = []
    for name, bound in bounds:
        options += ["-D", f"{name}={min(int(bound), LARGEST_WINDOW if name in 'RS' else LARGEST)}"]
    source = call("einkorn", "opt", path, *options)
    distinct.setdefault(source[source.index("export graph") :].partition("(")[2], [path, *options])

assert len(distinct) > 20
for arguments in distinct.values():
    for target in TARGETS:
        report("verify", *arguments, "--target", target)
