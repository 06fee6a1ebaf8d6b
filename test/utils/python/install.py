# REQUIRES: full
# RUN: rm -rf %t.dist && %python -m pip wheel --quiet --no-deps --wheel-dir %t.dist %root
# RUN: %python %s %t %root %t.dist/*.whl
# RUN: %python %s %t %root git+file://%root
"""Installed by pip, the package and the command do the main job alone, and beside another LLVM."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from commands import call, enter

root, requirement = Path(sys.argv[2]), sys.argv[3]
PLUGIN = Path(__file__).with_name("Inputs") / "plugin.c"
folder = enter(sys.argv[1])
del os.environ["PYTHONPATH"]
llvm = Path(call("llvm-config", "--libdir").strip()) / "libLLVM.so"

call(sys.executable, "-m", "venv", "env ü")
scripts = folder / "env ü/bin"
call(scripts / "python", "-m", "pip", "install", "--quiet", requirement)
[package] = folder.glob("env ü/lib/*/site-packages/einkorn")
assert (package / "py.typed").exists()

# All that it loads is its own, or is the C and C++ runtime.
RUNTIME = ("libc.", "libm.", "libgcc_s.", "libstdc++.", "libz.")
for line in call("ldd", package / "bin/einkorn").splitlines():
    assert "=>" not in line or line.strip().startswith(RUNTIME) or str(package) in line, line
exported = call("nm", "--dynamic", "--defined-only", package / "lib/libeinkorn-backend.so.0")
assert all(line.split()[-1].startswith("ek_") for line in exported.splitlines())

shutil.copy(root / "examples/classifier.ein", ".")
einkorn = [scripts / "einkorn"]
for target in ("gfx942", "sm_90", "cpu:aarch64"):
    call(*einkorn, "build", "classifier.ein", "--target", target, "--random", "-o", "out", PATH="")
assert Path("out/classifier.gfx942.hsaco").stat().st_size
for target in ("cpu", "gfx942"):
    call(*einkorn, "verify", "classifier.ein", "--target", target, "-D", "B=3", PATH="")
call(*einkorn, "check", "absent.ein", status=1, says="absent.ein")

# A plugin may add an op, but not a solver, which would bring another LLVM's objects.
link = ["-shared", "-fPIC", f"-I{package}/include"]
call("cc", *link, "-o", "op.so", PLUGIN, root / "examples/plugin/op.c")
call("cc", *link, "-o", "solver.so", PLUGIN, "-DWITH_SOLVER")
call(*einkorn, "check", "classifier.ein", "--load-plugin", "op.so")
call(*einkorn, "check", "classifier.ein", "--load-plugin", "solver.so", status=1, says="of its own")

JOB = """
import ctypes, sys
def use_other_llvm():
    other = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
    other.LLVMInitializeX86TargetInfo()
    other.LLVMInitializeX86Target()
if sys.argv[2] == "before":
    use_other_llvm()
import einkorn, numpy as np
use_other_llvm()
for target in ("cpu", "gfx942"):
    model = einkorn.compile("classifier.ein", target, random=True, cache=False)
    assert np.allclose(model(np.ones((2, 784), np.float16)).sum(axis=1), 1)
assert einkorn.build("classifier.ein", "built", "gfx942", random=True)
"""
for order in ("before", "after"):
    subprocess.run([scripts / "python", "-c", JOB, llvm, order], check=True)
shutil.rmtree("env ü")
