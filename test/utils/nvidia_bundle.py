# REQUIRES: full, ptxas
# RUN: %python %s %root/utils/nvidia/bundle.py %libdir %t
"""The bundle for an H100 passes on the simulator, and notices wrong answers."""

import sys
from pathlib import Path

import numpy as np
from commands import call, enter

script, libraries, folder = sys.argv[1:]
enter(folder)
call(sys.executable, script, "out", "--size", "64", "--einkorn", "einkorn")
Path("driver").mkdir()
Path("driver/libcuda.so.1").symlink_to(Path(libraries) / "libeinkorn-sim.so")


def run(pattern, **wanted):
    call("out/run", pattern, LD_LIBRARY_PATH=str(Path("driver").resolve()), **wanted)


def stand_in_for_peer(product):
    Path("out/peer").write_text(f"""#!{sys.executable}
import sys
import numpy as np
a, b = (np.load(path).astype("f4") for path in sys.argv[3:])
np.save(sys.argv[2], ({product}).astype("f2"))
print("1.000 ms, the fastest of 1 run")
""")


run("", says=["in_order               ok: sums", "0 failed"])
run("nothing", status=2, says="no case matches")

expected = "out/cases/by_wave/expected/y.npy"
np.save(expected, np.load(expected) * np.float32(1.001))
run("by_wave", status=1, says="WRONG: y has an error of 1.0e-03")

stand_in_for_peer("a @ b")
run("^matmul$", says=["the peer    1.000 ms: ratio", "0 failed, 0 unchecked"])
stand_in_for_peer("b @ a")
run("^matmul$", status=1, says="WRONG: it differs from the peer")
