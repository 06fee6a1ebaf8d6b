"""Calls a runner on arrays where they lie."""

import itertools
import math
from collections.abc import Mapping, Sequence
from ctypes import c_int64, c_void_p
from typing import Any

import numpy as np

from ._arrays import Array, address_of, as_array, empty_on_cache_line, view_of
from ._context import Context
from ._errors import InvalidError, MisuseError
from ._graph import Value, read_signature
from ._library import Extents, c

_DENSE_AND_ALIGNED = 0x101  # NumPy's flags
_WORTH_ALIGNING = 1 << 16  # bytes


def _in_place(value: Any, port: Value) -> Array:
    array = view_of(value, port.name)
    if array is None or not array.flags.carray:
        raise MisuseError(
            f"'{port.name}' is written in place, so it must be a dense, writable array"
        )
    return array


class Runner:
    """An `ek_runner`, with what a call needs worked out beforehand. Not thread-safe."""

    def __init__(self, context: Context, graph: int, options: int) -> None:
        self.context, self.graph = context, graph
        self.signature = signature = read_signature(context, graph)
        self._handle = context.create(c.ek_runner_create, c.ek_runner_destroy, graph, options)
        self.info = c.ek_runner_get_info(self._handle).contents

        self._inputs = [(x, x.dtype, x.inout) for x in signature.inputs]
        self._fresh = [y for y in signature.results if not y.inout]
        position = {x.name: at for at, x in enumerate(signature.inputs)}
        position |= {y.name: at for at, y in enumerate(self._fresh, len(signature.inputs))}
        self._results = [position[y.name] for y in signature.results]
        self._addresses = (c_void_p * (len(self._inputs) + len(self._fresh)))()

        self._sizes: object = None
        self._makers: list[tuple[Any, tuple[int, ...], np.dtype[Any]]] = []

    def _adapt(self, value: Any, port: Value, dtype: np.dtype[Any]) -> Array:
        array = _in_place(value, port) if port.inout else as_array(value, port.name, dtype)
        if array.dtype != dtype:
            raise InvalidError(
                f"input '{port.name}' holds {array.dtype}, but the graph takes {port.type};"
                f" convert it to {dtype}"
            )
        return array

    def _prepare(self, shapes: list[tuple[int, ...]], dims: Sequence[int]) -> None:
        for port, shape in zip(self.signature.inputs, shapes, strict=True):
            if len(shape) != port.rank:
                raise InvalidError(
                    f"input '{port.name}' has the shape {shape}, but the graph takes {port.type}"
                )
        sizes = [*itertools.chain.from_iterable(shapes), *dims]
        packed = (c_int64 * len(sizes))(*sizes)
        extents = self.context.get(Extents, c.ek_runner_prepare, self._handle, packed, len(sizes))
        self._makers, start = [], 0
        for port in self.signature.results:
            shape, start = tuple(extents[start : start + port.rank]), start + port.rank
            if not port.inout:
                large = math.prod(shape) * port.dtype.itemsize >= _WORTH_ALIGNING
                self._makers.append((empty_on_cache_line if large else np.empty, shape, port.dtype))

    def _outputs(self, given: Mapping[str, Any]) -> list[Array]:
        if unknown := given.keys() - {port.name for port in self._fresh}:
            raise MisuseError(f"out= names {min(unknown)!r}, which is no result or is inout")
        arrays = []
        for port, (make, shape, dtype) in zip(self._fresh, self._makers, strict=True):
            array = _in_place(given[port.name], port) if port.name in given else make(shape, dtype)
            if (array.shape, array.dtype) != (shape, dtype):
                raise InvalidError(
                    f"result '{port.name}' is {dtype} of the shape {shape},"
                    f" but out= gives {array.dtype} of the shape {array.shape}"
                )
            arrays.append(array)
        return arrays

    def call(
        self, inputs: Sequence[Any], dims: Sequence[int], out: Mapping[str, Any] | None
    ) -> list[Array]:
        # Plain loops, since for a small graph this takes longer than the kernels.
        arrays, shapes = [], []
        for value, (port, dtype, inout) in zip(inputs, self._inputs):  # noqa: B905
            if (
                inout
                or type(value) is not np.ndarray
                or value.dtype is not dtype
                or value.flags.num & _DENSE_AND_ALIGNED != _DENSE_AND_ALIGNED
            ):
                value = self._adapt(value, port, dtype)
            arrays.append(value)
            shapes.append(value.shape)
        if (shapes, dims) != self._sizes:
            self._sizes = None
            self._prepare(shapes, dims)
            self._sizes = (shapes, dims)
        if out:
            arrays += self._outputs(out)
        else:
            for make, shape, dtype in self._makers:
                arrays.append(make(shape, dtype))

        addresses = self._addresses
        for at, array in enumerate(arrays):
            addresses[at] = address_of(array)
        status = c.ek_runner_call(self._handle, addresses, len(arrays))
        if status or self.context.reports:
            self.context.check(status)
        return [arrays[at] for at in self._results]
