"""Reads and writes traces with Chakra's own schema and reader."""

from pathlib import Path

from chakra.schema.protobuf import et_def_pb2 as schema
from chakra.src.third_party.utils import protolib


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def frame(message):
    data = message if isinstance(message, bytes) else message.SerializeToString()
    return varint(len(data)) + data


METADATA = frame(schema.GlobalMetadata(version="1.0.0"))


def node(id, us=0, data=(), ctrl=(), size=None, **fields):
    fields = {"name": f"n{id}", "type": schema.COMP_NODE} | fields
    made = schema.Node(id=id, duration_micros=us, data_deps=data, ctrl_deps=ctrl, **fields)
    if size is not None:
        made.attr.add(name="tensor_size", uint64_val=size)
    return made


def write(path, nodes):
    Path(path).write_bytes(METADATA + b"".join(map(frame, nodes)))
    return path


def read(path):
    """The metadata and the nodes."""
    metadata, nodes = schema.GlobalMetadata(), []
    with protolib.openFileRd(str(path)) as file:
        assert protolib.decodeMessage(file, metadata)
        while protolib.decodeMessage(file, found := schema.Node()):
            nodes.append(found)
    return metadata, nodes


def attributes(of):
    """By name, the field that holds each value, and the value."""
    return {a.name: (a.WhichOneof("value"), getattr(a, a.WhichOneof("value"))) for a in of.attr}
