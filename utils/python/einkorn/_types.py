"""Sizes and types. All live in one context, so equal ones are the same object."""

import operator
import threading
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_void_p
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import DTYPES, dtype_name
from ._context import Context, decode, encode
from ._errors import MisuseError
from ._library import c, listed

_context, _lock = Context(), threading.Lock()
_objects: dict[int, Any] = {}

_KINDS = ("scalar", "variable", "vector", "tensor", "pointer", "signature")


def _wrap(kind: type, handle: int) -> Any:
    made: Any = object.__new__(kind)
    made._handle = handle
    return _objects.setdefault(handle, made)


def _make(kind: type, function: Callable[..., int], *arguments: Any) -> Any:
    with _lock:
        return _wrap(kind, _context.get(c_void_p, function, _context.handle, *arguments).value)


def _text(function: Callable[..., int], handle: int) -> str:
    with _lock:
        return decode(_context.get(c_char_p, function, _context.handle, handle).value)


def _integer(value: SupportsIndex, bits: int = 64) -> int:
    """ctypes would wrap one that does not fit."""
    number = operator.index(value)
    if not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1):
        raise MisuseError(f"{number} does not fit in {bits} bits")
    return number


def _handles(items: Iterable["Size | Type"], kind: type) -> Any:
    handles = []
    for item in items:
        if not isinstance(item, kind):
            raise TypeError(f"{item!r} is no {kind.__name__}")
        handles.append(item._handle)
    return (c_void_p * len(handles))(*handles)


def _dtype_number(dtype: DTypeLike) -> int:
    # Ours come first: to NumPy, "i8" is eight bytes.
    name = dtype if isinstance(dtype, str) and dtype in DTYPES else None
    return list(DTYPES).index(name or dtype_name(np.dtype(dtype), "the type"))


def _binary(spelling: str, reflected: bool = False) -> Callable[["Size", "Size | int"], "Size"]:
    def apply(self: "Size", other: "Size | int") -> "Size":
        a, b = (Size(other), self) if reflected else (self, Size(other))
        made: Size = _make(Size, c.ek_binary_size_get, spelling.encode(), a._handle, b._handle)
        return made

    return apply


class Size:
    """A number, or an expression over run-time dims."""

    __slots__ = ("_handle",)
    _handle: int

    def __new__(cls, value: "Size | int | bytes") -> "Size":
        if isinstance(value, bytes):  # from a pickle
            return Size(Type(value).shape[0])
        if isinstance(value, Size):
            return value
        made: Size = _make(cls, c.ek_constant_size_get, _integer(value))
        return made

    @staticmethod
    def dim(name: str, low: int, high: int) -> "Size":
        """A run-time size. Both bounds are included."""
        made: Size = _make(Size, c.ek_dim_size_get, encode(name), _integer(low), _integer(high))
        return made

    @property
    def low(self) -> int:
        return int(c.ek_size_get_low(self._handle))

    @property
    def high(self) -> int:
        return int(c.ek_size_get_high(self._handle))

    __add__, __radd__ = _binary("+"), _binary("+", True)
    __sub__, __rsub__ = _binary("-"), _binary("-", True)
    __mul__, __rmul__ = _binary("*"), _binary("*", True)
    __floordiv__, __rfloordiv__ = _binary("//"), _binary("//", True)
    __mod__, __rmod__ = _binary("%"), _binary("%", True)

    def __repr__(self) -> str:
        return _text(c.ek_size_get_text, self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Size, (bytes(Type.tensor("bool", [self])),)


class Type:
    """A scalar, vector, tensor, pointer or signature type. `Type(bytes(t))` is `t`.

    An element type is named as in `.ein`, or is anything that NumPy takes for one.
    """

    __slots__ = ("_handle",)
    _handle: int

    def __new__(cls, bytecode: bytes) -> "Type":
        return cls._make(c.ek_type_read, bytes(bytecode), len(bytecode))

    @staticmethod
    def _make(function: Callable[..., int], *arguments: Any) -> "Type":
        made: Type = _make(Type, function, *arguments)
        return made

    @staticmethod
    def scalar(dtype: DTypeLike) -> "Type":
        return Type._make(c.ek_scalar_type_get, _dtype_number(dtype))

    @staticmethod
    def vector(dtype: DTypeLike, lanes: int) -> "Type":
        return Type._make(c.ek_vector_type_get, _dtype_number(dtype), _integer(lanes, 32))

    @staticmethod
    def tensor(dtype: DTypeLike, shape: Iterable[Size | int]) -> "Type":
        extents = _handles(map(Size, shape), Size)
        return Type._make(c.ek_tensor_type_get, _dtype_number(dtype), len(extents), extents)

    @staticmethod
    def pointer(pointee: "Type") -> "Type":
        return Type._make(c.ek_pointer_type_get, *_handles([pointee], Type))

    @staticmethod
    def signature(parameters: Iterable["Type"], results: Iterable["Type"]) -> "Type":
        takes, gives = _handles(parameters, Type), _handles(results, Type)
        return Type._make(c.ek_signature_type_get, takes, len(takes), gives, len(gives))

    @property
    def kind(self) -> str:
        return _KINDS[int(c.ek_type_get_kind(self._handle))]

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """Of its scalars; None for a signature."""
        name = c.ek_dtype_get_name(c.ek_type_get_dtype(self._handle))
        return DTYPES[name.decode()] if name else None

    @property
    def element(self) -> "Type | None":
        """A pointer's is its pointee."""
        handle = c.ek_type_get_element(self._handle)
        return _wrap(Type, handle) if handle else None

    @property
    def shape(self) -> tuple[Size | int, ...]:
        axes = range(c.ek_type_get_rank(self._handle))
        sizes: list[Size] = [_wrap(Size, c.ek_type_get_extent(self._handle, at)) for at in axes]
        return tuple(size.low if size.low == size.high else size for size in sizes)

    @property
    def parameters(self) -> tuple["Type", ...]:
        return tuple(_wrap(Type, x) for x in listed(c.ek_type_get_parameter, self._handle))

    @property
    def results(self) -> tuple["Type", ...]:
        return tuple(_wrap(Type, x) for x in listed(c.ek_type_get_result, self._handle))

    def __repr__(self) -> str:
        return _text(c.ek_type_get_text, self._handle)

    def __hash__(self) -> int:
        """The same in every process."""
        return int(c.ek_type_get_hash(self._handle))

    def __bytes__(self) -> bytes:
        with _lock:
            return _context.written(c.ek_type_write, _context.handle, self._handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return Type, (bytes(self),)
