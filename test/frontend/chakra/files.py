# RUN: %python %s %t
"""Framing and gzip: what is read and written again, and what is refused."""

import gzip
import sys
import zlib
from pathlib import Path

from chakra_files import METADATA, frame, node, read, schema, varint, write
from commands import call, enter
from reports import record, refused

enter(sys.argv[1])


def save(data, name="t.et"):
    Path(name).write_bytes(data)
    return name


def check(data, *says, options=""):
    refused(f"deps {save(data)} {options}", *says)


def repeated(head, block, times):
    """A gzip file that is small, however much it holds."""
    return gzip.compress(head) + gzip.compress(block) * times


rich = node(7, 5, data=[2**64 - 1] * 2, ctrl=[7, 99], start_time_micros=3, name="ü" * 70_000)
rich.inputs.shapes = "[[2, 3]]"
rich.attr.add(name="zero", int32_val=0, doc_string="kept")
rich.attr.add(name="list").double_list.values.extend([1.5, -0.0])
unpacked_edges = b"\x08\x09\x28\x07\x28\x07\xf8\x07\x01"  # and a field that no schema has
whole = Path(write("t.et", [rich, node(2**64 - 1, 10), unpacked_edges])).read_bytes()

halves = gzip.compress(whole[:100]) + gzip.compress(whole[100:])
for name, data in (("t.3.ET", whole), ("t.3.et.gz", halves), ("plain", whole), ("packed", halves)):
    found = record("deps", save(data, name))
    assert [found[key] for key in ("nodes", "data_edges", "ctrl_edges")] == [3, 4, 2]
    assert found["critical_path_us"] == 15 and found["critical_path"][0]["id"] == str(2**64 - 1)
    (path,) = record("export", "chakra", name, "-o", "new/copy")["paths"]
    assert path == f"new/copy.{3 if '3' in name else 0}.et" and Path(path).read_bytes() == whole
call("einkorn", "export", "chakra", "plain", "-o", "small", "--gzip")
assert gzip.decompress(Path("small.0.et.gz").read_bytes()) == whole
call("einkorn", "export", "chakra", "t.3.et.gz", "-o", "t", "--gzip")  # over itself
assert read("t.3.et.gz") == read("plain")

# An empty message is a node of id 0, and is never written: Chakra's reader would stop at it.
call("einkorn", "export", "chakra", save(b"\0\0" + frame(node(1, data=[0]))), "-o", "empty")
assert [each.id for each in read("empty.0.et")[1]] == [0, 1]
assert record("deps", save(METADATA))["nodes"] == 0

counted = node(1, 4, size=100)
counted.attr.add(name="num_ops", int64_val=60)
sent = node(2, type=schema.COMM_SEND_NODE)
sent.attr.add(name="comm_size", uint32_val=8)
found = record("stats", write("t.et", [counted, sent]))
assert [found[key] for key in ("operations", "bytes", "communicated_bytes")] == [60, 100, 8]
for kind in ("int", "uint", "sint", "fixed", "sfixed"):
    narrow = node(1)
    narrow.attr.add(name="num_ops", **{f"{kind}32_val": 6})
    narrow.attr.add(name="tensor_size", **{f"{kind}64_val": 2**40})
    found = record("stats", write("typed.et", [narrow]))
    assert (found["operations"], found["bytes"]) == (6, 2**40)

# A name steers no terminal, and leaves a drawing in UTF-8.
write("named.et", [node(1, 5, name="\x1b[2J"), b"\x08\x02\x12\x03\xff\xc3\xa9"])
call("einkorn", "deps", "named.et", "--dot", "named.dot", says="1 ?[2J")
assert "xffé" in Path("named.dot").read_text(encoding="utf-8")

call("einkorn", "check", "t.et", says="2 nodes, 0 data edges")
refused("run t.et", "this is a Chakra trace")
call("sh", "-c", "einkorn deps - < t.et", status=1, says="not from a pipe")
refused("export timeloop t.et -o out", "holds no contractions")

check(b"", "t.et: error: at byte 0: the file is empty")
for first in (node(1), node(0), schema.Node(type=schema.COMP_NODE)):
    check(frame(first) + frame(node(2)), "at byte 0: the first message is no metadata")
check(whole[:-3], f"at byte {len(whole) - 10}: the file is cut off")
check(METADATA + b"\x80", "at byte 8: a message's length is cut off")
check(METADATA + varint(2**62), "at byte 8: a message claims 4611686018427387904 bytes", "64 MiB")
check(METADATA + varint(60 << 20), "the file is cut off")
check(METADATA + frame(b"\x12\xff\xff\xff\xff\x07"), "at byte 8: this message does not decode")
check(gzip.compress(METADATA + frame(b"\x0d")), "at byte 8 of the unpacked file")
check(gzip.compress(whole)[:-9], "the gzip data is cut off")
check(gzip.compress(whole)[:-8] + zlib.crc32(b"x").to_bytes(4) * 2, "the gzip data is damaged")

MIB = 1 << 20
check(repeated(METADATA, bytes(MIB), 4096), "the id 0 is repeated")
named = b"".join(frame(node(id, name="x" * MIB)) for id in (1, 2))
check(repeated(METADATA, named, 4096), "limit of unpacking to 128 times")
check(repeated(METADATA + varint(40 * MIB), b"\x52\x00" * (MIB // 2), 40), "once it is decoded")
many = METADATA + b"".join(frame(node(id)) for id in range(50))
check(many, "at byte", "limit on nodes, 40", options="--max-nodes 10")
check(METADATA + frame(node(1, data=[1] * 200)), "limit on edges, 160", options="--max-nodes 10")
check(METADATA + frame(node(1, 2**63)) + frame(node(2, 2**63)), "2^53")
check(METADATA + frame(node(1, size=2**62)) + frame(node(2, size=2**62)), "at node 2", "2^63")
