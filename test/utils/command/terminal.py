# RUN: %python %s
"""Diagnostics have colour on a terminal alone, and a source cannot send its own escapes."""

import os
import pty
import subprocess

SOURCE = b"export graph g(x: f32[2]) -> (y) {\ty = z; } # \x1b[2J"


def on_terminal(**variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    command = ["einkorn", "check", "-"]
    subprocess.run(command, input=SOURCE, stderr=theirs, env=environment, check=False)
    return os.read(ours, 4096)


coloured = on_terminal()
assert b"\x1b[1;31merror: " in coloured and b"\x1b[2J" not in coloured, coloured
plain = on_terminal(NO_COLOR="1")
assert b"\x1b" not in plain and b"\n" + b" " * 34 + b"\t    ^" in plain, plain
