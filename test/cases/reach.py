# RUN: %python %s %t
"""No name in a downloaded file makes us read outside its folder, or read for ever."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy
from commands import call, enter
from onnx_text import save
from reports import refused

top = enter(sys.argv[1])
W = np.ones(2, "f4")
model = save("(float[2] x) => (float[] y) { y = Add(x, w) }", weights={"w": W})
GRAPH = "export graph g() -> (y) { weight w: f32[2]; y = w; }"
Path("g.ein").write_text(GRAPH)
SHAPE = (
    b"shape: {dimensions: [M], data_spaces: [{name: Z, projection: [M], read_write: true}]}\n"
    b"problem: {shape: gemm_ABZ, M: 1, N: 1, K: 1}\n"
)


def external_data(name):
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = tensor.EXTERNAL
    tensor.external_data.add(key="location", value=name)
    return model.SerializeToString()


def shard(name):
    return json.dumps({"weight_map": {"w": name}}).encode()


def include(name):
    return f"{{{{include_text('{name}')}}}}".encode()


def shape(name):
    return f"problem: {{shape: '{name.removesuffix('.yaml')}', M: 1}}".encode()


# How a file names another, the command, that file's name, and the other's contents.
NAMERS = [
    (external_data, "check", "m.onnx", W.tobytes()),
    (shard, "check g.ein --weights", "m.json", safetensors.numpy.save({"w": W})),
    (include, "check", "m.yaml", SHAPE),
    (shape, "check", "m.yml", SHAPE),
]
home, store = Path("a/b/home"), Path("store")
home.mkdir(parents=True)
store.mkdir()
(home / "link.yaml").symlink_to(top / "far.yaml")
(home / "door").symlink_to(top)
(home / "cached.yaml").symlink_to(top / store / "blob")
os.mkfifo(home / "pipe.yaml")

for naming, command, file, contents in NAMERS:
    owner = home / file
    for path in (home / "near.yaml", Path("far.yaml"), store / "blob"):
        path.write_bytes(contents)
    owner.write_bytes(naming("near.yaml"))
    call("einkorn", *command.split(), owner)
    for name in (
        "../../../far.yaml",
        f"{top}/far.yaml",
        "link.yaml",
        "door/far.yaml",
        "cached.yaml",
    ):
        owner.write_bytes(naming(name))
        refused(f"{command} {owner}", "outside the")
    owner.write_bytes(naming("pipe.yaml"))
    refused(f"{command} {owner}", "is not a")

    # A download cache links each file into one store.
    owner.write_bytes(naming("cached.yaml"))
    owner.symlink_to(top / owner.rename(store / file))
    call("einkorn", *command.split(), owner)

# Timeloop's collections keep their base one folder up. Nothing but YAML is read from there.
for name in ("base.yaml", "secret"):
    (home.parent / name).write_bytes(SHAPE)
(home / "disguised.yaml").symlink_to("../secret")
(home / "p.yaml").write_bytes(include("../base.yaml"))
call("einkorn", "check", home / "p.yaml")
for name in ("../secret", "disguised.yaml"):
    (home / "p.yaml").write_bytes(include(name))
    refused(f"check {home}/p.yaml", "p.yaml:1:1:", "outside the problem's folder")

# Source may name any path, as C does, but only of a regular file.
for statement in ("import", "weights"):
    Path("p.ein").write_text(f'{statement} "{home}/pipe.yaml"; {GRAPH}')
    refused("check p.ein", "p.ein:1:", "not a regular file")

# In a depfile, such a name would be a command or a rule.
for name in ("w;date", "w\nall:"):
    Path(name).write_bytes(W.tobytes())
    Path("m.onnx").write_bytes(external_data(name))
    refused("build m.onnx --target cpu -o out --depfile m.d", "a depfile cannot list")
    assert not Path("m.d").exists()
