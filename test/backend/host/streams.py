# RUN: %python %s %toolchain
"""Emitted code with several streams: its answers, its capture, its failures, and every wait."""

import re
from pathlib import Path

import numpy as np
from artefacts import COMPILER, STRICT, build
from commands import call
from einkorn_run import difference
from safetensors.numpy import save_file

here = Path(__file__).parent
x, w = np.random.default_rng(0).standard_normal((2, 16, 16), "f4")
np.save("x.npy", x)
save_file({"w": w}, "w.safetensors")
OPTIONS = ["--streams", 3, "--weights", "w.safetensors", "--main"]


def check_answers(folder):
    h = x @ w
    for name, wanted in {"y": h @ w @ (w @ h), "z": w @ x}.items():
        assert not (fault := difference(np.load(f"{folder}/{name}.npy"), wanted)), (folder, fault)


for target in ["sm_90", "gfx942"]:
    linked = build(here / "Inputs/fan.ein", target, *OPTIONS)
    call(*STRICT, "out/fan.c", "out/fan_main.c", *linked, "-lm", "-o", "main")
    call("./main", "out/fan.weights", "x=x.npy", "-o", target)
    check_answers(target)

source = Path("out/fan.c").read_text()
waits = list(re.finditer(r"    ek_wait\(queue, \d+\);\n", source))
assert len(waits) == 4 and source.count("    ek_record(queue") == 4, len(waits)
assert "only one thread may call this at a time" in Path("out/fan.h").read_text()
if Path("/usr/include/hip/hip_runtime_api.h").exists():
    call(*STRICT, "-fsyntax-only", "out/fan.c")

client = here / "Inputs/fan_client.c"
wraps = [f"-Wl,--wrap={name}" for name in re.findall(r"^WRAP\((\w+)", client.read_text(), re.M)]
call(*COMPILER, "-c", client, "-Iout", f"-I{here / '../../unit'}", linked[0])
call(*COMPILER, "fan_client.o", "out/fan.c", *wraps, *linked, "-o", "client")
call("./client", "fail", says=["and takes 8 objects", "a run fails in 14 places"])

# No wait is idle. One that forks or joins a stream is missed by a capture too, in its own way.
reports = []
for wait in waits:
    Path("out/lacking.c").write_text(source[: wait.start()] + source[wait.end() :])
    call(*COMPILER, "fan_client.o", "out/lacking.c", *wraps, *linked, "-o", "lacking")
    call("./lacking", status=1, says="einkorn-sim: missing stream wait: ")
    reports.append(call("./lacking", "graph", status=1))
assert any("missing stream wait" in report for report in reports), reports
assert any("hipStreamEndCapture" in report for report in reports), reports
