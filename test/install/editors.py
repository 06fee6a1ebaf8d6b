# RUN: %python %s %root %installed
"""Both editors' syntax files know each of the lexer's keywords, and each element type."""

import json
import re
import sys
from pathlib import Path

root, prefix = map(Path, sys.argv[1:])
lexer = (root / "frontend/ein/lexer.l").read_text()
keywords = re.findall(r'(?:^|\|)"([a-z]+)"', lexer, re.MULTILINE)
types = re.findall(r'\] = [A-Z]+\("(\w+)"', (root / "ir/types/dtype.c").read_text())
assert {"graph", "false"} <= set(keywords) and "bf16" in types

vim = (prefix / "share/vim/vimfiles/syntax/ein.vim").read_text()
listed = " ".join(re.findall(r"^syntax keyword \w+ (.*)", vim, re.MULTILINE)).split()
assert sorted(listed) == sorted(keywords + types), set(listed) ^ set(keywords + types)

extension = prefix / "share/einkorn/vscode"
manifest = json.loads((extension / "package.json").read_text())["contributes"]
assert json.loads((extension / manifest["languages"][0]["configuration"]).read_text())["comments"]
rules = json.loads((extension / manifest["grammars"][0]["path"]).read_text())["patterns"]
patterns = [rule["match"] for rule in rules if "match" in rule]
for word in keywords + types:
    assert any(re.fullmatch(pattern, word) for pattern in patterns), word
assert not any(re.search(pattern, "weighted") for pattern in patterns)
