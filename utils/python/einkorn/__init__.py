"""einkorn, a tensor-workload compiler.

>>> import einkorn, numpy
>>> double = einkorn.compile("export graph double(x: f32[3]) -> (y) { y = 2 * x; }")
>>> double(numpy.ones(3, numpy.float32))
array([2., 2., 2.], dtype=float32)
"""

from ._arrays import DLPackTensor, to_dlpack
from ._errors import (
    CompileWarning,
    Diagnostic,
    Error,
    FileError,
    InternalError,
    InvalidError,
    MisuseError,
    NoDeviceError,
    OutOfMemoryError,
)
from ._graph import Dim, Graph, Signature, Value, load, load_all
from ._library import c as _c
from ._library import listed as _listed
from ._model import Model, compile
from ._options import Options
from ._program import Explanation, Kernel, SourceLine, build, explain, explain_html
from ._types import Size, Type
from ._workload import Workload

__version__: str = _c.ek_version_get().decode()
TARGETS: tuple[str, ...] = tuple(name.decode() for name in _listed(_c.ek_target_get_name))

__all__ = [
    "TARGETS",
    "CompileWarning",
    "DLPackTensor",
    "Diagnostic",
    "Dim",
    "Error",
    "Explanation",
    "FileError",
    "Graph",
    "InternalError",
    "InvalidError",
    "Kernel",
    "MisuseError",
    "Model",
    "NoDeviceError",
    "Options",
    "OutOfMemoryError",
    "Signature",
    "Size",
    "SourceLine",
    "Type",
    "Value",
    "Workload",
    "build",
    "compile",
    "explain",
    "explain_html",
    "load",
    "load_all",
    "to_dlpack",
]

# Pickles name a class by its module, and must outlive these private ones.
for _public in map(globals().get, __all__):
    if getattr(_public, "__module__", "").startswith(__name__ + "._"):
        _public.__module__ = __name__
