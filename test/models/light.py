# REQUIRES: full
# UNSUPPORTED: sanitized
# RUN: env PYTHONPATH=%root/utils:%root/test/support %python %s %t
"""The image models of the onnx package, beside ONNX Runtime. Arguments after the first pick some.

As they come, all their weights are equal, and so are their results. So each also runs with seeded
weights and a batch of any size.
"""

import sys
from pathlib import Path

import onnx
from benchmarks.models.images import LIGHT_MODELS, write_light
from commands import enter
from exports import photographs
from model_checks import Model

SIMULATED = "squeezenet", "shufflenet"
PIXELS = [sample["pixel_values"] for sample in photographs(None, {})]

enter(sys.argv[1])
names = sys.argv[2:] or [path.stem.removeprefix("light_") for path in LIGHT_MODELS.glob("*.onnx")]
assert names
for name in sorted(names):
    shipped, seeded = LIGHT_MODELS / f"light_{name}.onnx", Path(f"{name}.onnx")
    graph = onnx.load(shipped).graph
    (image,) = {port.name for port in graph.input} - {weight.name for weight in graph.initializer}
    Model(shipped, {}, [{image: PIXELS[1]}]).check_run("cpu")

    write_light(name, seeded)
    model = Model(seeded, {"N": "1..=4"}, [{"image": pixels} for pixels in PIXELS])
    model.check_artefact()
    model.check_gpu_builds()
    if name in SIMULATED:
        model.check_run("gfx942", number=1)
    seeded.unlink()
