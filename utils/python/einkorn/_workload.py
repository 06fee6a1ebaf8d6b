"""Loads whatever stands for a workload."""

import os
from typing import Protocol

from ._context import Context, decode, encode
from ._errors import InvalidError, MisuseError
from ._library import c, listed


class Message(Protocol):
    """Such as an `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...


class HasBytes(Protocol):
    """Such as a `Graph`."""

    def __bytes__(self) -> bytes: ...


Workload = str | os.PathLike[str] | bytes | Message | HasBytes
"""A path, `.ein` source, the content of a file, an ONNX model or a `Graph`."""


def is_path(workload: Workload) -> bool:
    """Source has a brace, so text without one, or that names a file, is a path."""
    if isinstance(workload, str):
        return ("{" not in workload and "\n" not in workload) or os.path.isfile(workload)
    return isinstance(workload, os.PathLike)


def _content(workload: object) -> tuple[bytes, bytes]:
    if isinstance(workload, str):
        return b"<source>", workload.encode(errors="surrogateescape")
    if hasattr(workload, "SerializeToString"):
        return b"model.onnx", workload.SerializeToString()
    if isinstance(workload, bytes | bytearray | memoryview) or hasattr(workload, "__bytes__"):
        return b"<bytes>", bytes(workload)
    raise TypeError(f"a workload is a path, source or a model, not {type(workload).__name__}")


def load_module(context: Context, workload: Workload, options: int, warn: bool = True) -> int:
    arguments: tuple[object, ...]
    for plugin in getattr(workload, "plugins", ()):
        context.load_plugin(plugin)
    if isinstance(workload, str | os.PathLike) and is_path(workload):
        function, arguments = c.ek_module_load, (encode(workload),)
    else:
        name, content = _content(workload)
        function, arguments = c.ek_module_parse, (name, content, len(content))
    return context.create(
        function, c.ek_module_destroy, context.handle, *arguments, options, warn=warn
    )


def graph_name(graph: int) -> str:
    return decode(c.ek_graph_get_name(graph))


def only_graph(module: int) -> int:
    graphs: list[int] = list(listed(c.ek_module_get_graph, module))
    if not graphs:
        raise InvalidError("no graph is exported")
    if len(graphs) > 1:
        names = ", ".join(repr(graph_name(graph)) for graph in graphs)
        raise MisuseError(f"there are several graphs; choose with graph=, from {names}")
    return graphs[0]
