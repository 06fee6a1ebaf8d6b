# RUN: %python %s %t %root/examples
"""Chakra's own reader reads our traces, and finds what ASTRA-sim needs."""

import sys
from pathlib import Path

from chakra_files import attributes, read, schema
from commands import call, enter
from reports import record, report

enter(sys.argv[1])


def read_checked(path):
    metadata, nodes = read(path)
    assert metadata.version == "1.0.0" and nodes
    seen = set()
    for each in nodes:
        assert each.id not in seen and not each.ctrl_deps and each.duration_micros > 0
        assert len(set(each.data_deps)) == len(each.data_deps) and set(each.data_deps) <= seen
        seen.add(each.id)
        found = attributes(each)
        assert found["is_cpu_op"] == ("bool_val", False)
        if each.type == schema.COMP_NODE:
            assert found["num_ops"][0] == "int64_val" and found["num_ops"][1] > 0
            assert found["tensor_size"][0] == "uint64_val" and found["tensor_size"][1] > 0
        else:
            assert each.type == schema.COMM_COLL_NODE
            assert found["comm_type"][0] == found["comm_size"][0] == "int64_val"
    return nodes


def export(source, *options):
    Path("g.ein").write_text(source)
    return record("export", "chakra", "g.ein", "-o", "out/g", *options)["paths"]


REDUCED = "export graph g(a: f16[2, 3], b: f16[3, 4]) -> (z) { z = all_reduce(matmul(a, b)); }"
for options, ranks in (
    ([], 1),
    (["-D", "RANKS=2"], 2),
    (["-D", "RANKS=4", "--target", "gfx942"], 4),
):
    paths = export(REDUCED, *options)
    assert paths == [f"out/g.{rank}.et" for rank in range(ranks)]
    for path in paths:
        product, reduction = read_checked(path)
        assert attributes(product)["num_ops"][1] == 2 * 2 * 3 * 4
        assert attributes(product)["tensor_size"][1] == 2 * (6 + 12 + 8)
        assert attributes(reduction)["comm_type"][1] == schema.ALL_REDUCE
        assert attributes(reduction)["comm_size"][1] == 16 and reduction.data_deps == [product.id]

for collective, kind in (
    ("all_gather(x, axis=0)", schema.ALL_GATHER),
    ("reduce_scatter(x, axis=0)", schema.REDUCE_SCATTER),
    ("all_to_all(x, split=0, concat=0)", schema.ALL_TO_ALL),
):
    source = f"dim B in 1..=3; export graph g(x: f32[8, B]) -> (y) {{ y = {collective}; }}"
    nodes = read_checked(export(source, "-D", "RANKS=4")[3])
    (found,) = (attributes(each) for each in nodes if each.type == schema.COMM_COLL_NODE)
    assert (found["comm_type"][1], found["comm_size"][1]) == (kind, 96)

# Ordering goes into the data edges, once.
ORDERED = """export graph g(x: f32[64, 64], w: f32[64, 64]) -> (a, b, c) {
  a = matmul(x, w); b = matmul(w, x) @after(a); c = matmul(b, b) @after(b); }"""
assert [each.data_deps for each in read_checked(*export(ORDERED))] == [[], [0], [1]]

# A graph with no kernels still gives ASTRA-sim a node, and a folder alone gives no hidden files.
assert len(read_checked(*export("export graph g(inout x: f32[4]) -> () {}"))) == 1
call("einkorn", "export", "chakra", "g.ein", "-o", "out/", status=2, says="as in 'out/model'")

# A dim is costed at its bound.
GROWING = (
    "dim B in 1..=4096; export graph g(x: f32[B, 512], w: f32[512, 512]) -> (y) {y = matmul(x, w);}"
)
(bounded,), (fixed,) = (read_checked(*export(GROWING, *more)) for more in ([], ["-D", "B=4096"]))
assert attributes(bounded) == attributes(fixed)
assert 0.5 < bounded.duration_micros / fixed.duration_micros < 2

model = Path(sys.argv[2]) / "language/llama.ein"
for found in report(
    "export", "chakra", model, "-D", "RANKS=1024", "--target", "gfx942", "-o", "llama/t"
)[0]:
    assert len(found["paths"]) == 1024 and all(Path(path).is_file() for path in found["paths"])
    nodes = read_checked(found["paths"][-1])
    assert len(nodes) == found["nodes"] and any(n.type == schema.COMM_COLL_NODE for n in nodes)
    assert record("deps", found["paths"][0])["nodes"] == len(nodes)
