# RUN: %python %s %t
# RUN: %t
"""A failed allocation is EK_NO_MEMORY, in a plugin too. With sanitizers, nothing may leak."""

import sys

from c_api import build_with_plugin

build_with_plugin("allocations.c", sys.argv[1], "-Wl,--wrap=malloc,--wrap=calloc")
