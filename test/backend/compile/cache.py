# RUN: rm -rf %t && %python %s %S/Inputs/layers.ein %t
"""Neither the threads nor any state of the kernel cache changes a byte of a build."""

import os
import subprocess
import sys
from pathlib import Path

source, work = sys.argv[1], Path(sys.argv[2])
home = work / "cache home"
work.mkdir()


def build(target, *options, cache=home):
    out = work / "out" / target.replace(":", "-")
    command = ["einkorn", "build", source, "--target", target, "-o", out, *options]
    done = subprocess.run(
        command, env=os.environ | {"XDG_CACHE_HOME": str(cache)}, capture_output=True, check=True
    )
    assert not done.stderr, done.stderr
    return {path.name: path.read_bytes() for path in out.iterdir()}


def entries():
    """An entry that is written again is a new file."""
    return {path: path.stat().st_ino for path in sorted(home.rglob("*")) if path.is_file()}


wanted = build("gfx942", "--no-cache", "--threads", "1")
assert build("gfx942", "--no-cache", "--threads", "7") == wanted
assert not entries()

assert build("gfx942") == wanted
cold = entries()
assert len(cold) >= 3
assert build("gfx942") == wanted
assert entries() == cold

# A flipped bit, a short file, and another entry's bytes are each found and replaced.
first, second, third = list(cold)[:3]
intact = {path: path.read_bytes() for path in cold}
first.write_bytes(intact[first][:900] + bytes([intact[first][900] ^ 1]) + intact[first][901:])
second.write_bytes(intact[second][:5])
third.write_bytes(intact[first])
assert build("gfx942") == wanted
assert {path: path.read_bytes() for path in entries()} == intact

# A full shard loses what was used longest ago.
first.unlink()
fillers = [first.with_name(f"filler{age}") for age in range(8)]
for age, filler in enumerate(fillers):
    filler.write_bytes(bytes(256 << 10))
    os.utime(filler, (1e9 - age, 1e9 - age))
assert build("gfx942") == wanted
assert first.exists()
assert [filler.exists() for filler in fillers] == [True] * 3 + [False] * 5

# Targets share no entries.
for target in ("gfx1100", "cpu:x86-64-v3"):
    before = entries()
    assert build(target) == build(target, "--no-cache", "--threads", "1")
    assert entries().keys() - before.keys()

# No folder can be made inside a file.
assert build("gfx942", cache=first) == wanted
