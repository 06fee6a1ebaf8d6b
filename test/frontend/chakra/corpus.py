# REQUIRES: corpus
# RUN: %python %s %corpus/chakra %t
"""Every row of the corpus holds, in one process, and writing a trace keeps all of it."""

import csv
import re
import sys
from pathlib import Path

from chakra_files import read
from commands import enter
from reports import record, report

corpus = Path(sys.argv[1])
enter(sys.argv[2])
with open(corpus / "expected.tsv") as table:
    rows = {str(corpus / row["file"]): row for row in csv.DictReader(table, delimiter="\t")}

records, messages = report("deps", *rows, status=1)
found = {each["file"]: each for each in records}
for path, row in rows.items():
    said = "\n".join(line for line in messages.splitlines() if line.startswith(path))
    if row["anomalies"] == "undecodable":
        assert path not in found and "error: at byte 0" in said
        continue
    ours = found[path]
    for key in ("nodes", "data_edges", "ctrl_edges", "total_us"):
        assert ours[key] == int(row[key]), (path, key)
    assert (ours["version"] or "-") == row["version"]
    assert ours["critical_path_us"] == int(row["critical_us_data"]), path
    both = ours["critical_path_with_ctrl_us"]
    assert ("cycle" if both is None else str(both)) == row["critical_us_data_ctrl"], path
    assert ";".join(f"{k}={v}" for k, v in sorted(ours["node_types"].items())) == row["node_types"]

    counts = re.findall(r"(?:missing_ctrl_parent|self_ctrl)_edges=(\d+)", row["anomalies"])
    assert re.findall(r"first of (\d+) such", said) == counts, path
    assert ("form a cycle" in said) == (both is None)

    (written,) = record("export", "chakra", path, "-o", "copy")["paths"]
    assert read(written) == read(path), path
assert len(found) == len(rows) - 1 > 30
