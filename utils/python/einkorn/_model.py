"""Compiled graphs, as callables."""

import operator
import threading
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from ._arrays import Array
from ._context import Context, decode
from ._errors import InvalidError, MisuseError
from ._graph import Graph, Signature, read_signature
from ._library import c
from ._options import Options, make_options
from ._runner import Runner
from ._types import Size
from ._workload import Workload, load_module, only_graph

_UNSET = -1


def _dim_value(value: Any, name: str) -> int:
    if not 0 <= (number := operator.index(value)) < 2**63:
        raise InvalidError(f"{name} = {number} is no size")
    return number


def _widened(signature: Signature, inputs: Sequence[Any], names: set[str]) -> dict[str, range]:
    """New ranges for those of the named dims that the inputs take outside theirs."""
    dims = {Size.dim(d.name, d.low, d.high): d for d in signature.dims if d.name in names}
    ranges = {}
    for port, value in zip(signature.inputs, inputs, strict=True):
        for size, extent in zip(port.shape, np.shape(value), strict=False):
            dim = dims.get(size) if isinstance(size, Size) else None
            if dim and not dim.low <= extent <= dim.high:
                high = dim.high if extent <= dim.high else 2 << (extent - 1).bit_length()
                ranges[dim.name] = range(min(dim.low, extent), high + 1)
    return ranges


class Model:
    """A graph that is compiled and loaded; see `compile`.

    Threads may share one, and their calls take turns. Calls of different models run side by side.
    """

    def __init__(self, workload: Workload, target: str = "cpu", **options: Unpack[Options]) -> None:
        self._lock = threading.Lock()
        self._workload = workload
        self._options: dict[str, Any] = {**options, "target": target}
        self._assumed: set[str] = set()  # the sizes that an imported model left with no bound
        self._ranges: dict[str, range] = {}  # what those have been widened to
        self._runner: Runner | None = self._start({})
        self.signature: Signature = self._runner.signature
        self.target: str = decode(self._runner.info.target)
        self.device: str = decode(self._runner.info.device)
        """Where it runs: "cpu", "gpu", "sim" or "ref"."""
        self.compile_ms: float = self._runner.info.compile_ms

        self._names = [port.name for port in self.signature.inputs]
        self._unset = [_UNSET] * len(self.signature.dims)

    def _start(self, ranges: Mapping[str, range]) -> Runner:
        context = Context()
        options = {**self._options, "define": {**(self._options.get("define") or {}), **ranges}}
        made = make_options(context, options)
        try:
            graph = only_graph(load_module(context, self._workload, made))
        except InvalidError:
            context.check(c.ek_options_set(made, b"assume-bounds", b"true"))
            graph = only_graph(load_module(context, self._workload, made, warn=False))
            dims = read_signature(context, graph).dims
            self._assumed |= {dim.name for dim in dims} - options["define"].keys()
        return Runner(context, graph, made)

    def _call(
        self, inputs: Sequence[Any], dims: Sequence[int], out: Mapping[str, Any] | None = None
    ) -> list[Array]:
        with self._lock:
            if self._runner is None:
                raise MisuseError("this model is closed")
            try:
                return self._runner.call(inputs, dims, out)
            except InvalidError:
                ranges = _widened(self.signature, inputs, self._assumed)
                if not ranges:
                    raise
            self._runner = self._start(self._ranges | ranges)
            self._ranges |= ranges
            self.signature = self._runner.signature
            return self._runner.call(inputs, dims, out)

    def _bind(self, named: Mapping[str, Any]) -> tuple[list[Any], list[int]]:
        rest = dict(named)
        if missing := [name for name in self._names if name not in rest]:
            raise TypeError(f"no value is given for {missing[0]!r}, of {self.signature}")
        inputs = [rest.pop(name) for name in self._names]
        dims = [
            _dim_value(rest.pop(dim.name), dim.name) if dim.name in rest else _UNSET
            for dim in self.signature.dims
        ]
        if rest:
            raise TypeError(f"{next(iter(rest))!r} is no input or dim of {self.signature}")
        return inputs, dims

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        """Takes the inputs by position or name, and by name any dim that their shapes do not give.

        Returns the one result, or a tuple of them. An `inout` input is updated in place.
        """
        if named or len(inputs) != len(self._names):
            if len(inputs) > len(self._names):
                raise TypeError(f"{len(inputs)} inputs are too many for {self.signature}")
            placed = dict(zip(self._names, inputs, strict=False))
            if twice := placed.keys() & named.keys():
                raise TypeError(f"{min(twice)!r} is given twice")
            results = self._call(*self._bind(placed | named))
        else:
            results = self._call(inputs, self._unset)
        return results[0] if len(results) == 1 else tuple(results)

    def run(
        self, inputs: Mapping[str, Any], out: Mapping[str, Any] | None = None
    ) -> dict[str, Array]:
        """As a call, all by name. Results that `out` names are written into its arrays."""
        results = self._call(*self._bind(inputs), out)
        return {y.name: array for y, array in zip(self.signature.results, results, strict=True)}

    def close(self) -> None:
        """Frees its memory and threads now. Results stay valid."""
        with self._lock:
            if self._runner:
                self._runner.context.close()
            self._runner = None

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[Graph, dict[str, Any]]:
        """Its graph and options. Loading compiles it again, for that machine."""
        with self._lock:
            if self._runner is None:
                raise MisuseError("this model is closed")
            graph = Graph._of(self._runner.context, self._runner.graph)
        return graph, {
            name: value for name, value in self._options.items() if name not in ("define", "input")
        }

    def __setstate__(self, state: tuple[Graph, dict[str, Any]]) -> None:
        Model.__init__(self, state[0], **state[1])

    def __repr__(self) -> str:
        return f"<einkorn.Model {self.signature} on {self.target}>"


def compile(workload: Workload, target: str = "cpu", **options: Unpack[Options]) -> Model:
    """Compiles a workload's one graph, or the one that `graph=` names, and loads its weights."""
    return Model(workload, target, **options)
