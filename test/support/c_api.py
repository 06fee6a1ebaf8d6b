"""The functions that the public headers declare, and building C programs that use them."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = sorted((ROOT / "include/einkorn").glob("*.h"))


@dataclass(frozen=True)
class Function:
    name: str
    result: str
    parameters: list[tuple[str, str]]  # type, name


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def declared():
    for header in HEADERS:
        text = re.sub(r"/\*.*?\*/|^#(.*?[^\\])$", "", header.read_text(), flags=re.S | re.M)
        for result, name, listed in re.findall(r"^([\w ]+[ *]+)(ek_\w+)\(([^)]*)\)", text, re.M):
            parts = [re.fullmatch(r"(.*[ *])(\w+)", " ".join(p.split())) for p in listed.split(",")]
            if not result.startswith("typedef"):
                yield Function(name, result.strip(), [(p[1].strip(), p[2]) for p in parts if p])


def compiler():
    return shlex.split(os.environ["CC"])


def flags(*options):
    """For the installed copy, from pkg-config."""
    return shlex.split(output("pkg-config", *options, "einkorn"))


def static_libraries():
    return [re.sub(r"^-l(einkorn.*)", r"-l:lib\1.a", flag) for flag in flags("--static", "--libs")]


def build_with_plugin(source, program, *options):
    """Links a program of test/api/Inputs statically, with the sources of examples/plugin."""
    plugin = ROOT / "examples/plugin"
    sources = [ROOT / "test/api/Inputs" / source, *sorted(plugin.glob("*.c"))]
    includes = [f"-I{path}" for path in (plugin, ROOT / "test/unit", llvm_headers())]
    command = [*compiler(), "-fuse-ld=lld", *includes, *flags("--cflags"), *sources, *options]
    subprocess.run([*command, *static_libraries(), "-o", program], check=True)


def llvm_headers():
    return output("llvm-config", "--includedir").strip()
