"""Runs programs in a test's own folder, which is made afresh."""

import os
import shutil
import subprocess
from pathlib import Path


def enter(folder):
    shutil.rmtree(folder, ignore_errors=True)
    Path(folder).mkdir(parents=True)
    os.chdir(folder)
    return Path(folder)


def call(*command, status=0, says=(), **environment):
    """Checks the exit status, and that the output has each text in `says`."""
    done = subprocess.run(
        [str(word) for word in command],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        check=False,
    )
    assert done.returncode == status, f"{command} gave {done.returncode}:\n{done.stdout}"
    for text in [says] if isinstance(says, str) else says:
        assert text in done.stdout, f"{command} did not say {text!r}:\n{done.stdout}"
    return done.stdout
