# ruff: noqa: F821 (lit provides `config`)
# mypy: ignore-errors
"""The plugin's tests: `lit build/test`."""

import os
from pathlib import Path

import lit.formats

config.name = "einkorn-example-plugin"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ein"]
config.test_source_root = str(Path(__file__).resolve().parent)
config.environment["PATH"] = os.pathsep.join([*config.tools, os.environ["PATH"]])
config.substitutions.append(("%plugin", f"--load-plugin '{config.plugin}'"))
