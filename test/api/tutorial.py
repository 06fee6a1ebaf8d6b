# RUN: %python %s %root/docs/tutorial.md %t %installed %installed-libdir
"""Follows the tutorial: saves its files, runs its commands, and finds what it says they print.

The first commands install einkorn, so the tests' installed copy stands in for them.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

page, folder, installed, libraries = map(Path, sys.argv[1:])
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir(parents=True)

script = [
    f"EINKORN={shlex.quote(str(installed))}",
    f"export LIBRARY_PATH={shlex.quote(str(libraries))}",
    'cc() { command $CC "$@"; }',
    f"lit() {{ {shlex.quote(sys.executable)} -c 'import lit.main; lit.main.main()' \"$@\"; }}",
]
printed = []
blocks = re.findall(r"(.*?)^```(\w*)\n(.*?)^```$", page.read_text(), re.S | re.M)
assert "cmake --install" in blocks[0][2]
for before, kind, text in blocks[1:]:
    if kind == "sh":
        script.append(text)
    elif kind == "text":
        printed.append(text)
    else:
        name = re.search(r"Save this as `(.*?)`", before)[1]
        script.append(f"cat > {name} <<'END'\n{text}END")

command = ["bash", "-euc", "\n".join(script)]
rest = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout
assert len(printed) == 4
for text in printed:
    assert text in rest, f"{text} is not in {rest}"
    rest = rest.partition(text)[2]
