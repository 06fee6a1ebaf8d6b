# REQUIRES: full
# UNSUPPORTED: sanitized
# RUN: %python %s %t
"""PyTorch's exports of five families, beside ONNX Runtime. Arguments after the first pick some."""

import sys

from commands import enter
from exports import Export
from model_checks import Model

RANGES = {"N": "1..=4", "S": "1..=64", "P": "0..=64", "T": "1..=128"}

# Each with its attentions, and the kernels that it may take.
SHRUNK = {
    Export("resnet", False, "eager"): (0, 13),
    Export("vit", False): (1, 13),
    Export("vit", False, opset=23, dynamo=True): (1, 13),
    Export("bert", False): (1, 11),
    Export("bert", False, "eager", 14): (1, 11),
    Export("bert", False, opset=18, dynamo=True): (1, 14),
    Export("gpt2", False): (1, 13),
    Export("gpt2", False, "eager", 14): (1, 13),
    Export("gpt2", False, opset=18, dynamo=True): (1, 16),
    Export("whisper", False): (3, 31),
    Export("whisper", False, "eager", 14): (3, 31),
}
PUBLISHED = {
    Export("resnet", attention="eager"): (0, 57),
    Export("vit"): (12, 112),
    Export("bert"): (12, 111),
    Export("gpt2"): (12, 113),
    Export("whisper"): (12, 104),
}

enter(sys.argv[1])
for export, fusion in (SHRUNK | PUBLISHED).items():
    if sys.argv[2:] and str(export) not in sys.argv[2:]:
        continue
    model = Model(export.file(), {name: RANGES[name] for name in export.sizes()}, export.samples())
    model.check_fusion(*fusion)
    model.check_artefact()
    for precision in "f16", "bf16":
        model.check_run("cpu" if export.published else "gfx942", precision)
    if export.published:
        model.check_gpu_builds()
    else:
        model.check_run("gfx942", number=2)
