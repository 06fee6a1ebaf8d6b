# RUN: %python %s %root/docs/tutorial.md %t %installed %installed-libdir
"""Follows the tutorial: saves its files, runs its commands, and finds what it says they print.

The first commands install einkorn, so the tests' installed copy stands in for them.
"""

import shlex
import sys

from commands import enter
from pages import blocks, follow

page, folder, installed, libraries = sys.argv[1:]
installing, *steps = blocks(page)
assert "cmake --install" in installing[2]
enter(folder)
follow(steps, f"EINKORN={shlex.quote(installed)}", f"export LIBRARY_PATH={shlex.quote(libraries)}")
