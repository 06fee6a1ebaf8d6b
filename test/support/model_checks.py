"""What is asked of a whole ONNX model. Its files go into the current folder."""

import json
import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from commands import call

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime  # noqa: E402

GPUS = ["gfx90a,gfx942,gfx950,gfx1100,gfx1201", "sm_90"]  # a build serves one maker

# Of a result's largest value.
TOLERANCES = {"f32": 1e-4, "f16": 1e-2, "bf16": 8e-2}


def runtime_results(path, samples):
    """ONNX Runtime's, for the graph as it is written."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    names = [port.name for port in session.get_outputs()]
    return [dict(zip(names, session.run(None, inputs), strict=True)) for inputs in samples]


@dataclass
class Model:
    path: Path
    sizes: dict  # what -D gives each
    samples: list  # of inputs by name

    def __post_init__(self):
        self.wanted = runtime_results(self.path, self.samples)

    def einkorn(self, command, *options):
        defines = [f"-D{name}={size}" for name, size in self.sizes.items()]
        return call("einkorn", command, self.path, *defines, *options)

    def compare(self, title, run, number, tolerance):
        """`run` takes a command line's inputs and its folder of results."""
        inputs = self.samples[number]
        for position, array in enumerate(inputs.values()):
            np.save(f"{position}.npy", array)
        for old in Path().glob("results/*"):
            old.unlink()
        run(*(f"{name}={position}.npy" for position, name in enumerate(inputs)), "-o", "results")
        errors = []
        for name, wanted in self.wanted[number].items():
            got = np.load(f"results/{name.replace('/', '%2F')}.npy")
            assert got.shape == wanted.shape, (name, got.shape, wanted.shape)
            errors.append(np.abs(got - wanted).max() / np.abs(wanted).max())
        print(
            f"{self.path.stem}, {title}, sample {number}: off by {np.max(errors):.1e}", flush=True
        )
        assert np.max(errors) <= tolerance

    def check_artefact(self, tolerance=TOLERANCES["f32"]):
        """One build for the CPU serves every sample."""
        files = self.einkorn("build", "--target", "cpu", "--main", "-o", "built").split()
        sources = [file for file in files if file.endswith((".c", ".o"))]
        (weights,) = [file for file in files if file.endswith(".weights")]
        call(*shlex.split(os.environ["CC"]), *sources, "-lm", "-o", "program")
        for number in range(len(self.samples)):
            self.compare("built", lambda *io: call("./program", weights, *io), number, tolerance)
        Path(weights).unlink()

    def check_run(self, target, precision="f32", number=0, tolerance=None):
        """A GPU is simulated."""
        options = ["--target", target, *["--device", "sim"] * (target != "cpu")]
        options += ["--precision", precision] * (precision != "f32")

        def run(*io):
            self.einkorn("run", *options, *io)

        self.compare(f"{target}, {precision}", run, number, tolerance or TOLERANCES[precision])

    def check_fusion(self, attentions, most_kernels, *options):
        """An unfused norm, GELU or attention takes more kernels."""
        for target in "cpu", "gfx942":
            (graph,) = json.loads(self.einkorn("explain", "--target", target, "--json", *options))
            solvers = [kernel["solver"] for kernel in graph["kernels"]]
            fused = [name for name in solvers if "attention" in name or name == "cpu-decode"]
            print(f"{self.path.stem}, {target}: {len(solvers)} kernels, {len(fused)} attentions")
            assert len(fused) == attentions and len(solvers) <= most_kernels, solvers

    def check_gpu_builds(self):
        for targets in GPUS:
            files = self.einkorn("build", "--target", targets, "-o", "gpus").split()
            for target in targets.split(","):
                assert any(f".{target}." in file and Path(file).stat().st_size for file in files)
            shutil.rmtree("gpus")
