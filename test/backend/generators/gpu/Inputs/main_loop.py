"""Counts the instructions in the first loop of an assembly listing, and checks the counts."""

import argparse
import re
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("listing", type=Path)
parser.add_argument("--matrix", type=int, required=True)
parser.add_argument("--others-at-most", type=int, required=True)
options = parser.parse_args()

loop = re.search(r"^(\.LBB\w+):.*?s_cbranch\w+ \1$", options.listing.read_text(), re.M | re.S)
instructions = re.findall(r"^\t([a-z]\w+)", loop[0], re.M)
matrix = sum(name.startswith(("v_mfma", "v_wmma")) for name in instructions)
others = len(instructions) - matrix
print(f"{matrix} matrix instructions and {others} others")
assert matrix == options.matrix and others <= options.others_at_most
