# REQUIRES: full
# UNSUPPORTED: sanitized
# RUN: %python %s %t
"""Functions that each call the next twice are refused within 2 GiB, whatever the last one holds."""

import sys

from commands import enter
from onnx_text import save
from reports import refused

enter(sys.argv[1])
FUNCTION = '<domain: "local", opset_import: ["": 21, "local": 1]>'
doubling = "".join(
    f"{FUNCTION} F{i}(x) => (y) {{ a = local.F{i + 1}(x) y = local.F{i + 1}(a) }}"
    for i in range(60)
)
unused = ", ".join(f"i{k}" for k in range(20_000))
for last in ("(x) => (y) { y = Relu(x) }", "(x) => (x) {}", f"(x, {unused}) => (x) {{}}"):
    save(f"(float[2] x) => (float[] y) {{ y = local.F0(x) }} {doubling} {FUNCTION} F60{last}")
    refused("check model.onnx", "the node that gives", "--max-nodes raises it")
