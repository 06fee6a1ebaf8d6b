# RUN: %python %s %t
"""`einkorn tune` on this CPU. Searches end by their count of candidates, never by the clock."""

import signal
import subprocess
import sys
from pathlib import Path

from commands import call, enter
from tuning import einkorn_json, first_kernel, record, write_maps

enter(sys.argv[1])
QUICK = ["--first", "3", "--budget", "1h"]


def outcomes(*arguments):
    graphs = einkorn_json("tune", *arguments, *QUICK)
    return {k["problem"]: k for graph in graphs for k in graph["kernels"]}


# Packed weights, a run-time size, an update in place, and two kernels that are one problem.
Path("g.ein").write_text("""dim B in 1..=16;
export graph g(x: f32[B, 24], z: f32[B, 24], inout total: f32[B, 24]) -> (p, q) {
  weight v: f32[24, 24];
  weight w: f32[24, 24];
  p = matmul(x, v);
  q = matmul(z, w);
  total = total + sqrt(x * x);
}""")
tuned = outcomes("g.ein", "--db", "new/g.db")
assert [(k["outcome"], k["wrong"]) for k in tuned.values()] == [("tuned", 0)] * 2, tuned
for kernel in einkorn_json("explain", "g.ein", "--db", "new/g.db")[0]["kernels"]:
    assert (kernel["source"], kernel["pin"]) == ("db", tuned[kernel["problem"]]["pin"])
call("einkorn", "verify", "g.ein", "--db", "new/g.db")
assert {k["outcome"] for k in outcomes("g.ein", "--db", "new/g.db").values()} == {"recorded"}

# A sum in another order may round to the next integer, and is not wrong for that.
Path("rounded.ein").write_text(
    "export graph g(x: f32[32, 1500], w: f32[1500, 32]) -> (y) { y = i32(matmul(x, w) * 3000); }"
)
(rounded,) = outcomes("rounded.ein", "--no-db").values()
assert (rounded["outcome"], rounded["wrong"]) == ("tuned", 0), rounded

# Shards share the kernels out, whether they count from 0 or from 1.
write_maps("maps.ein", range(100, 106))
shards = [outcomes("maps.ein", "--db", f"{i}.db", "--shard", f"{i}/2") for i in (1, 2)]
assert sorted(p for s in shards for p in s if s[p]["outcome"] == "tuned") == sorted(shards[0])
call("einkorn", "db", "merge", "-o", "all.db", "1.db", "2.db", says="6 records")

# Any compiling command can search, and a torn line does not spoil the record after it.
write_maps("map.ein", [64])
Path("map.db").write_text(record("1")[:30])
assert first_kernel("map.ein", "--search", "--db", "map.db", *QUICK)["source"] == "search"
assert first_kernel("map.ein", "--db", "map.db")["source"] == "db"
assert first_kernel("map.ein", "--clean", "--db", "map.db")["source"] == "model"

# A database that cannot be written stops only `tune`. A link to nowhere is that even for root.
Path("fixed.db").symlink_to("absent/fixed.db")
unwritable = ["map.ein", "--db", "fixed.db", *QUICK]
call("einkorn", "explain", *unwritable, "--search", says=["warning: cannot write", "the search"])
call("einkorn", "tune", *unwritable, status=1, says="error: cannot write")

# Never on the simulator.
simulated = ["map.ein", "--target", "gfx942", "--db", "sim.db", "--device", "sim"]
call("einkorn", "tune", *simulated, status=3, says="needs a real device")
call("einkorn", "verify", *simulated, "--search", says=["warning: nothing is searched", "ok on"])
assert not Path("sim.db").exists()

# An interruption keeps what was found, and still ends the process by its signal.
write_maps("many.ein", range(200, 350))
command = ["einkorn", "tune", "many.ein", "--db", "many.db", *QUICK]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as tuner:
    assert tuner.stdout
    text = tuner.stdout.readline()
    tuner.send_signal(signal.SIGINT)
    text += tuner.stdout.read()
assert tuner.returncode == -signal.SIGINT and "out of time" in text
assert len(einkorn_json("db", "list", "many.db")) == text.count(": tuned") > 0

for option, value in [
    ("--budget", "soon"),
    ("--budget", "0s"),
    ("--shard", "3/2"),
    ("--shard", "0/0"),
    ("--first", "0"),
    ("--max-workspace", "-1"),
    ("--solver", "cpu-map,fastest"),
]:
    call("einkorn", "tune", "map.ein", option, value, status=2, says=f"not '{value}'")
