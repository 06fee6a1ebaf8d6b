"""Runs `einkorn` for its JSON, and on input that it must refuse."""

import json
import os
import resource
import subprocess

MEMORY_CAP = 2 << 30
CPU_SECONDS = 30  # no measure of speed: it ends what would never end


def report(*arguments, status=0):
    """The records, and the diagnostics."""
    command = ["einkorn", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, errors="replace", check=False)
    assert done.returncode == status, f"{command} gave {done.returncode}:\n{done.stderr}"
    return json.loads(done.stdout), done.stderr


def record(*arguments):
    (only,), _ = report(*arguments)
    return only


def _cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if "fsanitize" not in os.environ.get("CC", ""):  # the sanitizers reserve terabytes
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def refused(arguments, *says):
    """Checks for status 1 and each text, under caps on time and memory."""
    command = ["einkorn", *arguments.split()]
    done = subprocess.run(
        command, capture_output=True, errors="replace", check=False, preexec_fn=_cap
    )
    assert done.returncode == 1, f"{command} gave {done.returncode}:\n{done.stderr[:2000]}"
    for text in says:
        assert text in done.stderr, f"{command} did not say {text!r}:\n{done.stderr[:2000]}"
