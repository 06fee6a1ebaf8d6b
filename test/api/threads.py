# RUN: %python %s %t %libdir/../compile_commands.json
# UNSUPPORTED: sanitized
"""Eight threads under ThreadSanitizer. Both libraries are compiled again for it; LLVM is not."""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from c_api import build_with_plugin

folder = Path(sys.argv[1])
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir(parents=True)


def compile_again(number, entry):
    command = shlex.split(entry["command"])
    command[command.index("-o") + 1] = made = str(folder / f"{number}.o")
    command += ["-O0", "-g1", "-w", "-pipe", "-fsanitize=thread"]
    subprocess.run(command, cwd=entry["directory"], check=True)
    return made


entries = [
    entry
    for entry in json.loads(Path(sys.argv[2]).read_text())
    if entry["file"].endswith(".c")
    and any(f"/einkorn{part}-objects.dir/" in entry["command"] for part in ("", "-backend"))
]
assert len(entries) > 200
with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
    objects = list(pool.map(compile_again, range(len(entries)), entries))
build_with_plugin("threads.c", folder / "threads", "-fsanitize=thread", *objects)

# This sanitizer cannot start where addresses are more random than it expects.
fixed = ["setarch", platform.machine(), "--addr-no-randomize"]
command = [*fixed] if subprocess.run([*fixed, "true"], check=False).returncode == 0 else []
command.append(folder / "threads")

subprocess.run(command, check=True)
raced = subprocess.run([*command, "share"], stderr=subprocess.PIPE, text=True, check=False)
assert "data race" in raced.stderr and "ek_context_set_handler" in raced.stderr, raced.stderr
