"""Diagnostics, and the exceptions that carry them."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnostic:
    """An error, a warning, or a note that belongs to the one before it."""

    severity: str
    message: str
    file: str | None = None
    line: int = 0
    """From 1, as is the column; 0 if only the file is known."""
    column: int = 0
    line_text: str | None = None

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}" if self.line else self.file
        text = f"{place}: " * bool(place) + f"{self.severity}: {self.message}"
        if self.line_text is None:
            return text
        indent = "".join(x if x == "\t" else " " for x in self.line_text[: self.column - 1])
        return f"{text}\n{self.line_text}\n{indent}^"


class Error(Exception):
    """Any failure of einkorn. It prints as the command's diagnostics do."""

    def __init__(self, diagnostics: Iterable[Diagnostic] | str) -> None:
        if isinstance(diagnostics, str):
            diagnostics = [Diagnostic("error", diagnostics)]
        self.diagnostics = tuple(diagnostics)
        Exception.__init__(self, self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics)).removeprefix("error: ")


class InvalidError(Error, ValueError):
    """The workload or an input is wrong, or is past a limit."""


class MisuseError(Error, ValueError):
    """The call is wrong: an unknown name, or a bad option."""


class NoDeviceError(Error):
    """The target cannot run here."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, on the host or on the device."""


class InternalError(Error):
    """A fault in einkorn or in a plugin."""


class CompileWarning(UserWarning):
    """A warning, with its notes."""


BY_STATUS = dict(
    enumerate(
        [InvalidError, MisuseError, NoDeviceError, FileError, OutOfMemoryError, InternalError], 1
    )
)
