"""Workloads and records for the tests of tuning."""

import json
import subprocess
from pathlib import Path

MATMUL = "export graph g(a: f16[256, 192], b: f16[192, 128]) -> (y) { y = matmul(a, b); }\n"


def einkorn_json(*arguments):
    command = ["einkorn", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def first_kernel(*arguments):
    return einkorn_json("explain", *arguments)[0]["kernels"][0]


def record(problem, **fields):
    """A line of a database."""
    usual = {
        "einkorn-db": 1,
        "problem": problem,
        "summary": "",
        "target": "gfx942",
        "device": "a test",
        "limits": "",
        "solver": "generic",
        "params": "",
        "measured_us": 5.0,
    }
    return json.dumps(usual | fields) + "\n"


def write_maps(path, extents):
    """A graph with one small kernel for each extent."""
    inputs = ", ".join(f"x{n}: f32[{n}]" for n in extents)
    results = ", ".join(f"y{n}" for n in extents)
    body = " ".join(f"y{n} = x{n} + 1;" for n in extents)
    Path(path).write_text(f"export graph g({inputs}) -> ({results}) {{ {body} }}\n")
