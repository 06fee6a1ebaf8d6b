# RUN: %cc -shared -fPIC -I%root/include %S/Inputs/plugin.c %root/examples/plugin/op.c \
# RUN:   -o %t.so -L%libdir -leinkorn
# RUN: %python %s %t.so
"""A plugin's op survives bytecode, typed or not, and is asked for by name where it is missing."""

import pickle
import sys

import einkorn
from raising import raises

SOURCE = "export graph f(a: f32[1, 2], b: f32[1, 2]) -> (y) { y = distances(a, b, squared=true); }"
written = einkorn.load(SOURCE, load_plugin=sys.argv[1])
for graph in (written, written.run_passes("shapes")):
    copy = pickle.loads(pickle.dumps(graph))
    assert "distances(a, b, squared=true)" in str(copy)
    assert einkorn.compile(copy)([[3, 4]], [[0, 0]]) == 25
    with raises(einkorn.InvalidError, "uses the op 'distances', which is not known here"):
        einkorn.compile(bytes(graph))

# Once it is lowered, nothing of the plugin is left.
assert einkorn.compile(bytes(written.run_passes("shapes,lower")))([[3, 4]], [[0, 1]]) == 18
