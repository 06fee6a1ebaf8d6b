# RUN: %python %s
"""`explain` gives the documented keys, and its pin makes the same choice again."""

import json
import subprocess

SOURCE = """weights "absent.safetensors";
export graph g(x: f16[64, 96]) -> (y) {{
  weight w: f16[96, 80];
  h = matmul(x, w) {pin};
  y = relu(h);
}}
"""


def explain(target, pin="", *options):
    command = ["einkorn", "explain", "-", "--target", target, *options]
    source = SOURCE.format(pin=pin)
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


for target in ("cpu", "gfx942"):
    [graph] = json.loads(explain(target, "", "--json"))
    [kernel] = graph["kernels"]
    assert graph["graph"] == "g" and graph["workspace_bytes"] >= 0
    assert kernel["source"] == "model" and kernel["solver"] != "generic" and kernel["name"]
    assert kernel["estimated_us"] > 0
    assert {place["line"] for place in kernel["lines"]} == {4, 5}
    assert all(loser["reason"] for loser in kernel["rejected"])
    assert "generic" in {loser["solver"] for loser in kernel["rejected"]}
    if target == "cpu":
        assert "vgprs" not in kernel
    else:
        assert kernel["vgprs"] > 0 and kernel["lds_bytes"] >= 0 and kernel["scratch_bytes"] == 0

    [pinned] = json.loads(explain(target, kernel["pin"], "--json"))[0]["kernels"]
    assert pinned["source"] == "pin"
    assert (pinned["solver"], pinned["params"]) == (kernel["solver"], kernel["params"])

    text = explain(target)
    assert "<stdin>:5: y = relu(h);" in text and kernel["pin"] in text, text

assert len(json.loads(explain("cpu", "", "--json", "-p", "minimal"))[0]["kernels"]) > 1
