# RUN: %python %s 0 16
# UNSUPPORTED: sanitized
"""Random attentions and quantised products, under random pins, agree with the reference.

The arguments are the first seed and the one after the last.
"""

import random
import subprocess
import sys


def attention(draw):
    heads, sharing = draw.choice([1, 2, 3]), draw.choice([1, 1, 3])
    queries, keys = draw.choice([1, 2, 17, 48, 70, "S"]), draw.choice([2, 16, 33, 99, "T"])
    depth, values = draw.choice([2, 7, 16, 40]), draw.choice([1, 2, 9, 32, 135])
    kind = draw.choice(["f32", "f32", "f16"])
    shapes = {
        "q": [heads * sharing, queries, depth],
        "k": [heads, keys, depth],
        "v": [heads, keys, values],
    }
    parameters, operands = [], []
    for name, shape in shapes.items():
        order = draw.choice([[0, 1, 2], [1, 0, 2], [0, 2, 1]])
        parameters.append(f"{name}: {kind}[{', '.join(str(shape[axis]) for axis in order)}]")
        operands.append(f"transpose({name}, perm={order})")
    if mask := draw.choice([None, keys, f"{queries}, {keys}", f"{heads * sharing}, 1, {keys}"]):
        parameters.append(f"mask: {draw.choice(['bool', kind])}[{mask}]")
        operands.append("mask")
    block = f"keys={draw.choice([1, 5, 16, 64, 96])}"
    pin = draw.choice(
        [f'"cpu-decode", {block}', f'"cpu-attention", {block}, vectors={draw.randint(1, 4)}']
    )
    causal = draw.choice(["true", "false"])
    body = f"y = attention({', '.join(operands)}, causal={causal}) @solver({pin});"
    return ", ".join(parameters), body


def quantised(draw):
    rows, columns = draw.choice([1, 3, 5, 13, 30, "S"]), draw.choice([2, 17, 32, 75])
    group, groups = draw.choice([2, 6, 8, 24, 32, 520]), draw.choice([1, 2, 5])
    depth, codes = group * groups, draw.choice([1, 1, 2, 4])
    stored, bits = draw.choice(["u8", "i8"]), 8 // codes
    shape = f"{columns}, {-(-depth // codes)}"
    code = "c[n, k]"
    if codes > 1:
        code = f"(c[n, k // {codes}] >> {stored}(k % {codes} * {bits}) & {2**bits - 1})"
    zero = draw.choice(["", " - 3", " + 0.5", f" - f32(z[n, k // {group}])"])
    scale = draw.choice(["", " * s[n, 0]", f" * s[n, k // {group}]"])
    kind = draw.choice(["f32", "u8", "i8"])
    x = f"(f32(x[m, k]){draw.choice(['', ' - 7'])}){draw.choice(['', f' * t[m, k // {group}]'])}"
    tile = (
        f"rows={draw.randint(1, 12)}, vectors={draw.randint(1, 4)}, block_m={draw.randint(1, 20)}"
    )
    body = f"""weight c: {stored}[{shape}];
      weight z: u8[{columns}, {groups}];
      weight s: f32[{columns}, {groups}];
      w[n, k < {depth}] = (f32({code}){zero}){scale};
      y[m, n] = sum[k]({x} * w[n, k]) @solver("cpu-quantised", {tile});"""
    return f"x: {kind}[{rows}, {depth}], t: f32[{rows}, {groups}]", body


# A pin is refused where sizes of 1 or folded weights leave another kind of kernel.
seeds, verified = range(int(sys.argv[1]), int(sys.argv[2])), 0
for seed in seeds:
    draw = random.Random(seed)
    parameters, body = (attention if seed % 2 else quantised)(draw)
    source = f"dim S in 0..=50, T in 0..=70;\nexport graph g({parameters}) -> (y) {{ {body} }}"
    command = ["einkorn", "verify", "-", "--target", draw.choice(["cpu", "cpu:x86-64-v3"])]
    done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
    refused = done.returncode == 1 and "cannot compute" in done.stderr
    assert done.returncode == 0 or refused, f"seed {seed}, {command}:\n{source}\n{done.stderr}"
    verified += not refused
print(f"{verified} of {len(seeds)} verified")
assert verified >= len(seeds) * 3 / 4
