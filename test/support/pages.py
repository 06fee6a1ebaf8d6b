"""Follows a page of the manual as a reader would.

A block of `sh` is run, and one of `text` must be in what was printed since the last. Any other
goes into the file that the words before it name.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path


def blocks(page):
    """For each, the words before it, its language and its text."""
    return re.findall(r"(.*?)^```(\w*)\n(.*?)^```$", Path(page).read_text(), re.S | re.M)


def _saving(before, text):
    if found := re.search(r"Add this to\s+`(.*?)`,\s+after\s+the\s+line\s+with\s+`(.*?)`", before):
        path, anchor = map(shlex.quote, found.groups())
        line = f"$(grep -m1 -nF {anchor} {path} | cut -d: -f1 | grep .)"
        return f"line={line}\nsed -i \"${{line}}r /dev/stdin\" {path} <<'END'\n{text}END"
    verb, path = re.search(r"(Save this as|Append this to)\s+`(.*?)`", before).groups()
    return f"cat {'>' if verb.startswith('Save') else '>>'} {path} <<'END'\n{text}END"


def follow(steps, *preamble):
    """Runs in the current folder, after the shell lines in `preamble`."""
    python = shlex.quote(sys.executable)
    script = [
        'cc() { command $CC "$@"; }',
        f'python() {{ {python} "$@"; }}',
        "lit() { python -c 'import lit.main; lit.main.main()' \"$@\"; }",
        *preamble,
    ]
    script += [
        text if kind == "sh" else _saving(before, text)
        for before, kind, text in steps
        if kind != "text"
    ]
    rest = subprocess.check_output(["bash", "-euc", "\n".join(script)], text=True)
    printed = [text for _, kind, text in steps if kind == "text"]
    assert printed
    for text in printed:
        assert text in rest, f"{text} is not in {rest}"
        rest = rest.partition(text)[2]
