# RUN: %python %s %t
# RUN: %t cpu 10000 %if full %{ 10000 %} %else %{ 200 %}
# RUN: %t gfx942 100 50
# UNSUPPORTED: sanitized
"""Contexts come and go, and memory does not grow. Sanitizers keep a heap of their own."""

import sys

from c_api import build_with_plugin

build_with_plugin("cycles.c", sys.argv[1])
