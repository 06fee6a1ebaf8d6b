# REQUIRES: corpus
# RUN: %python %s %corpus/timeloop %t
"""Every row of the corpus holds, in one process, and again after exporting and reading back."""

import csv
import re
import sys
from collections import defaultdict
from pathlib import Path

from commands import call, enter
from reports import report

REFUSALS = {
    "missing-projection": "the data space '{}' has no projection",
    "unknown-name": "'{}' is not among the shape's dimensions",
    "missing-bound": "the dimension '{}' has no bound",
    "symbolic-bound": "the bound of 'N' is 'BATCH_SIZE'",
    "template": "template",
}

corpus = Path(sys.argv[1])
enter(sys.argv[2])
rows = defaultdict(list)
with open(corpus / "expected.tsv") as table:
    for row in csv.DictReader(table, delimiter="\t"):
        rows[str(corpus / row["file"])].append(row)


def tensors_of(row):
    spaces = (space.split("=") for space in row["data_spaces"].split(";"))
    return {name.rstrip("*"): [int(n) for n in extents.split("x")] for name, extents in spaces}


records, messages = report("stats", *rows, status=1)
found = {record["file"]: record for record in records}
signatures = {record["file"]: record for record in report("check", *found)[0]}
exported = []
for path, einsums in rows.items():
    first = einsums[0]
    if first["status"] != "ok":
        assert path not in found
        wanted = REFUSALS[first["status"]].format(first["note"])
        place = re.escape(str(Path(path).parents[1] if "cimloop" in path else path))
        assert re.search(rf"{place}\S*:\d+:\d+: error: .*{re.escape(wanted)}", messages), path
        continue
    record = found[path]
    assert [node["macs"] for node in record["nodes"]] == [int(e["macs"]) for e in einsums], path
    assert record["tensors"] == {k: v for e in einsums for k, v in tensors_of(e).items()}, path
    written = [name for e in einsums for name in re.findall(r"(\w+)\*=", e["data_spaces"])]
    assert list(signatures[path]["results"]) == written, path
    if len(einsums) == 1 and first["name"] != "-":
        assert record["graph"] == first["name"], path
    warned = re.search(rf"{re.escape(path)}:\d+:\d+: warning: 'HStride'", messages)
    assert bool(warned) == ("HStride" in first["note"]), path

    folder = Path(str(len(exported)))
    call("einkorn", "export", "timeloop", path, "-o", folder)
    exported += zip(sorted(folder.iterdir()), einsums, strict=True)

again, _ = report("stats", *(path for path, _ in exported))
for record, (_, row) in zip(again, exported, strict=True):
    assert (record["macs"], record["tensors"]) == (int(row["macs"]), tensors_of(row)), row["file"]
assert len(exported) > 100
