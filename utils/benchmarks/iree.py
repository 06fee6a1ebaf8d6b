"""Cold builds of ONNX models for gfx942: beside IREE, and with a small and a large bound."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import onnx
from onnx import version_converter

from .build import measure
from .harness import BenchError, Settings, Unavailable
from .models import encoders, images
from .models.model import BATCH, Model

TARGET = "gfx942"
MODELS = [
    model
    for model in [*images.MODELS, *encoders.MODELS]
    if model.name in ("ResNet-50", "Inception-v2", "BERT-base")
]
BOUNDS = 16, 4096
OPSET = 17  # IREE needs a recent one
SPARE_MEGABYTES = 300


def write_fixed(model: Model, path: Path) -> None:
    """Both sides read this file, whose sizes are all known."""
    proto, sizes = onnx.load(model.file()), {BATCH: 1, **model.sizes}
    for port in proto.graph.input:
        for extent in port.type.tensor_type.shape.dim:
            extent.dim_value = sizes.get(extent.dim_param, extent.dim_value)
    for port in proto.graph.output:
        port.type.tensor_type.ClearField("shape")
    if proto.opset_import[0].version < OPSET:
        proto = version_converter.convert_version(proto, OPSET)
    onnx.save(onnx.shape_inference.infer_shapes(proto, data_prop=True), path)


def build(path: Path, folder: Path, settings: Settings, *options: str) -> tuple[float, float]:
    command: list[str | Path] = [settings.einkorn, "build", path, "--target", TARGET, *options]
    command += ["--no-cache", "--no-db", "--threads", str(settings.threads), "-o", folder / "out"]
    return min(measure(command) for _ in range(settings.rounds))


def build_with_iree(path: Path, folder: Path) -> tuple[float, float]:
    """Once, since it takes long. It uses every core."""
    imported = folder / "model.mlir"
    target = ["--iree-hal-target-device=hip", f"--iree-rocm-target={TARGET}"]
    seconds, megabytes = zip(
        measure([sys.executable, "-m", "iree.compiler.tools.import_onnx", path, "-o", imported]),
        measure(["iree-compile", imported, *target, "-o", folder / "model.vmfb"]),
        strict=True,
    )
    return sum(seconds), max(megabytes)


def compare(model: Model, folder: Path, settings: Settings) -> str:
    path = folder / "model.onnx"
    write_fixed(model, path)
    seconds, megabytes = build(path, folder, settings)
    allowed = 2 * path.stat().st_size / 1e6 + SPARE_MEGABYTES
    ours = f"{seconds:9.2f}{megabytes:9.0f}{allowed:9.0f}"
    try:
        their_seconds, their_megabytes = build_with_iree(path, folder)
    except BenchError:
        return f"{ours}{'IREE failed':>27}"
    return f"{ours}{their_seconds:9.1f}{their_megabytes:9.0f}{their_seconds / seconds:9.1f}"


def vary_bound(model: Model, folder: Path, settings: Settings) -> str:
    """The batch is what varies, since a sequence cannot outgrow its table of positions."""
    others = [f"-D{name}=1..={most}" for name, most in model.bounds.items()]
    small, large = (
        build(model.file(), folder, settings, f"-D{BATCH}=1..={bound}", *others)[0]
        for bound in BOUNDS
    )
    return f"{small:9.2f}{large:9.2f}{large / small:9.2f}"


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    """Cases are named as in "BERT-base, batch 1" and "BERT-base, bounds"."""
    if not shutil.which("iree-compile"):
        raise Unavailable("IREE is not installed; add --full")
    for mode, row, columns in [
        ("batch 1", compare, ["seconds", "peak MB", "allowed", "IREE s", "IREE MB", "ratio"]),
        ("bounds", vary_bound, [*(f"to {bound}" for bound in BOUNDS), "ratio"]),
    ]:
        print(f"\n{f'cold build for {TARGET}, {mode}':<32}" + "".join(f"{c:>9}" for c in columns))
        for model in MODELS:
            if pattern.search(f"{model.name}, {mode}"):
                with tempfile.TemporaryDirectory(prefix="einkorn-bench-") as folder:
                    print(f"{model.name:<32}{row(model, Path(folder), settings)}", flush=True)
