# REQUIRES: full
# UNSUPPORTED: sanitized
# RUN: %python %s %t
"""Xenova/all-MiniLM-L6-v2 as it is published, in f32 and quantised, beside ONNX Runtime."""

import sys
from pathlib import Path

from commands import enter
from exports import NETWORKS
from huggingface_hub import hf_hub_download
from model_checks import Model

RANGES = {"batch_size": "1..=8", "sequence_length": "1..=512"}
SAMPLES = list(NETWORKS["bert"].samples(NETWORKS["bert"], {}))


def download(name):
    return Model(Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{name}")), RANGES, SAMPLES)


enter(sys.argv[1])
plain = download("model.onnx")
plain.check_fusion(6, 2 + 6 * 9)
plain.check_artefact()
plain.check_run("cpu", "f16")
plain.check_run("cpu", "bf16")
plain.check_run("gfx942", "f16", number=1)
plain.check_gpu_builds()

# Each layer rounds its activations to 8 bits, so a last-place difference can grow to a whole step.
quantised = download("model_quantized.onnx")
quantised.check_fusion(6, 117)
quantised.check_artefact(tolerance=5e-2)
quantised.check_run("gfx942", number=1, tolerance=5e-2)
quantised.check_gpu_builds()
