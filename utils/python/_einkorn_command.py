"""Starts the `einkorn` command. It stands outside the package, so that it imports no NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and a program that it becomes would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "einkorn", "bin", "einkorn")
    os.execv(program, ["einkorn", *sys.argv[1:]])
