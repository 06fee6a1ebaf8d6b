"""Runs hand-written GPU kernels on the simulator, with no other part of the compiler.

As a program, it makes a code object: simulated.py ARCHITECTURE SOURCE.ll OBJECT
"""

import re
import subprocess
import sys
from pathlib import Path


class LaunchError(Exception):
    """What the simulator said about a launch that failed."""


def _pipe(command, data):
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


class CodeObject:
    """The kernels of some LLVM IR, as machine code and as the bitcode that `--with-sim` adds."""

    def __init__(self, architecture, source, path, with_sim=True):
        self.architecture, self.path = architecture, Path(path)
        self.counters = {}
        constants = ""
        variables = [f"--glob={name}" for name in re.findall(r"^@(\w+)", source, re.MULTILINE)]
        for name in re.findall(r"define amdgpu_kernel void @(\w+)", source) if with_sim else []:
            bitcode = _pipe(["llvm-extract", f"--func={name}", *variables], source.encode())
            text = "".join(f"\\{byte:02x}" for byte in bitcode)
            constants += f'@{name}.sim = addrspace(4) constant [{len(bitcode)} x i8] c"{text}"\n'
        target = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={architecture}"]
        relocatable = self.path.with_suffix(".o")
        relocatable.write_bytes(
            _pipe(["llc", *target, "-O1", "-filetype=obj"], (source + constants).encode())
        )
        _pipe(["ld.lld", "-shared", relocatable, "-o", self.path], b"")

    def launch(self, kernel, grid, block, *arguments):
        """Arguments are integers and NumPy arrays, which are updated. Sets `counters`."""
        shapes = [",".join(map(str, s)) if isinstance(s, tuple) else str(s) for s in (grid, block)]
        words, arrays = [], {}
        for position, argument in enumerate(arguments):
            if isinstance(argument, int):
                words.append(str(argument))
            else:
                file = self.path.with_suffix(f".argument{position}")
                argument.tofile(file)
                arrays[file] = argument
                words.append(f"@{file}")
        command = ["test-sim-launch", self.architecture, self.path, kernel, *shapes, *words]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 2:
            raise LaunchError(result.stdout.strip())
        assert result.returncode == 0 and not result.stderr, result
        self.counters = {key: int(n) for key, n in map(str.split, result.stdout.splitlines())}
        for file, array in arrays.items():
            array.data.cast("B")[:] = file.read_bytes()

    def error_of(self, *launch):
        try:
            self.launch(*launch)
        except LaunchError as error:
            return str(error)
        return None


class Ptx(CodeObject):
    """The same for NVIDIA GPUs, whose bitcode is in comments."""

    def __init__(self, architecture, source, path):
        self.architecture, self.path = architecture, Path(path)
        text = _pipe(
            ["llc", "-mtriple=nvptx64-nvidia-cuda", f"-mcpu={architecture}"], source.encode()
        ).decode()
        for name in re.findall(r"define ptx_kernel void @(\w+)", source):
            bitcode = _pipe(["llvm-extract", f"--func={name}", "--rglob=.*"], source.encode())
            text += f"\n// {name}.sim {len(bitcode)}\n// {bitcode.hex()}\n"
        self.path.write_text(text + "\0")


if __name__ == "__main__":
    CodeObject(sys.argv[1], Path(sys.argv[2]).read_text(), sys.argv[3])
