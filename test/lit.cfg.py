# ruff: noqa: F821 (lit provides `config` and `lit_config`)
"""How lit finds and runs einkorn's tests: `lit build/test`."""

import os
import shutil
import sys
from pathlib import Path

import lit.formats

source = Path(__file__).resolve().parent
build = Path(config.build_dir)

config.name = "einkorn"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ein", ".test", ".c", ".py"]
config.excludes = ["Inputs", "support", "lit.cfg.py"]
config.test_source_root = str(source)
config.test_exec_root = str(build / "test")

tools = [build / "bin", build / "test/bin", config.llvm_tools_dir, os.environ["PATH"]]
config.environment["PATH"] = os.pathsep.join(map(str, tools))
config.environment["PYTHONPATH"] = os.pathsep.join([str(source / "support"), str(build / "python")])
config.environment["XDG_CACHE_HOME"] = str(build / "test/cache")
config.environment["XDG_DATA_HOME"] = str(build / "test/data")  # not the user's tuning database
config.environment["OMP_WAIT_POLICY"] = "passive"  # tests share the cores, so none may spin
config.environment["PKG_CONFIG_PATH"] = config.installed_libdir + "/pkgconfig"
config.environment["CMAKE_PREFIX_PATH"] = str(build / "test/installed")

sanitizers = " -fsanitize=address,undefined" if config.sanitized else ""
config.environment["CC"] = config.c_compiler + sanitizers  # for CMake
config.substitutions += [
    ("%python", sys.executable),
    ("%cc", config.c_compiler + sanitizers),
    ("%libdir", str(build / "lib")),
    ("%installed-libdir", config.installed_libdir),
    ("%installed", str(build / "test/installed")),
    ("%root", str(source.parent)),
]

if corpus := os.environ.get("EINKORN_CORPUS"):
    config.available_features.add("corpus")
    config.environment["EINKORN_CORPUS"] = corpus
    config.substitutions.append(("%corpus", corpus))
if "full" in lit_config.params:
    config.available_features.add("full")
    # Downloads need the user's cache, certificates and proxy.
    for name, value in os.environ.items():
        if (
            name == "HOME"
            or name.upper().endswith(("_PROXY", "_CA_BUNDLE"))
            or name.startswith(("HF_", "PIP_", "SSL_"))
        ):
            config.environment[name] = value
    config.environment.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
if (emulator := os.environ.get("EINKORN_ISA_RUN")) and "ISA_RUN_TINYGRAD" in os.environ:
    config.available_features.add("emulator")
    config.substitutions.append(("%isa-run", f"{sys.executable} {emulator}"))
    config.environment["ISA_RUN_TINYGRAD"] = os.environ["ISA_RUN_TINYGRAD"]
if config.sanitized:
    config.available_features.add("sanitized")
programs = ["qemu-aarch64", "qemu-x86_64", "aarch64-linux-gnu-gcc", "dot", "mpirun", "ptxas"]
programs += ["chromium", "dpkg-shlibdeps", "fish", "groff", "vim", "zsh"]
for program in programs:
    if shutil.which(program):
        config.available_features.add(program)
