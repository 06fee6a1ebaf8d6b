# REQUIRES: corpus
# RUN: %python %s 40
"""A small version of each convolution of the corpus verifies in all three directions.

The argument takes only every so many of the distinct ones.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

# For each spatial axis: the flags of its extent, its taps, and their dilation.
AXES = [
    ("--in_d", "--fil_d", "--dilation_d"),
    ("--in_h|-H", "--fil_h|-y", "--dilation_h|-l"),
    ("--in_w|-W", "--fil_w|-x", "--dilation_w|-j"),
]
IGNORED = r" (-t|-V|-i|--iter|-w|-S|-F|--forw) \S+"


def value(line, flags, default):
    return int([default, *re.findall(rf" (?:{flags}) (\d+)", line)][-1])


def override(line, flags, number):
    return re.sub(rf" ({flags}) \d+", "", line) + f" {flags.split('|')[0]} {number}"


def shrink(line):
    """Keeps the types, layouts, mode, windows and kind of grouping."""
    line = override(re.sub(IGNORED, "", line), "--batchsize|-n", 2)
    groups = value(line, "--group_count|-g", 1)
    for flags, most in [("--in_channels|-c", 5), ("--out_channels|-k", 6)]:
        each = max(value(line, flags, 32) // groups, 1)
        line = override(line, flags, min(groups, 3) * min(each, most))
    line = override(line, "--group_count|-g", min(groups, 3))
    for extent, taps, dilation in AXES:
        span = value(line, dilation, 1) * (value(line, taps, 3) - 1)
        line = override(line, extent, min(value(line, extent, 32), span + 6))
    return line + " -F 0"


files = sorted(Path(os.environ["EINKORN_CORPUS"], "miopen").glob("cmd_*.txt"))
text = "\n".join(path.read_text() for path in files)
lines = re.findall(r"^(?:[^#\n]*MIOpenDriver\S* )?(conv\w* .*?)\s*$", text, re.MULTILINE)
chosen = list(dict.fromkeys(map(shrink, lines)))[:: int(sys.argv[1])]

for target in ("cpu", "gfx942"):
    command = ["einkorn", "verify", "-", "--target", target]
    done = subprocess.run(command, input="\n".join(chosen), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for warning in re.findall(r": warning: (.*)", done.stderr):
        assert "the output is empty" in warning, warning
    verified = done.stdout.count(": ok on ")
    print(f"{target}: {len(lines)} lines give {verified} small problems that verify")
    assert verified > len(chosen) // 2
