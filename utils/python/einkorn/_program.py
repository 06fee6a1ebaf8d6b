"""Compiling with no device: `build` and `explain`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from ._context import Context, decode, encode
from ._library import ExplanationInfo, Texts, c, each
from ._options import Options, StrPath, make_options
from ._workload import Workload, graph_name, load_module, only_graph


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Kernel:
    name: str
    fused: tuple[str, ...]
    lines: tuple[SourceLine, ...]
    solver: str
    params: dict[str, int]
    source: str
    """Of the choice: "pin", "db", "search" or "model"."""
    pin: str
    """The `@solver` note that makes the same choice."""
    rejected: tuple[tuple[str, str], ...]
    """Each other solver, with why it lost."""
    estimated_us: float
    bound: str
    launches: tuple[str, ...]
    workspace_bytes: int
    vgprs: int
    sgprs: int
    lds_bytes: int
    scratch_bytes: int


@dataclass(frozen=True)
class Explanation:
    graph: str
    target: str
    workspace_bytes: int
    kernels: tuple[Kernel, ...]
    """In launch order."""

    @property
    def estimated_us(self) -> float:
        return sum(kernel.estimated_us for kernel in self.kernels)

    def __str__(self) -> str:
        width = max((len(kernel.name) for kernel in self.kernels), default=0)
        rows = [f"{k.estimated_us:10.1f} us  {k.name:{width}}  {k.pin}" for k in self.kernels]
        title = f"{self.graph} on {self.target}: an estimated {self.estimated_us:.1f} us"
        return "\n".join([title, *rows])


def _read_kernel(k: Any) -> Kernel:
    answer = k.answer[0]
    return Kernel(
        name=decode(k.name),
        fused=tuple(map(decode, each(k.fused))),
        lines=tuple(
            SourceLine(os.fsdecode(x[0].file), x[0].line, decode(x[0].text)) for x in each(k.lines)
        ),
        solver=decode(answer.solver),
        params={decode(x[0].name): x[0].value for x in each(answer.params)},
        source=decode(k.source),
        pin=decode(answer.pin),
        rejected=tuple((decode(x[0].solver), decode(x[0].refusal)) for x in each(k.rejected)),
        estimated_us=answer.estimated_us,
        bound=decode(answer.bound),
        launches=tuple(map(decode, each(k.launches))),
        workspace_bytes=answer.workspace_bytes,
        vgprs=k.vgprs,
        sgprs=k.sgprs,
        lds_bytes=k.lds_bytes,
        scratch_bytes=k.scratch_bytes,
    )


def _load(context: Context, workload: Workload, options: Mapping[str, Any]) -> tuple[int, int]:
    made = make_options(context, options)
    return load_module(context, workload, made), made


def _compile(context: Context, module: int, options: int) -> int:
    return context.create(c.ek_program_create, c.ek_program_destroy, module, options)


def build(
    workload: Workload, folder: StrPath, target: str | Sequence[str], **options: Unpack[Options]
) -> list[Path]:
    """Writes the C, the headers, the code objects and the weights, and returns their paths."""
    targets = target if isinstance(target, str) else ",".join(target)
    with Context() as context:
        program = _compile(context, *_load(context, workload, {**options, "target": targets}))
        paths = context.get(Texts, c.ek_program_write, program, encode(folder))
        return [Path(os.fsdecode(path)) for path in each(paths)]


def explain(workload: Workload, target: str = "cpu", **options: Unpack[Options]) -> Explanation:
    """What each kernel is, which solver made it, and why. It needs no device and no weights."""
    with Context() as context:
        module, made = _load(
            context, workload, {"assume_bounds": True, **options, "target": target}
        )
        graph = only_graph(module)
        program = _compile(context, module, made)
        info = context.get(ExplanationInfo, c.ek_program_explain, program, graph).contents
        kernels = tuple(_read_kernel(kernel[0]) for kernel in each(info.kernels))
        return Explanation(graph_name(graph), decode(info.target), info.workspace_bytes, kernels)


def explain_html(workload: Workload, target: str = "cpu", **options: Unpack[Options]) -> str:
    """One page that sets source, IR, kernels and assembly side by side."""
    settings = {"assume_bounds": True, **options, "target": target, "emit": ["llvm", "asm"]}
    with Context() as context:
        program = _compile(context, *_load(context, workload, settings))
        return context.written(c.ek_program_write_html, program).decode(errors="replace")
