# RUN: %python %s
"""`explain --counters` gives each kernel the simulator's counts for its own launches."""

import json
import subprocess

SOURCE = """dim N in 1..=256;
export graph g(x: f32[N, 64], a: f16[64, 64], b: f16[64, 64]) -> (column, product) {
  column[n] = x[n, 0] @solver("generic");
  product = matmul(a, b);
}
"""


def explain(target, *options):
    command = ["einkorn", "explain", "-", "--counters", "--target", target, *options]
    return subprocess.run(command, input=SOURCE, capture_output=True, text=True, check=False)


[graph] = json.loads(explain("gfx942", "--json").stdout)
counted = {kernel["name"]: kernel["counters"] for kernel in graph["kernels"]}
column, product = counted["column"], counted["product"]
assert graph["dims"] == {"N": 256}

# Each row gives 4 bytes of a 128-byte cache line.
assert (column["global_bytes_fetched"], column["global_bytes_wasted"]) == (256 * 128, 256 * 124)
assert column["matrix_instructions"] == column["lds_instructions"] == 0
assert product["matrix_instructions"] > 0 and product["lds_instructions"] > 0
assert product["lds_conflicts"] == 0

text = explain("gfx942", "-D", "N=64").stdout
assert "global loads fetch 8.0 KiB and waste 7.8 KiB" in text, text
assert "lose 0 cycles to bank conflicts" in text, text

refused = explain("cpu")
assert refused.returncode == 2 and "simulates a GPU" in refused.stderr, refused
