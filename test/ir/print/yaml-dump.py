# RUN: %python %s
"""The YAML dump loads, with a document for each graph, and names that stay text."""

import subprocess

import yaml

SOURCE = r"""
export graph no(`1e3`: f32[2], inout `a: "b"\x0a#é`: i8[]) -> (null) {
  first = -`1e3`;
  null = cumsum(`1e3`, axis=0) @after(first) @solver("generic");
}
export graph empty() -> () {}
"""
command = ["einkorn", "opt", "-", "-p", "shapes", "--format", "yaml"]
text = subprocess.run(command, input=SOURCE.encode(), capture_output=True, check=True).stdout
first, second = yaml.safe_load_all(text)

assert first["graph"] == "no"
assert first["inputs"] == [
    {"name": "1e3", "node": "%0"},
    {"name": 'a: "b"\n#é', "node": "%1", "inout": True},
]
assert first["results"][0] == {"name": "null", "node": "%3"}
assert first["nodes"][3] == {
    "id": "%3",
    "name": "null",
    "op": "cumsum",
    "type": "f32[2]",
    "inputs": ["%0"],
    "after": ["%2"],
    "arguments": {"arg0": "%0", "axis": "0", "after": "[%2]"},
    "comments": ['@solver("generic")'],
}
assert second == {"graph": "empty", "inputs": [], "results": [], "nodes": []}
