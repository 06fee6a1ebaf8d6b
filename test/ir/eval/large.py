# RUN: %python %s %t
"""The evaluator reads a 2 GiB table in place, and walks a long chain without recursion."""

import resource
import sys
from pathlib import Path

import numpy as np
from commands import call, enter

enter(sys.argv[1])
table = np.lib.format.open_memmap("table.npy", "w+", np.uint8, (65537, 32768))  # a sparse file
table[65536, :3] = [7, 8, 9]
table.flush()
np.save("row", np.array([65536], np.int32))
Path("large.ein").write_text("""
export graph large(table: u8[65537, 32768], row: i32[1]) -> (y) {
  y = i32(slice(gather(table, row, axis=0), axis=1, start=0, stop=3));
  for step in 0..20000 { y = y + 1; }
}""")
resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))
call("einkorn", "run", "large.ein", "--target", "ref", "table=table.npy", "row=row.npy", "-o", ".")
Path("table.npy").unlink()
assert np.load("y.npy").tolist() == [[20007, 20008, 20009]]
assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 1 << 20, "over 1 GiB"
