# RUN: %python %s %t %installed-libdir
"""Calls every public function with each argument wrong in turn, and the rest right.

The calls are made from the headers, so a new function is covered at once. Inputs/misuse.c has the
handles, and says what each kind of mistake must give.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from c_api import HEADERS, compiler, declared, flags, output

INPUTS = Path(__file__).resolve().with_name("Inputs")

# Fields of `handles` in misuse.c. The last two exist only during a callback.
HANDLES = "context options module graph tensor program runner size type node attr expr editor job"
HANDLES = [*HANDLES.split(), "trace", "resolver", "summary", "emitter"]

TEXTS = {
    "format": "ein",
    "pipeline": "shapes",
    "operation": "+",
    "op": "neg",
    "reducer": "sum",
    "solver": "generic",
}
EXTREMES = {
    "int": ["-1", "INT32_MAX"],
    "int64_t": ["INT64_MIN", "INT64_MAX"],
    "double": ["-1", "NAN"],
    "ek_edge_kinds": ["(ek_edge_kinds)-1"],
    "ek_dtype": ["(ek_dtype)100", "(ek_dtype)-1"],
}


def handle_of(kind):
    name = kind.removeprefix("const ").removeprefix("ek_").removesuffix(" *")
    return name if name in HANDLES else None


def is_callback(kind):
    return kind.endswith(("_handler *", "_observer *", "_writer *", "_formatter *", "_rule *"))


def right(kind, name):
    if handle := handle_of(kind):
        return f"(void *)own.{handle}"
    if kind == "const char *":
        return f'"{TEXTS.get(name, "x")}"'
    if kind == "LLVMValueRef":
        return "own.position"
    if kind == "struct LLVMOpaqueModule *":
        return "own.llvm"
    if is_callback(kind):
        return f"({kind})(void (*)(void))do_nothing"
    if re.fullmatch(r"(const )?ek_\w+ \*", kind) and not kind.endswith("_definition *"):
        return "NULL"  # a handle that misuse.c does not make
    return "(void *)zeros" if "*" in kind else "0"


def mistakes(position, kind, name):
    """Wrong values, each with the check of its outcome."""
    if "*" in kind or kind == "LLVMValueRef":
        yield "NULL", "SURVIVED"
    if position > 0 and handle_of(kind):
        yield f"(void *)foreign.{handle_of(kind)}", "REFUSED"
    if kind == "const char *":
        yield '""', "SURVIVED"
    is_position = kind == "size_t" and name in ("position", "step", "number")
    for value in ["SIZE_MAX"] if is_position else EXTREMES.get(kind, []):
        yield value, "SURVIVED"


def calls(function):
    arguments = [right(*parameter) for parameter in function.parameters]
    first = handle_of(function.parameters[0][0]) if arguments else None

    for position, parameter in enumerate(function.parameters):
        for value, check in mistakes(position, *parameter):
            wrong = [*arguments[:position], value, *arguments[position + 1 :]]
            check = "REFUSED_SILENTLY" if wrong[0] == "NULL" else check
            call = f"{function.name}({', '.join(wrong)})"
            if function.result != "ek_status":
                remembers = first == "editor" and position > 0
                call = f"({call}, {'ek_editor_get_status(own.editor)' if remembers else 'EK_OK'})"
                check = check if remembers else "SURVIVED"
            yield f"TRY({first if first in ('summary', 'emitter') else 'main'}, {check}, {call})\n"


folder = Path(sys.argv[1])
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir(parents=True)
(folder / "x").write_text("export graph x() -> (y) { y = 1; }")
lines = [line for function in declared() for line in calls(function)]
assert len(lines) > 400, len(lines)
includes = "".join(f'#include "{path}"\n' for path in [INPUTS / "misuse.c", *HEADERS])
(folder / "calls.c").write_text(f"{includes}void make_calls(const char *here) {{{''.join(lines)}}}")

llvm = output("llvm-config", "--cflags", "--ldflags", "--libs").split()
command = [*compiler(), "-w", "calls.c", f"-I{INPUTS}/../../unit", "-o", "misuse"]
command += [*flags("--cflags", "--libs"), *llvm, f"-Wl,-rpath,{sys.argv[2]}"]
subprocess.run(command, cwd=folder, check=True)
done = subprocess.run(["./misuse"], cwd=folder, stdout=subprocess.PIPE, text=True, check=True)
assert done.stdout == f"{len(lines)} calls\n", done.stdout
