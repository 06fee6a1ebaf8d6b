"""Runs a command, and prints its seconds and peak megabytes.

A child's peak starts from its parent's, so the parent has to be as small as this.
"""

import resource
import subprocess
import sys
import time

start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-6)
sys.exit(status)
