"""Graphs, and their signatures."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from ._arrays import DTYPES
from ._context import Context, decode, encode
from ._library import SignatureInfo, c, each, listed
from ._options import Options, StrPath, make_options
from ._types import Size, Type
from ._workload import Workload, graph_name, load_module, only_graph


@dataclass(frozen=True)
class Value:
    """An input, a weight or a result. A weight's name is its key."""

    name: str
    type: Type
    inout: bool

    @functools.cached_property
    def rank(self) -> int:
        return len(self.type.shape)

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[repr(self.type.element)]

    @property
    def shape(self) -> tuple[Size | int, ...]:
        return self.type.shape


@dataclass(frozen=True)
class Dim:
    """A run-time size. Both bounds are included."""

    name: str
    low: int
    high: int


@dataclass(frozen=True, repr=False)
class Signature:
    text: str
    inputs: tuple[Value, ...]
    weights: tuple[Value, ...]
    results: tuple[Value, ...]
    dims: tuple[Dim, ...]
    requirements: tuple[str, ...]
    """Conditions on the dims, which each call checks."""
    fixed_inputs: tuple[str, ...]
    """Of an ONNX model: those that loading took as constants."""

    @property
    def type(self) -> Type:
        return Type.signature((x.type for x in self.inputs), (y.type for y in self.results))

    def __repr__(self) -> str:
        return self.text


def read_signature(context: Context, graph: int) -> Signature:
    def values(infos: Any) -> tuple[Value, ...]:
        return tuple(
            Value(
                decode(info[0].name),
                Type(context.written(c.ek_type_write, context.handle, info[0].type_handle)),
                info[0].inout,
            )
            for info in each(infos)
        )

    info = context.get(SignatureInfo, c.ek_graph_get_signature, graph).contents
    return Signature(
        decode(info.text),
        values(info.inputs),
        values(info.weights),
        values(info.results),
        tuple(Dim(decode(dim[0].name), dim[0].low, dim[0].high) for dim in each(info.dims)),
        tuple(map(decode, each(info.requirements))),
        tuple(map(decode, each(info.fixed_inputs))),
    )


def _open(context: Context, workload: Workload, **options: Any) -> tuple[int, int]:
    made = make_options(context, options)
    return only_graph(load_module(context, workload, made)), made


class Graph:
    """One entry point at any stage, held as bytecode. It never changes, so threads may share it."""

    def __init__(self, bytecode: bytes, plugins: Iterable[str] = ()) -> None:
        self._bytecode = bytes(bytecode)
        self.plugins = tuple(plugins)
        """The paths of those that it was loaded with, which may define its ops."""
        with Context() as context:
            self.name = graph_name(_open(context, self)[0])

    @staticmethod
    def _of(context: Context, handle: int) -> "Graph":
        graph = object.__new__(Graph)
        graph._bytecode = context.written(c.ek_graph_write, handle, b"bytecode")
        graph.name, graph.plugins = graph_name(handle), context.plugins
        return graph

    @functools.cached_property
    def signature(self) -> Signature:
        with Context() as context:
            return read_signature(context, _open(context, self)[0])

    def run_passes(self, pipeline: str, target: str = "cpu", **options: Unpack[Options]) -> "Graph":
        """The graph after a pipeline such as "shapes,lower" or "default"."""
        with Context() as context:
            graph, made = _open(context, self, target=target, **options)
            context.check(c.ek_graph_run_passes(graph, encode(pipeline), made))
            return Graph._of(context, graph)

    def dump(self, format: str = "ein") -> str:
        """As "ein", "linear", "dot" or "yaml"."""
        with Context() as context:
            return decode(
                context.written(c.ek_graph_write, _open(context, self)[0], encode(format))
            )

    def save(self, path: StrPath) -> None:
        """Writes a `.einb` file, whole or not at all."""
        with Context() as context:
            size = len(self._bytecode)
            context.check(c.ek_file_save(context.handle, encode(path), self._bytecode, size))

    def __bytes__(self) -> bytes:
        return self._bytecode

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self._bytecode, self.plugins)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._bytecode == other._bytecode

    def __hash__(self) -> int:
        return hash(self._bytecode)

    def __str__(self) -> str:
        return self.dump()

    def __repr__(self) -> str:
        return f"<einkorn.Graph {self.name!r}>"


def load(workload: Workload, **options: Unpack[Options]) -> Graph:
    """The workload's one graph, or the one that `graph=` names."""
    with Context() as context:
        return Graph._of(context, _open(context, workload, **options)[0])


def load_all(workload: Workload, **options: Unpack[Options]) -> dict[str, Graph]:
    """Each of the workload's graphs, by name."""
    with Context() as context:
        module = load_module(context, workload, make_options(context, options))
        return {graph_name(g): Graph._of(context, g) for g in listed(c.ek_module_get_graph, module)}
