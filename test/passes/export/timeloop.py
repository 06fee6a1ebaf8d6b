# RUN: %python %s %t
"""Every contraction becomes a problem that keeps its count, and says what it leaves out."""

import sys
from pathlib import Path

import numpy as np
import yaml
from commands import call, enter
from einkorn_run import difference
from reports import record, report

enter(sys.argv[1])


def export(parameters, body, prelude=""):
    """The export's record, and the extents of each problem when it is read back."""
    Path("g.ein").write_text(f"{prelude} export graph g({parameters}) -> (y) {{ {body} }}")
    done = record("export", "timeloop", "g.ein", "-o", "out")
    paths = [problem["path"] for problem in done["problems"]]
    again = report("stats", *paths)[0] if paths else []
    assert [found["macs"] for found in again] == [problem["macs"] for problem in done["problems"]]
    assert not paths or sum(found["macs"] for found in again) == record("stats", "g.ein")["macs"]
    for path in paths:
        shape = yaml.safe_load(Path(path).read_text())["problem"]["shape"]
        assert all(len(name) == 1 for name in shape["dimensions"])
    return done, [found["tensors"] for found in again]


def omits(done):
    return " | ".join(text for problem in done["problems"] for text in problem["omits"])


def check_exact(x, w, body):
    """The problem computes just what the graph does."""
    done, (tensors,) = export(f"x: f32{x}, w: f32{w}", body)
    assert not omits(done) and tensors == record("stats", "g.ein")["tensors"], body
    for name, shape in (("x", x), ("w", w)):
        np.save(f"{name}.npy", np.random.default_rng(shape).random(shape, np.float32))
    for path, folder in (("g.ein", "ours"), (done["problems"][0]["path"], "again")):
        call("einkorn", "run", path, "x=x.npy", "w=w.npy", "--target", "ref", "-o", folder)
    assert not difference(np.load("again/y.npy"), np.load("ours/y.npy")), body


check_exact([2, 3, 4], [1, 4, 5], "y = matmul(x, w);")
check_exact([4], [4], "y[] = sum[k](x[k] * w[k]);")
check_exact([1, 3, 9, 7], [4, 3, 3, 2], "y = conv(x, w, stride=[2, 1], dilation=[1, 3]);")
check_exact([2, 6, 5], [9, 2, 3], "y = conv(x, w, groups=3);")
check_exact([2, 6, 5], [6, 1, 3], "y = conv(x, w, groups=6);")
check_exact([2, 6, 5], [6, 2, 3], "y = conv_transpose(x, w, stride=2, groups=2);")

done, tensors = export(
    "x: f16[B, 3, 8, 8], w: f16[4, 3, 3, 3], b: f16[4]",
    "h = conv(x, w, b, pad=1); y = relu(h);",
    "dim B in 1..=5;",
)
assert tensors == [{"x": [5, 3, 10, 10], "w": [4, 3, 3, 3], "h": [5, 4, 8, 8]}]
assert "padding of 'x': axis 2 has 10, not 8" in omits(done) and "what conv does beside" in omits(
    done
)
assert [entry["node"] for entry in done["not_exported"]] == ["y"]
call(
    "einkorn",
    "export",
    "timeloop",
    "g.ein",
    "-o",
    "out",
    says=["leaves out the pad", "elementwise arithmetic: 1 node, y"],
)

done, tensors = export("q: f16[4, 5, 8], k: f16[2, 6, 8]", "y = attention(q, k, k, causal=true);")
assert [t["k"] for t in tensors] == [[2, 6, 8]] * 2

done, tensors = export(
    "x: f32[9, 4], i: i32[3], w: i8[4], s: f32[]",
    "y[m] = sum[k]((x[i[m], 3 - k] else 0) * (f32(w[k]) + s[]));",
)
assert all(text in omits(done) for text in ("gathering", "backwards", "done to 'w'"))
assert export("x: f32[4]", "y[] = sum[k](x[k] * x[k]);")[1] == [{"x": [4], "x_2": [4], "y": []}]

done, _ = export("x: f32[4]", "y[] = sum[k](x[k] * x[k] * x[k] * x[k] * x[k]);")
assert done["not_exported"][0]["omits"] == ["more than 5 data spaces"]
done, _ = export("x: f32[2, 0], w: f32[0, 3]", "y = matmul(x, w);")
assert done["not_exported"][0]["omits"] == ["a contraction with no terms"]

# Names stay text, in the file and in its path.
name = '`../{{x}}: \\x0a"é #`'
done, tensors = export(f"{name}: f32[2, 2]", f"`../h` = matmul({name}, {name}); y = relu(`../h`);")
assert '../{{x}}: \n"é #' in tensors[0] and Path(done["problems"][0]["path"]).parent == Path("out")
name = "x\u2028a: [\ufffe"  # a line break and a forbidden character to YAML, here in a comment too
assert export(f"`{name}`: f32[3]", f"y[] = sum[k < 2](`{name}`[k] * `{name}`[k]);")[1][0][name] == [
    2
]

call("einkorn", "export", "timeloop", "g.ein", status=2, says="needs -o")
call("einkorn", "export", "g.ein", "-o", "out", status=2, says="there are timeloop and chakra")
