# UNSUPPORTED: sanitized
# RUN: %python %s %t.ein
"""A loop that would unroll for ever is refused with its place, within 2 GiB, whatever it holds."""

import re
import resource
import subprocess
import sys
from pathlib import Path

SQUARE = "graph square(x: T[A, A]) -> (y) { y[a, b] = sum[k](x[a, k] * x[k, b]); }"
BODIES = {
    "if i >= 0 { y = y + x; }": "too many nodes: the limit is 4000000",
    'if i >= 0 { y = square(y) @scope("layers.{i}"); }': "too many bytes of unrolled code",
    f"const total = {'i + ' * 200}1;": "too many steps of evaluation",
}


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


for body, words in BODIES.items():
    loop = f"y = x; for i in 0..15000000 {{ {body} }}"
    Path(sys.argv[1]).write_text(f"{SQUARE} export graph main(x: f32[2, 2]) -> (y) {{ {loop} }}")
    command = ["einkorn", "check", sys.argv[1]]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory)
    assert done.returncode == 1 and re.search(rf":1:\d+: error: {words}", done.stderr), done.stderr
