# RUN: %python %s %t
"""Whatever a model calls its parts, each format holds the names as text, inside our folder."""

import html.parser
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import yaml
from commands import call, enter
from onnx_text import normal, save
from reports import record

enter(sys.argv[1])
HOSTILE = "../*/ ??/\n#error \r\"'`\\N <script>&amp;</script>{{a}} ${name} %s: - [é\x1b\u2028\x85\\"
NAME = {key: key + HOSTILE for key in ("x", "w", "h", "y", "N", "node")} | {"y": HOSTILE}

model = save(
    "(float[N,4] x) => (float[] y) { h = MatMul(x, w) y = Softmax(h) }", weights={"w": normal(4, 4)}
)
graph = model.graph
graph.input[0].type.tensor_type.shape.dim[0].dim_param = NAME["N"]
for part in (*graph.input, *graph.output, *graph.initializer):
    part.name = NAME[part.name]
for node in graph.node:
    node.name = NAME["node"]
    node.input[:], node.output[:] = (
        map(NAME.get, list(node.input)),
        map(NAME.get, list(node.output)),
    )
MODEL = HOSTILE.replace("/", "") + ".onnx"
onnx.save(model, MODEL)
Path("out").mkdir()


def einkorn(command, *more):
    words = [*command.split(), MODEL, "-D", f"{NAME['N']}=1..=4", *more]
    return subprocess.check_output(["einkorn", *words])


def text(path):
    return Path(path).read_bytes().decode()


# C, with its comments and strings.
einkorn("build --target cpu --main --emit llvm -o out")
sources = sorted(Path("out").glob("*.c"))
call(*os.environ["CC"].split(), "-std=c99", "-Wall", "-Werror", "-fsyntax-only", *sources)
call("llvm-as", *Path("out").glob("*.ll"), "-o", "/dev/null")

# Our own formats.
wanted = json.loads(einkorn("run --random --target ref --json"))[0]["results"]
assert list(wanted) == [HOSTILE]
einkorn("run --random -o out --trace out/run.json")
for command in ("import -o out/g.ein", "opt -o out/g.einb"):
    einkorn(command)
    again = record("run", command.split()[-1], "--random", "--target", "ref")
    assert again["results"] == wanted, command

# JSON and timelines.
for command in ("check", "stats", "explain", "deps --all --trace out/deps.json --dot out/deps.dot"):
    assert json.loads(einkorn(command, "--json"))[0]["file"] == MODEL
einkorn("export chakra -o out/g")
call("einkorn", "deps", "out/g.0.et", "--trace", "out/et.json", "--dot", "out/et.dot")
for name in ("run", "deps", "et"):
    events = json.loads(text(f"out/{name}.json"))["traceEvents"]
    assert any(HOSTILE in event["name"] for event in events), events

# YAML.
einkorn("opt --format yaml -o out/dump.yml")
assert yaml.safe_load(text("out/dump.yml"))["results"][0]["name"] == HOSTILE
einkorn("export timeloop -o out")
(problem,) = Path("out").glob("*.yaml")
assert list(yaml.safe_load(text(problem))) == ["problem"]
assert record("stats", problem)["macs"] == 64

# DOT.
einkorn("opt --format dot -o out/dump.dot")
for path in Path("out").glob("*.dot") if shutil.which("dot") else ():
    drawn = call("dot", "-Tsvg", path)
    assert "\\N &lt;script&gt;&amp;amp;&lt;/script&gt;" in drawn, (path, drawn)


# HTML.
class Page(html.parser.HTMLParser):
    scripts, words = 0, ""

    def handle_starttag(self, tag, _):
        self.scripts += tag == "script"

    def handle_data(self, data):
        self.words += data


einkorn("explain --html -o out/g.html")
page = Page()
page.feed(text("out/g.html"))
assert page.scripts == 1 and "<script>&amp;</script>" in page.words

assert sorted(os.listdir()) == sorted([MODEL, "model.onnx", "out"])
