# RUN: %python %s %t %S/Inputs
"""Where databases are found, that a bad one stops no build, and `einkorn db`."""

import json
import re
import sys
from pathlib import Path

from commands import call, enter
from tuning import MATMUL, einkorn_json, first_kernel, record, write_maps

folder, inputs = enter(sys.argv[1]), Path(sys.argv[2])
Path("g.ein").write_text(MATMUL)
OPT = ["einkorn", "opt", "g.ein", "-p", "default", "--target", "gfx942"]
STORED, MODELLED = '@plan("generic") @source("db")', '@source("model")'

# The kept sample of version 1 still matches its kernel, whatever the line endings.
sample = (inputs / "version-1.db").read_bytes()
Path("saved.db").write_bytes(b"\xef\xbb\xbf" + sample.replace(b"\n", b"\r\n").rstrip())
kernel = first_kernel("g.ein", "--target", "gfx942", "--db", inputs / "version-1.db")
assert (kernel["source"], kernel["solver"]) == ("db", "generic"), kernel
assert "warning" not in call(*OPT, "--db", "saved.db", says=STORED)
problem = kernel["problem"]

# Names are no part of a key. Types, extents, strides, constancy and fused work are.
for old, new, outcome in [
    ("y", "z", STORED),
    ("f16", "bf16", MODELLED),
    ("256", "257", MODELLED),
    (
        "192, 128]) -> (y) { y = matmul(a, b)",
        "128, 192]) -> (y) { y = matmul(a, transpose(b, perm=[1, 0]))",
        MODELLED,
    ),
    (", b: f16[192, 128]) -> (y) {", ") -> (y) { weight b: f16[192, 128];", MODELLED),
    ("matmul(a, b)", "relu(matmul(a, b))", MODELLED),
]:
    Path("other.ein").write_text(MATMUL.replace(old, new))
    call(*OPT[:2], "other.ein", *OPT[3:], "--db", "saved.db", says=outcome)
call(*OPT, "--db", "saved.db", "--target", "gfx90a", says=MODELLED)

# The flag, the variable, the user's data folder and the system's.
for place in ("data", "system"):
    Path(place, "einkorn").mkdir(parents=True)
    Path(place, "einkorn/tuning.db").write_text(record(problem))
call(*OPT, says=STORED, EINKORN_DB="absent.db:saved.db")
call(*OPT, "--db", "absent.db", says=MODELLED, EINKORN_DB="saved.db")
call(*OPT, says=STORED, XDG_DATA_HOME=str(folder / "data"))
call(*OPT, "--db", "absent.db", says=STORED, XDG_DATA_DIRS=f"/absent:{folder}/system")
call(*OPT, "--db", "saved.db", "--no-db", says=MODELLED)
assert not Path("absent.db").exists()

# Damage costs only the lines that it touches, and no file stops a build or is overwritten.
Path("torn.db").write_bytes(
    record("1")[:40].encode() + b"\n\0\xff\n" + record(problem).encode() + record("2")[:9].encode()
)
call(*OPT, "--db", "torn.db", says=["warning: skipped 3 damaged lines", STORED])
Path("newer.db").write_text(record(problem, **{"einkorn-db": 2}))
for path, text in [
    ("newer.db", "'newer.db' is a tuning database of version 2"),
    ("g.ein", "'g.ein' is not a tuning database"),
    ("data", "'data'"),
]:
    call(*OPT, "--db", path, "--db", "saved.db", says=["warning: ", text, STORED])
    for command in (["db", "clean", path], ["db", "merge", "-o", path, "saved.db"]):
        call("einkorn", *command, status=1, says=text)
    call("einkorn", "tune", "g.ein", "--db", path, status=1, says=text)
assert Path("g.ein").read_text() == MATMUL

# Merging keeps the faster of two rivals, and one for each device.
Path("a.db").write_text(record("1", measured_us=3) + record("2", measured_us=9))
Path("b.db").write_text(record("2", measured_us=4) + record("2", device="another") + record("1"))
Path("a.db").chmod(0o664)
call("einkorn", "db", "merge", "-o", "a.db", "b.db", says="a.db: 3 records")
merged = [(r["problem"], r["measured_us"]) for r in einkorn_json("db", "list", "--db", "a.db")]
assert merged == [("1", 3), ("2", 4), ("2", 5)] and Path("a.db").stat().st_mode & 0o777 == 0o664
call("einkorn", "db", "merge", "-o", "new/c.db", "a.db", "absent.db", status=1, says="absent.db")
assert not Path("new").exists()

# A record that cannot be used ousts no other, in a merge or after a new search.
Path("stale.db").write_text(record(problem, solver="retired", measured_us=1))
call("einkorn", "db", "merge", "-o", "stale.db", "saved.db", says="2 records")
call(*OPT, "--db", "stale.db", says=["warning: the record", STORED])
write_maps("map.ein", [64])
TUNE = ["einkorn", "tune", "map.ein", "--db", "map.db", "--first", "2", "--budget", "1h"]
call(*TUNE)
stale = json.loads(Path("map.db").read_text())
stale |= {"solver": "cpu-map", "measured_us": 1e-9}
stale["params"] = re.sub(r"\d+", "-1", first_kernel("map.ein", "--solver", "cpu-map")["pin"][19:-1])
Path("map.db").write_text(json.dumps(stale))
call("einkorn", "db", "clean", "map.db", says="removed 0")
call(*TUNE, says=["warning: the record", ": tuned"])
call("einkorn", "db", "clean", "map.db")
assert "warning" not in call(*TUNE, says=": recorded")

with Path("torn.db").open("a") as file:
    file.write("\n" + record("3", solver="retired") + record(problem, measured_us=2))
call("einkorn", "db", "clean", "torn.db", says="kept 1 record, and removed 5")
assert "warning" not in call("einkorn", "db", "list", "torn.db", says=[problem, "2.0 us"])

call("einkorn", "db", "clean", "absent.db", status=1, says="cannot read 'absent.db'")
call("einkorn", "db", status=2, says="needs an action")
call("einkorn", "db", "drop", status=2, says="not 'drop'")
call("einkorn", "db", "merge", "a.db", status=2, says="-o OUT")
