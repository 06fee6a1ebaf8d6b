"""The C API, as ctypes sees it. ctypes releases the GIL round every call.

The library owns each struct and only ever adds fields at the end, so these may stop short.
"""

import itertools
from collections.abc import Callable, Iterator
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any


def struct(**fields: Any) -> Any:
    """A pointer to one of the API's structs, which all start with their size."""
    layout = [("size", c_size_t), *fields.items()]
    return POINTER(type("struct", (Structure,), {"_fields_": layout}))


def each(pointers: Any) -> Iterator[Any]:
    """The items of a list that ends with NULL."""
    return itertools.takewhile(lambda item: item or item == b"", pointers)


def listed(getter: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    """What a getter gives for each position, until that is NULL."""
    return itertools.takewhile(bool, (getter(*arguments, at) for at in itertools.count()))


Texts = POINTER(c_char_p)
Extents = POINTER(c_int64)

Report = struct(
    severity=c_int, message=c_char_p, file=c_char_p, line=c_int, column=c_int, line_text=c_char_p
)
ValueInfo = struct(
    name=c_char_p,
    type=c_char_p,
    dtype=c_int,
    rank=c_int,
    extents=Extents,
    inout=c_bool,
    type_handle=c_void_p,
)
SignatureInfo = struct(
    text=c_char_p,
    inputs=POINTER(ValueInfo),
    weights=POINTER(ValueInfo),
    results=POINTER(ValueInfo),
    dims=POINTER(struct(name=c_char_p, low=c_int64, high=c_int64)),
    requirements=Texts,
    fixed_inputs=Texts,
)
RunnerInfo = struct(target=c_char_p, device=c_char_p, description=c_char_p, compile_ms=c_double)
Answer = struct(
    solver=c_char_p,
    refusal=c_char_p,
    params=POINTER(struct(name=c_char_p, value=c_int64)),
    pin=c_char_p,
    estimated_us=c_double,
    bound=c_char_p,
    workspace_bytes=c_int64,
)
KernelInfo = struct(
    name=c_char_p,
    fused=Texts,
    lines=POINTER(struct(file=c_char_p, line=c_int, text=c_char_p)),
    answer=Answer,
    source=c_char_p,
    applicable=POINTER(Answer),
    rejected=POINTER(Answer),
    problem=c_char_p,
    launches=Texts,
    vgprs=c_int,
    sgprs=c_int,
    lds_bytes=c_int,
    scratch_bytes=c_int,
)
ExplanationInfo = struct(
    target=c_char_p, on_gpu=c_bool, workspace_bytes=c_int64, kernels=POINTER(KernelInfo)
)

Handler = CFUNCTYPE(None, Report, c_void_p)
Writer = CFUNCTYPE(c_int, c_void_p, c_size_t, c_void_p)

# A handle, or any other pointer that Python does not look through.
_P, _STATUS = c_void_p, c_int

# Each function's result, and then its parameters.
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version_get": (c_char_p,),
    "target_get_name": (c_char_p, c_size_t),
    "dtype_get_name": (c_char_p, c_int),
    "context_create": (_P,),
    "context_destroy": (None, _P),
    "context_set_handler": (None, _P, Handler, _P),
    "context_load_plugin": (_STATUS, _P, c_char_p),
    "options_create": (_STATUS, _P, _P),
    "options_destroy": (None, _P),
    "options_set": (_STATUS, _P, c_char_p, c_char_p),
    "options_add_input": (_STATUS, _P, c_char_p, _P),
    "tensor_create": (_STATUS, _P, c_int, c_int, _P, _P, _P),
    "tensor_destroy": (None, _P),
    "file_save": (_STATUS, _P, c_char_p, _P, c_size_t),
    "module_load": (_STATUS, _P, c_char_p, _P, _P),
    "module_parse": (_STATUS, _P, c_char_p, _P, c_size_t, _P, _P),
    "module_destroy": (None, _P),
    "module_get_graph": (_P, _P, c_size_t),
    "graph_get_name": (c_char_p, _P),
    "graph_get_signature": (_STATUS, _P, _P),
    "graph_run_passes": (_STATUS, _P, c_char_p, _P),
    "graph_write": (_STATUS, _P, c_char_p, Writer, _P),
    "program_create": (_STATUS, _P, _P, _P),
    "program_destroy": (None, _P),
    "program_write": (_STATUS, _P, c_char_p, _P),
    "program_explain": (_STATUS, _P, _P, _P),
    "program_write_html": (_STATUS, _P, Writer, _P),
    "runner_create": (_STATUS, _P, _P, _P),
    "runner_destroy": (None, _P),
    "runner_get_info": (RunnerInfo, _P),
    "runner_prepare": (_STATUS, _P, _P, c_size_t, _P),
    "runner_call": (_STATUS, _P, _P, c_size_t),
    "constant_size_get": (_STATUS, _P, c_int64, _P),
    "dim_size_get": (_STATUS, _P, c_char_p, c_int64, c_int64, _P),
    "binary_size_get": (_STATUS, _P, c_char_p, _P, _P, _P),
    "size_get_low": (c_int64, _P),
    "size_get_high": (c_int64, _P),
    "size_get_text": (_STATUS, _P, _P, _P),
    "scalar_type_get": (_STATUS, _P, c_int, _P),
    "vector_type_get": (_STATUS, _P, c_int, c_int, _P),
    "tensor_type_get": (_STATUS, _P, c_int, c_int, _P, _P),
    "pointer_type_get": (_STATUS, _P, _P, _P),
    "signature_type_get": (_STATUS, _P, _P, c_size_t, _P, c_size_t, _P),
    "type_get_kind": (c_int, _P),
    "type_get_hash": (c_uint64, _P),
    "type_get_dtype": (c_int, _P),
    "type_get_element": (_P, _P),
    "type_get_rank": (c_int, _P),
    "type_get_extent": (_P, _P, c_int),
    "type_get_parameter": (_P, _P, c_size_t),
    "type_get_result": (_P, _P, c_size_t),
    "type_get_text": (_STATUS, _P, _P, _P),
    "type_write": (_STATUS, _P, _P, Writer, _P),
    "type_read": (_STATUS, _P, _P, c_size_t, _P),
}

c = CDLL(str(Path(__file__).absolute().with_name("lib") / "libeinkorn-backend.so.0"))
for _name, (_result, *_parameters) in _PROTOTYPES.items():
    _function = getattr(c, "ek_" + _name)
    _function.restype, _function.argtypes = _result, _parameters
