# RUN: %python %s
"""Multiply-adds and bytes, against counts worked out from the definitions."""

import json
import subprocess


def stats(source, *options):
    command = ["einkorn", "stats", "-", *options]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=False)


def macs(parameters, body):
    done = stats(f"export graph g({parameters}) -> (y) {{ {body} }}", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)[0]["macs"]


assert macs("a: f16[7, 2, 3], b: f16[3, 5]", "y = matmul(a, b);") == 7 * 2 * 3 * 5
assert macs("x: f32[2, 6, 9, 9], w: f32[4, 3, 3, 3]", "y = conv(x, w, stride=2, groups=2);") == (
    2 * 4 * 4 * 4 * 3 * 3 * 3
)
assert macs("q: f32[2, 5, 8], k: f32[2, 7, 8], v: f32[2, 7, 4]", "y = attention(q, k, v);") == (
    2 * 5 * 7 * (8 + 4)
)
assert macs("a: f32[3, 4], b: f32[4]", "y[m] = 2 * sum[k](a[m, k] * b[k]) + 1;") == 12
assert macs("x: f32[3, 4]", "y[m] = sum[k](2 * x[m, k]);") == 0
assert macs("x: f32[3, 4]", "y = softmax(x * x, axis=1);") == 0

LAYER = """
dim B in 1..=32;
export graph layer(x: f16[B, 4]) -> (y) {
  weight w: f16[8, 4] = "fc.weight";
  y = linear(x, w);
}
"""
[record] = json.loads(stats(LAYER, "--json").stdout)
assert (record["file"], record["graph"], record["macs"]) == ("-", "layer", 32 * 8 * 4)
assert record["tensors"] == {"x": [32, 4], "fc.weight": [8, 4], "y": [32, 8]}
assert record["bytes"] == 2 * (32 * 4 + 8 * 4 + 32 * 8)
assert json.loads(stats(LAYER, "--json", "-DB=2").stdout)[0]["macs"] == 2 * 8 * 4
assert "with B = 32" in stats(LAYER).stdout

# Each tensor is within the limits, but their product is not.
done = stats("const N = 1 << 22; export graph g(a: f32[N, N]) -> (y) { y = matmul(a, a); }")
assert done.returncode == 1 and "2^63" in done.stderr, done
