"""Keyword arguments, as the C API's options."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from ctypes import c_int64
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from ._arrays import DTYPES, address_of, as_array, dtype_name
from ._context import Context, encode
from ._errors import MisuseError
from ._library import c

StrPath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The command's options, with `_` for `-`. Those that repeat there take a list here."""

    define: Mapping[str, int | float | bool | str | range | Sequence[float]]
    """Sets a const, fixes a dim, or bounds one by a range."""
    input: Mapping[str, Any]
    """Arrays that fix an ONNX model's open sizes, and the inputs whose values decide a shape."""
    assume_bounds: bool
    graph: str | None
    weights: StrPath | Mapping[str, Any] | None
    """A file, or arrays by key."""
    random: bool
    """Seeds the weights that are missing."""
    seed: int
    precision: str
    passes: str
    device: str
    threads: int
    cache: StrPath | bool
    """A folder for compiled kernels. The default is the command's, and False is none."""
    db: StrPath | Sequence[StrPath]
    """Tuning databases. The default is the command's."""
    no_db: bool
    search: bool
    retune: bool
    budget: float
    """In seconds."""
    solver: str | Sequence[str]
    dynamic_only: bool
    max_workspace: int | str
    max_nodes: int
    verify_each: bool
    emit: str | Sequence[str]
    main: bool
    with_sim: bool
    streams: int
    load_plugin: StrPath | Sequence[StrPath]


def _user_folder(variable: str, default: str) -> Path | None:
    if os.path.isabs(named := os.environ.get(variable, "")):
        return Path(named, "einkorn")
    return Path(home, default, "einkorn") if (home := os.environ.get("HOME")) else None


def _databases() -> list[Path]:
    own = [Path(path) for path in os.environ.get("EINKORN_DB", "").split(":") if path]
    if not own and (folder := _user_folder("XDG_DATA_HOME", ".local/share")):
        own = [folder / "tuning.db"]
    folders = (os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share").split(":")
    shared = [Path(folder, "einkorn/tuning.db") for folder in folders if folder]
    return own and own + [path for path in shared if path.exists()]


def _spell(value: object) -> str | os.PathLike[str]:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, range):
        if value.step != 1:
            raise MisuseError(f"a dim takes every value between its ends, unlike {value}")
        return f"{value.start}..{value.stop}"
    if isinstance(value, np.ndarray):
        return _spell(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(str(_spell(item)) for item in value)}]"
    return value if isinstance(value, os.PathLike) else str(value)


def _save_weights(context: Context, arrays: Mapping[str, Any]) -> Path:
    """As safetensors, in a file that lasts as long as the context."""
    values = {key: as_array(value, key) for key, value in arrays.items()}
    header, offset = {}, 0
    for key, value in values.items():
        header[key] = {
            "dtype": dtype_name(value.dtype, key).upper().replace("F8E", "F8_E"),
            "shape": value.shape,
            "data_offsets": (offset, offset := offset + value.nbytes),
        }
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    descriptor, path = context.open_memory_file("the dict of weights")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for value in values.values():
            file.write(value.reshape(-1).view(np.uint8).data)
    return path


def _make_tensor(context: Context, name: str, value: Any) -> int:
    if isinstance(value, int | list | tuple) and np.asarray(value).dtype.kind != "f":
        value = np.asarray(value)  # Python's floats become f32, and its integers i64
    array = as_array(value, name)
    dtype = list(DTYPES).index(dtype_name(array.dtype, name))
    described = (dtype, array.ndim, (c_int64 * array.ndim)(*array.shape), address_of(array))
    return context.create(c.ek_tensor_create, c.ek_tensor_destroy, context.handle, *described)


def _settings(context: Context, options: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in {"cache": True, "db": _databases(), **options}.items():
        if name == "cache" and isinstance(value, bool):
            value = _user_folder("XDG_CACHE_HOME", ".cache") if value else None
        if name == "weights" and isinstance(value, Mapping):
            value = _save_weights(context, value)
        if name == "input" and value is not None:
            value = list(value.items())
        if isinstance(value, Mapping):
            value = [f"{key}={_spell(item)}" for key, item in value.items()]
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None:
                yield name.replace("_", "-"), item


def make_options(context: Context, options: Mapping[str, Any]) -> int:
    handle = context.create(c.ek_options_create, c.ek_options_destroy, context.handle)
    for name, value in _settings(context, options):
        if name == "load-plugin":
            context.load_plugin(value)
        elif name == "input":
            tensor = _make_tensor(context, *value)
            context.check(c.ek_options_add_input(handle, encode(value[0]), tensor))
        else:
            context.check(c.ek_options_set(handle, encode(name), encode(_spell(value))))
    return handle
