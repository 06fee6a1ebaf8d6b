# RUN: %python %s %root %t
"""Every page is listed, its links lead somewhere, its flags exist, and its whole programs load."""

import re
import sys
from pathlib import Path

from commands import call, enter
from pages import blocks

root = Path(sys.argv[1])
enter(sys.argv[2])
readme, manual = root / "README.md", sorted(root.glob("docs/*.md"))
options = (root / "utils/command/options.def").read_text()
flags = set(re.findall(r'^EK_OPTION\(\w+, +"(.*?)"', options, re.M))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```$", "", page.read_text())


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


for page in manual:
    assert f"](docs/{page.name})" in readme.read_text(), f"the README does not list {page.name}"

for page in [readme, *manual]:
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (page, path, anchor)

    for command in re.findall(r"(?:^|[`$] ?)einkorn [a-z]+ ([^`#|&\n]*)", page.read_text(), re.M):
        unknown = set(re.findall(r" --([a-z-]+)", command)) - flags
        assert not unknown, (page, unknown)

    # Printed IR and fragments are left out: a program starts with a global, and exports a graph.
    for number, (_, kind, text) in enumerate(blocks(page)):
        if not kind and re.match(r"dim |const |weights |export ", text) and "export graph" in text:
            Path(f"{page.stem}.{number}.ein").write_text(text)

call("einkorn", "check", *Path().glob("*.ein"))
