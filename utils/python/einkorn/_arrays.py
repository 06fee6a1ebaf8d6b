"""NumPy arrays and DLPack tensors, as memory that kernels can use where it lies."""

import ctypes
import math
from typing import Any, Protocol

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError

Array = NDArray[Any]

# In the order of `ek_dtype`, each with its DLPack code if NumPy does not know it.
_ELEMENTS: dict[str, tuple[Any, int | None]] = {
    "bool": (np.bool_, None),
    **{
        f"{sign[0]}{bits}": (f"{sign}{bits}", None)
        for bits in (8, 16, 32, 64)
        for sign in ("int", "uint")
    },
    "f16": (np.float16, None),
    "bf16": (ml_dtypes.bfloat16, 4),
    "f32": (np.float32, None),
    "f64": (np.float64, None),
    "f8e4m3": (ml_dtypes.float8_e4m3fn, 10),
    "f8e5m2": (ml_dtypes.float8_e5m2, 12),
    "f8e4m3fnuz": (ml_dtypes.float8_e4m3fnuz, 11),
    "f8e5m2fnuz": (ml_dtypes.float8_e5m2fnuz, 13),
}
DTYPES: dict[str, np.dtype[Any]] = {name: np.dtype(kind) for name, (kind, _) in _ELEMENTS.items()}
_NAMES = {dtype: name for name, dtype in DTYPES.items()}
_CODES = {DTYPES[name]: code for name, (_, code) in _ELEMENTS.items() if code}
_BY_CODE = {code: dtype for dtype, code in _CODES.items()}

_UNSIGNED = 1  # kDLUInt
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}  # of `dtype.code`, by capsule

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLPackTensor(Protocol):
    def __dlpack__(self, /, *, stream: None = None) -> Any: ...

    def __dlpack_device__(self) -> tuple[Any, int]: ...


class _Relabelled:
    """A tensor whose capsules give its elements another type of the same width.

    NumPy exchanges only its own types, so the others pass through it as unsigned integers.
    """

    def __init__(self, tensor: Any, codes: dict[int, int]) -> None:
        self._tensor, self._codes = tensor, codes
        self.code = _UNSIGNED

    def __dlpack__(self, /, **request: Any) -> Any:
        capsule = self._tensor.__dlpack__(**request)
        name = _capsule_name(capsule)
        code = ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])
        self.code = code.value
        code.value = self._codes.get(self.code, self.code)
        return capsule

    def __dlpack_device__(self) -> tuple[Any, int]:
        kind, number = self._tensor.__dlpack_device__()
        return kind, number


def to_dlpack(array: Array) -> DLPackTensor:
    """The array's memory for any `from_dlpack`, even if it holds bf16 or 8-bit floats."""
    if array.dtype not in _CODES:
        return array
    return _Relabelled(array.view(f"u{array.itemsize}"), {_UNSIGNED: _CODES[array.dtype]})


_AS_UNSIGNED = dict.fromkeys(_BY_CODE, _UNSIGNED)


def view_of(value: Any, name: str) -> Array | None:
    """The memory of an array or a tensor; None for anything else."""
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    if not hasattr(value, "__dlpack__"):
        return None
    tensor = _Relabelled(value, _AS_UNSIGNED)
    try:
        array = np.from_dlpack(tensor)
    except (BufferError, RuntimeError) as error:
        raise InvalidError(f"'{name}' does not share its memory with the host: {error}") from error
    return array.view(_BY_CODE[tensor.code]) if tensor.code in _BY_CODE else array


def _of_numbers(value: Any, name: str, dtype: np.dtype[Any]) -> Array:
    """Like literals in `.ein`, Python's numbers take the type that they meet, if they fit."""
    plain = np.asarray(value)
    fits = "b" if dtype.kind == "b" else "biu" if dtype.kind in "iu" else "biuf"
    try:
        return np.asarray(value, dtype) if plain.dtype.kind in fits or not plain.size else plain
    except OverflowError as error:
        raise InvalidError(f"'{name}': {error}") from None


def as_array(value: Any, name: str, dtype: np.dtype[Any] = DTYPES["f32"]) -> Array:
    """Dense, aligned and in the host's byte order, and so copied only if it was not."""
    array = view_of(value, name)
    if array is None:
        array = _of_numbers(value, name, dtype)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return np.require(array, requirements=["C", "A"])


def dtype_name(dtype: np.dtype[Any], owner: str) -> str:
    if dtype not in _NAMES:
        raise InvalidError(f"'{owner}' holds {dtype}, which is no element type of einkorn")
    return _NAMES[dtype]


def address_of(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # three times as fast
    except (TypeError, ValueError):  # it is read-only or empty, or NumPy lacks its type
        return int(array.ctypes.data)


def empty_on_cache_line(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """NumPy aligns to 16 bytes, so most of a kernel's wide stores would straddle two lines."""
    memory = np.empty(math.prod(shape) * dtype.itemsize + 63, np.uint8)
    return np.ndarray(shape, dtype, memory, -address_of(memory) % 64)
