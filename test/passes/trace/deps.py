# RUN: %python %s %t
"""`deps` on traces and workloads: faults in the edges, the critical path, memory and pictures."""

import json
import random
import shutil
import sys
from pathlib import Path

from chakra_files import node, schema, write
from commands import call, enter
from reports import record, refused, report

enter(sys.argv[1])


def check(nodes, *says):
    refused(f"deps {write('t.et', nodes)}", *says)


ring = [node(10 + i, data=[10 + (i + 1) % 40]) for i in range(40)]
pair = [node(1), node(2, data=[3]), node(3, data=[2])]
check(ring + pair, "The shortest has 2 nodes", "2 ('n2') -> 3 ('n3') -> 2\n")
check(ring, "has 40 nodes", "25 ('n25') -> ... -> 10\n")
check([node(1), node(2, data=[2])], "has 1 node,")
check(
    [node(1), node(2, data=[1, 5])], "node 2 ('n2') has a data edge from node 5, which is missing"
)
check([node(4), node(1), node(4, name="again")], "id 4 is repeated", "position 0", "'again'")

nodes = [node(1, 5, ctrl=[9]), node(2, 7, data=[1], ctrl=[2]), node(3, 4, ctrl=[2])]
(found,), said = report("deps", write("t.et", nodes))
assert "warning: node 1 ('n1') has a control edge from node 9" in said and "from itself" in said
assert (found["critical_path_us"], found["critical_path_with_ctrl_us"]) == (12, 16)
(found,), said = report("deps", write("t.et", [node(1, 5, ctrl=[2]), node(2, 7, data=[1])]))
assert "warning: the data and control edges form a cycle" in said
assert (found["critical_path_us"], found["critical_path_with_ctrl_us"]) == (12, None)

# Random graphs, with sparse ids and in any order, against a plain computation.
rng = random.Random(6)
graphs = {}
for number in range(30):
    ids = rng.sample(range(2**40), rng.randint(1, 60))
    graph = graphs[f"{number}.et"] = {}
    for at, id in enumerate(ids):
        parents = rng.choices(ids[:at], k=rng.randint(0, 3) * bool(at))
        kind = rng.choice([schema.COMP_NODE, schema.COMM_COLL_NODE])
        graph[id] = node(id, rng.randrange(10**7), parents, size=rng.randrange(100), type=kind)
    write(f"{number}.et", rng.sample(list(graph.values()), len(ids)))

for found in report("deps", *graphs, "--all")[0]:
    graph, ends, free = graphs[found["file"]], {}, {}
    for id, each in graph.items():
        ends[id] = each.duration_micros + max((ends[p] for p in each.data_deps), default=0)
    path = found["critical_path"]
    assert found["critical_path_us"] == max(ends.values()) == sum(s["duration_us"] for s in path)
    assert all(a["id"] in graph[b["id"]].data_deps for a, b in zip(path, path[1:], strict=False))

    steps, done, lives = found["steps"], {}, []
    for at, step in enumerate(steps):
        assert step["data_deps"] == list(graph[step["id"]].data_deps)
        ready = [done[parent] for parent in step["data_deps"]] + [free.get(step["lane"], 0)]
        assert step["start_us"] == max(ready)
        done[step["id"]] = free[step["lane"]] = step["start_us"] + step["duration_us"]
        needed = {step["id"]} | {parent for later in steps[at:] for parent in later["data_deps"]}
        lives.append(sum(graph[id].attr[0].uint64_val for id in needed & done.keys()))
    assert done.keys() == graph.keys() and lives == [step["live_bytes"] for step in steps]
    assert found["peak_live_bytes"] == max(lives) == sum(t["bytes"] for t in found["live_at_peak"])

# Rising ids with gaps: parents that are near, far, later in the file, and in a gap.
nodes = [node(3 * i, 1, {3 * i - 3, 0} if i else ()) for i in range(2000)]
nodes[5].ctrl_deps.extend([13, 18, 5000, 6000])
(found,), said = report("deps", write("t.et", nodes))
assert found["critical_path_us"] == 2000 and "13, which is missing" in said and "first of 3" in said
assert "15 ('n15') -> 18 ('n18') -> 15" in said

write("t.et", [node(id, id, [id - 1] * (id > 0)) for id in range(100)])
call("einkorn", "deps", "t.et", says=["4950 us of", "92 us  92 n92", "and 92 more"])

Path("g.ein").write_text("""
dim B in 1..=8;
export graph g(x: f32[B, 16]) -> (y, z) {
  weight u: f32[16, 256]; weight v: f32[256, 32]; weight w: f32[32, 4]; weight t: f32[16, 2];
  `wide"\\\\` = matmul(x, u);
  narrow = matmul(`wide"\\\\`, v);
  y = matmul(narrow, w);
  z = matmul(x, t) @after(y);
}""")
found = record(
    "deps", "g.ein", "--target", "gfx942", "--all", "--dot", "g.dot", "--trace", "g.json"
)
assert [found[key] for key in ("nodes", "data_edges", "ctrl_edges")] == [4, 2, 1]
assert found["critical_path_us"] == found["total_us"] > 0
assert found["peak_live_bytes"] == 8 * 4 * (16 + 256 + 32)
assert [tensor["name"] for tensor in found["live_at_peak"]] == ['wide"\\', "narrow", "x"]
assert found["steps"][-1]["live_bytes"] == 8 * 4 * (16 + 4 + 2)

drawing = Path("g.dot").read_text()
assert "n0 -> n1;" in drawing and "n2 -> n3 [style=dashed];" in drawing
if shutil.which("dot"):
    call("dot", "-Tsvg", "g.dot", says="wide&quot;\\<")
events = json.loads(Path("g.json").read_text())["traceEvents"]
assert [e["name"] for e in events if e["ph"] == "X"] == [step["name"] for step in found["steps"]]
assert max(e["args"]["value"] for e in events if e["ph"] == "C") == found["peak_live_bytes"]
call("einkorn", "deps", "g.ein", "t.et", "--dot", "g.dot", status=2, says="take one file")
