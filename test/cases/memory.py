# RUN: rm -rf %t && %python %s %t
"""Results that are other values, and offsets past 32 bits."""

import sys
from pathlib import Path

import numpy as np
from einkorn_run import TARGETS, run
from safetensors.numpy import save_file

work = Path(sys.argv[1])
work.mkdir()

x, w = np.arange(5, dtype=np.float32), np.full(5, 7, np.float32)
save_file({"w": w}, work / "w.safetensors")
COPIES = """
export graph g(x: f32[5]) -> (times_one, same, first, second, stored) {
  weight w: f32[5];
  times_one = x * 1;
  same = x;
  first = x + w;
  second = first;
  stored = w;
}
"""
for target in TARGETS:
    got = run(COPIES, {"x": x}, target, ["--weights", work / "w.safetensors"])
    wanted = {"times_one": x, "same": x, "first": x + w, "second": x + w, "stored": w}
    np.testing.assert_equal(got, wanted)

# The file is sparse: only its last row takes up room. A GPU would need a whole copy, so
# wide_offsets.ein checks its code instead.
row = (np.arange(32768) % 251).astype(np.uint8)
table = np.lib.format.open_memmap(work / "table.npy", "w+", np.uint8, (65537, 32768))
table[-1] = row
table.flush()
GATHER = """
export graph g(table: u8[65537, 32768], rows: i32[3]) -> (picked, last) {
  picked = gather(table, rows, axis=0);
  last[j] = table[65536, j];
}
"""
rows = np.array([65536, 0, -1], np.int32)
got = run(GATHER, {"rows": rows}, "cpu", [f"table={work / 'table.npy'}"])
np.testing.assert_equal(got, {"picked": np.stack([row, 0 * row, row]), "last": row})
(work / "table.npy").unlink()
