"""Whole calls from Python, of graphs too small to hide what a call itself costs."""

import re
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

from .harness import Settings, Unavailable, check_close, random_array

# Each is in ONNX's own text. Its inputs are x0, x1 and so on, of the shape beside it.
CASES = {
    "Relu of 16 values": ((1, 16), "y = Relu(x0)"),
    "Sum of 8 inputs": ((1, 16), "y = Sum(x0, x1, x2, x3, x4, x5, x6, x7)"),
    "MatMul and Softmax, 64 x 64": ((64, 64), "p = MatMul(x0, x1) y = Softmax(p)"),
    "Add of a million values": ((1000, 1000), "y = Add(x0, x1)"),
}
CALLS = 200


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    sys.path.insert(0, str(settings.einkorn.parents[1] / "python"))
    try:
        import einkorn
        import onnx.parser

        from .models.runtimes import onnx_runtime
    except ImportError as error:
        raise Unavailable(f"it needs {error.name}; try --full") from None

    print(f"\n{'calls, in microseconds':<36}{'einkorn':>10}{'ORT':>10}{'ratio':>8}")
    for name, (shape, body) in CASES.items():
        if not pattern.search(name):
            continue
        inputs = {x: random_array(*shape) for x in re.findall(r"x\d", body)}
        ports = ", ".join(f"float{list(shape)} {x}" for x in inputs)
        graph = f"g ({ports}) => (float{list(shape)} y) {{ {body} }}"
        with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as folder:
            path = Path(folder, "case.onnx")
            header = '<ir_version: 8, opset_import: ["" : 17]>'
            onnx.save(onnx.parser.parse_model(header + graph), path)
            model = einkorn.compile(path, settings.target, threads=settings.threads, no_db=True)
            calls = (
                partial(model, *inputs.values()),
                onnx_runtime(path, inputs, {}, settings.threads),
            )
        check_close(name, calls[0](), calls[1]())
        ours, theirs = (
            min(timeit.repeat(call, number=CALLS, repeat=5 * settings.rounds)) / CALLS * 1e6
            for call in calls
        )
        print(f"{name:<36}{ours:10.1f}{theirs:10.1f}{theirs / ours:8.2f}", flush=True)
