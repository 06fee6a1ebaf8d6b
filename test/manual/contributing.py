# REQUIRES: full
# RUN: %python %s %root %t
"""Follows the contributor's page in a copy of the tree. Further arguments go to CMake."""

import shutil
import sys
from pathlib import Path

from commands import call, enter
from pages import blocks, follow

root = Path(sys.argv[1])
enter(sys.argv[2])
for name in call("git", "-C", root, "ls-files").splitlines():
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(root / name, name)
call("cmake", "-B", "build", "-G", "Ninja", "-DEINKORN_WERROR=ON", *sys.argv[3:])
follow(blocks(root / "docs/contributing.md"))
