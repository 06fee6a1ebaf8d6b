# RUN: %python %s %t.ein
"""Source reads the same however an editor saved it, or the error names the cause."""

import subprocess
import sys
from pathlib import Path

SOURCE = """# Größe
export graph main(`größe`: f32[2]) -> (y) {
  y = -`größe`;  # négatif
}
"""


def parse(data):
    Path(sys.argv[1]).write_bytes(data)
    return subprocess.run(["einkorn", "opt", sys.argv[1]], capture_output=True, check=False)


clean = parse(SOURCE.encode())
assert "y = -`größe`;" in clean.stdout.decode(), clean
for text in (
    "\ufeff" + SOURCE,
    SOURCE.replace("\n", "\r\n"),
    SOURCE.replace(" ", "\t"),
    SOURCE.rstrip(),
    SOURCE + "# no last newline",
):
    assert parse(text.encode()).stdout == clean.stdout, text

for data, words in (
    (SOURCE.encode("utf-16"), "but UTF-16 text"),
    (SOURCE.encode("utf-16-be"), "NUL bytes"),
    (SOURCE.encode("latin-1"), ":1:5: error: byte 0xF6 is not valid here in UTF-8"),
    (b"# \xc0\xaf", "byte 0xC0"),
    (b"# \xed\xa0\x80", "byte 0xED"),
    (b"# \xe2\x82", "byte 0xE2"),
    (SOURCE.replace("\n", "\r").encode(), "lone carriage return"),
    (SOURCE.replace(" = ", "\u00a0= ").encode(), ":3:4: error: stray '\u00a0' (U+00A0)"),
    (("\ufeff$" + SOURCE).encode(), ":1:1: error: stray '$'"),
    (SOURCE.replace("-`", "-`x").replace("\n", "\r\n").encode(), ":3:8: error: unknown name"),
    (SOURCE.rstrip("}\n").encode(), "but the text ends"),
):
    done = parse(data)
    assert done.returncode == 1 and words in done.stderr.decode(errors="replace"), (data, done)
