"""Contexts: their diagnostics, and the lifetimes of what is made from them."""

import os
import sys
import warnings
import weakref
from collections.abc import Callable
from ctypes import byref, c_void_p, string_at
from dataclasses import replace
from pathlib import Path
from typing import Any

from ._errors import BY_STATUS, CompileWarning, Diagnostic, InternalError, MisuseError
from ._library import Handler, Writer, c

_SEVERITIES = ("error", "warning", "note")


def encode(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text) if isinstance(text, os.PathLike) else _utf8(text)
    if b"\0" in encoded:
        raise MisuseError(f"{text!r} has a NUL in it")
    return encoded


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _read_report(report: Any) -> Diagnostic:
    return Diagnostic(
        _SEVERITIES[report.severity],
        report.message.decode(errors="replace"),
        None if report.file is None else os.fsdecode(report.file),
        report.line,
        report.column,
        None if report.line_text is None else report.line_text.decode(errors="replace"),
    )


def _warn(reports: list[Diagnostic]) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    starts = [at for at, report in enumerate(reports) if report.severity != "note"]
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        warnings.warn("\n".join(map(str, reports[start:stop])), CompileWarning, stacklevel=level)


def _destroy(owned: list[tuple[Callable[[int], None], int]]) -> None:
    while owned:
        destroy, handle = owned.pop()
        destroy(handle)


class Context:
    """An `ek_context`, which serves one thread at a time."""

    def __init__(self) -> None:
        self.handle: int = c.ek_context_create()
        if not self.handle:
            raise MemoryError

        # Were the handler to refer to `self`, the cycle would keep a model's memory too long.
        reports: list[Diagnostic] = []
        self.reports = reports
        self._handler = Handler(lambda report, _: reports.append(_read_report(report.contents)))
        c.ek_context_set_handler(self.handle, self._handler, None)

        self.plugins: tuple[str, ...] = ()
        self._aliases: dict[str, str] = {}
        self._owned: list[tuple[Callable[[int], None], int]] = [(c.ek_context_destroy, self.handle)]
        self.close = weakref.finalize(self, _destroy, self._owned)
        self.close.atexit = False  # a daemon thread may still be in a call

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _with_aliases(self, report: Diagnostic) -> Diagnostic:
        for path, alias in self._aliases.items():
            message = report.message.replace(f"'{path}'", alias)
            report = replace(
                report, message=message, file=alias if report.file == path else report.file
            )
        return report

    def open_memory_file(self, alias: str) -> tuple[int, Path]:
        """Its descriptor and its path. It lasts as long as this, and reports call it `alias`."""
        descriptor = os.memfd_create(alias)
        self._owned.append((os.close, descriptor))
        self._aliases[path := f"/proc/self/fd/{descriptor}"] = alias
        return descriptor, Path(path)

    def check(self, status: int, warn: bool = True) -> None:
        """Raises what a call reported, or else warns of it."""
        reports = [self._with_aliases(report) for report in self.reports]
        self.reports.clear()
        if status:
            raise BY_STATUS.get(status, InternalError)(reports)
        if reports and warn:
            _warn(reports)

    def load_plugin(self, path: str | os.PathLike[str]) -> None:
        if (whole := os.path.abspath(path)) not in self.plugins:
            self.check(c.ek_context_load_plugin(self.handle, encode(whole)))
            self.plugins += (whole,)

    def get(self, kind: Any, function: Callable[..., int], *arguments: Any) -> Any:
        """What a function gives through its last parameter."""
        result = kind()
        self.check(function(*arguments, byref(result)))
        return result

    def create(
        self, function: Callable[..., int], destroy: Any, *arguments: Any, warn: bool = True
    ) -> int:
        """A handle that lives until the context closes."""
        result = c_void_p()
        status = function(*arguments, byref(result))
        if result.value:
            self._owned.append((destroy, result.value))
        self.check(status, warn)
        return result.value or 0

    def written(self, function: Callable[..., int], *arguments: Any) -> bytes:
        """What a function gives to its writer."""
        parts: list[bytes] = []

        def write(start: int, size: int, _: object) -> int:
            parts.append(string_at(start, size))
            return 0

        self.check(function(*arguments, Writer(write), None))
        return b"".join(parts)
