# UNSUPPORTED: sanitized
# RUN: %python %s %root/docs/first-model.md %t
"""Follows the page. Its first commands install einkorn, which the tests have already."""

import sys

from commands import enter
from pages import blocks, follow

installing, *steps = blocks(sys.argv[1])
assert "utils/quickstart" in installing[2]
enter(sys.argv[2])
follow(steps)
