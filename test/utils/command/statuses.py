# RUN: %python %s %S/Inputs
"""Each kind of failure has its exit status and its message."""

import platform
import subprocess
import sys

FOREIGN_CPU = "cpu:x86-64-v3" if platform.machine() == "aarch64" else "cpu:aarch64"

CASES = [
    ("", 2, "Usage: einkorn COMMAND"),
    ("compile layer.ein", 2, "there is no command 'compile'"),
    ("check", 2, "'check' needs a file"),
    ("check layer.ein --bench", 2, "'check' has no option '--bench'"),
    ("check layer.ein --js", 2, "'check' has no option '--js'"),
    ("check layer.ein -x", 2, "'check' has no option '-x'"),
    ("check layer.ein --json=1", 2, "option '--json' takes no value"),
    ("check layer.ein --graph", 2, "option '--graph' needs a value"),
    ("check layer.ein -D B", 2, "takes NAME=VALUE, not 'B'"),
    ("check layer.ein --max-nodes -1", 2, "a whole number from 1"),
    ("check layer.ein --max-nodes 2", 1, "--max-nodes"),
    ("check layer.ein --graph other", 1, "no graph called 'other'"),
    ("check layer.ein --target gfx942 --threads 1 --no-cache", 0, ""),
    ("check absent.ein", 1, "cannot read 'absent.ein'"),
    ("check .", 1, "cannot read '.'"),
    (f"check {sys.executable}", 1, "binary data"),
    ("opt layer.ein pair.ein", 2, "'opt' takes one file"),
    ("opt layer.ein -p polish", 2, "there is no pass 'polish'"),
    ("opt layer.ein -p shapes --print-after polish", 2, "there is no pass 'polish'"),
    ("opt layer.ein --time-passes", 2, "--time-passes needs passes to run"),
    ("import layer.ein", 2, "give -o FILE.ein"),
    ("db list --no-cache --threads 1 --db /dev/null", 0, ""),
    ("opt layer.ein --format xml", 2, "there is no format 'xml'"),
    ("build layer.ein -o out", 2, "give --target"),
    ("build layer.ein --target gfx942", 2, "give -o DIR"),
    ("build layer.ein --target gfx942,cpu -o out", 2, "one target, or several AMD GPUs"),
    ("build layer.ein --target ref -o out", 2, "has no kernels"),
    ("build layer.ein --target cpu -o out --emit ptx", 2, "takes llvm or asm, not 'ptx'"),
    ("explain layer.ein --target gfx9", 2, "there is no target 'gfx9'"),
    ("verify layer.ein --target gfx942,gfx90a", 2, "only a build can have several"),
    ("verify layer.ein --precision f8", 2, "takes f32, f16 or bf16"),
    ("verify layer.ein --tolerance nan", 2, "a number that is not negative"),
    ("run layer.ein x.npy", 2, "not of the form NAME=FILE.npy"),
    ("run layer.ein", 1, "weight 'fc.weight' has no value"),
    ("run layer.ein --weights absent.safetensors", 1, "'absent.safetensors' does not exist"),
    ("run layer.ein --random z=z.npy", 1, "'layer' has no input called 'z'"),
    ("run pair.ein --graph twice", 1, "input 'x' has no value"),
    ("run pair.ein --random -o out", 2, "give --graph twice"),
    ("run layer.ein --random --target gfx942 --device sim --bench", 2, "gives no timings"),
    ("run layer.ein --random --target ref --bench", 3, "timing needs a real device"),
    (f"run layer.ein --random --target {FOREIGN_CPU}", 3, "there is no device for"),
]

for arguments, status, message in CASES:
    done = subprocess.run(
        ["einkorn", *arguments.split()],
        cwd=sys.argv[1],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status and message in done.stderr, (arguments, done)
    assert status == 0 or not done.stdout, (arguments, done)

with open("/dev/full", "w") as full:
    done = subprocess.run(
        ["einkorn", "opt", "layer.ein"],
        cwd=sys.argv[1],
        stdout=full,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
assert done.returncode == 1 and "cannot write to standard output" in done.stderr, done
