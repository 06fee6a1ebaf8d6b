# RUN: %python %s cpu
"""Both attention solvers on rows whose scores are extreme or not finite."""

from attention_rows import add_extreme_rows
from einkorn_run import Cases

cases = Cases()
for pin in ('@solver("cpu-attention", keys=16)', '@solver("cpu-decode", keys=16)'):
    add_extreme_rows(cases, pin, pin)
cases.check()
