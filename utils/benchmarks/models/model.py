"""What the suite knows of a network."""

import hashlib
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Inputs = dict[str, NDArray[Any]]

BATCH = "N"


@dataclass(frozen=True)
class Model:
    """An ONNX file whose batch is the symbolic size `N`."""

    name: str
    write: Callable[[Path], None]
    inputs: Callable[[int], Inputs]  # for a batch
    sizes: dict[str, int] = field(default_factory=dict)  # its other symbolic ones, in `inputs`
    bounds: dict[str, int] = field(default_factory=dict)  # the most that those are, at run time

    def file(self) -> Path:
        """Made once for each version of the module that writes it."""
        source = Path(inspect.getfile(getattr(self.write, "func", self.write))).read_bytes()
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "einkorn-bench"
        path = cache / f"{self.name}-{hashlib.sha256(source).hexdigest()[:8]}.onnx"
        if not path.exists():
            cache.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(f".{os.getpid()}.onnx")
            self.write(unfinished)
            unfinished.rename(path)
        return path
