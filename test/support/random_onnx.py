"""Grows a random, valid ONNX model from a seed. Its steps are in onnx_steps.py.

ONNX Runtime runs each node as it is added, for two values of the size `N`. That gives every value's
shape, and drops the nodes that are not valid. Some models hold f16 in place of f32, and some are
given NaNs and infinities.
"""

import contextlib
import random
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnx_steps import STEPS, Unfit, need

EXTENTS = [1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 9, 17]
DTYPES = ["f4"] * 12 + ["f8", "i4", "i8", "i8", "u1", "i1", "?"]
JOINERS = ("Concat", "Gather", "Reshape", "Expand", "Slice", "Tile", "Pad")
NEWEST_OPSET = 26  # that ONNX Runtime takes
MOST_ELEMENTS, LARGEST, LARGEST_F16 = 6000, 1000, 30

# ONNX does not say what these make of NaNs and infinities, or ONNX Runtime loses them.
FINITE_ONLY = """ArgMax ArgMin Attention Einsum GlobalMaxPool GRU Hardmax LayerNormalization
    LogSoftmax LRN LSTM MaxPool QuantizeLinear ReduceLogSumExp ReduceMax ReduceMin Resize RNN
    ScatterElements ScatterND TopK Upsample""".split()

onnxruntime.set_default_logger_severity(4)


def run_in_runtime(model, feeds):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings)
    return [session.run(None, feed) for feed in feeds]


@dataclass(eq=False)
class Value:
    name: str
    runs: list  # an array for each value of N
    # Every runtime holds the same bits, so it may feed a comparison or a rounding.
    exact: bool = True

    def __post_init__(self):
        first, second = self.runs
        self.dtype, self.rank, self.kind = first.dtype, first.ndim, first.dtype.kind
        self.shape = [a if a == b else None for a, b in zip(first.shape, second.shape, strict=True)]
        self.varying = {(a, b) for a, b in zip(first.shape, second.shape, strict=True) if a != b}
        self.least = list(map(min, first.shape, second.shape))
        self.finite = all(np.isfinite(run).all() for run in self.runs)
        self.largest = max(
            abs(np.float64(run[np.isfinite(run)])).max(initial=0) for run in self.runs
        )

    def port(self, shape):
        code = helper.np_dtype_to_tensor_dtype(self.dtype)
        return helper.make_tensor_value_info(self.name, code, shape)


class Model(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.randint(self.choice([7, 7, 13, 18]), NEWEST_OPSET)
        self.sizes = self.choice([(2, 7), (3, 1), (5, 4), (4, 11), (3, 0)])
        self.inputs, self.weights, self.nodes, self.values = [], [], [], []
        self.count = 0
        self.real = "f2" if self.chance(0.15) else "f4"
        self.wild = self.real == "f4" and self.chance(0.2)
        for _ in range(self.randint(1, 2)):
            dtype = self.choice(DTYPES).replace("f4", self.real)
            self.values.append(self.spoil(self.input(self.some_shape(), dtype)))
        wanted = self.randint(2, 10)
        for _ in range(200):
            if len(self.nodes) < wanted:
                with contextlib.suppress(Unfit):
                    self.choice(STEPS)(self, self.choice(self.values[-self.choice([1, 2, 9]) :]))

    def chance(self, share=0.5):
        return self.random() < share

    def extent(self):
        return 0 if self.chance(0.015) else self.choice(EXTENTS)

    def some_shape(self):
        """None stands for N."""
        shape = [self.extent() for _ in range(self.choice([0, 1, 2, 2, 3, 3, 3, 4, 4, 4, 5]))]
        while np.prod(shape) > MOST_ELEMENTS / 10:
            shape[shape.index(max(shape))] //= 2
        if shape and self.chance():
            shape[self.choice([0, self.randrange(len(shape))])] = None
        return shape

    def array(self, shape, dtype="f4", low=-9, high=9):
        """Floats are quarters, so that ties happen and sums are exact."""
        kind = np.dtype(dtype).kind
        whole = self.numbers.integers(
            max(low, 0) if kind == "u" else low, high, shape, endpoint=True
        )
        return np.asarray({"f": whole / 4, "b": whole > 0}.get(kind, whole)).astype(dtype)

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def input(self, shape, *kind):
        shapes = [[n if extent is None else extent for extent in shape] for n in self.sizes]
        self.inputs.append(Value(self.name("x"), [self.array(each, *kind) for each in shapes]))
        return self.inputs[-1]

    def spoil(self, x):
        for run in x.runs if self.wild and x.kind == "f" else []:
            for _ in range(min(run.size, self.randint(1, 3))):
                run.flat[self.randrange(run.size)] = self.choice([np.nan, np.inf, -np.inf])
        x.__post_init__()
        return x

    def weight(self, array):
        array = np.asarray(array, np.int64 if isinstance(array, list) and not array else None)
        for old in self.weights:
            if old.dtype == array.dtype and np.array_equal(old.runs[0], array):
                return old
        self.weights.append(Value(self.name("w"), [array, array]))
        return self.weights[-1]

    def operand(self, shape, dtype="f4"):
        """A value that there is already, a weight or an input."""
        shape = list(shape)
        suited = [v for v in self.values + self.weights if (v.shape, v.dtype) == (shape, dtype)]
        if suited and self.chance():
            return self.choice(suited)
        if None in shape or self.chance(0.3):
            return self.input(shape, dtype)
        return self.weight(self.array(shape, dtype))

    def proto(self, nodes, inputs, weights, results):
        graph = helper.make_graph(nodes, "g", inputs, results)
        graph.initializer.extend(numpy_helper.from_array(w.runs[0], w.name) for w in weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)

    def place(self, op, inputs, options):
        """Makes each option an attribute or an input, as the opset has it. Others are dropped."""
        need(onnx.defs.has(op, self.opset))
        schema = onnx.defs.get_schema(op, self.opset)
        options = {name: value for name, value in options.items() if value is not None}
        attributes = {name: options[name] for name in options if name in schema.attributes}
        need(not any(isinstance(value, Value) for value in attributes.values()))
        need(all(np.size(value) for value in attributes.values()))
        inputs = [*inputs, *(options.get(port.name) for port in schema.inputs[len(inputs) :])]
        while inputs and inputs[-1] is None:
            inputs.pop()
        inputs = [v if v is None or isinstance(v, Value) else self.weight(v) for v in inputs]
        plain = {
            k: v.tolist() if isinstance(v, np.generic | np.ndarray) else v
            for k, v in attributes.items()
        }
        return inputs, plain

    def add(self, op, /, *inputs, results=1, rounds=False, **options):
        """Gives the first result."""
        inputs, attributes = self.place(op, inputs, options)
        names = [self.name("v") for _ in range(results)]
        node = helper.make_node(op, [v.name if v else "" for v in inputs], names, **attributes)
        given = list(dict.fromkeys(filter(None, inputs)))
        need(op not in FINITE_ONLY or all(v.finite for v in given))
        # A dim never broadcasts, so it meets no other, nor a number that it is in one run only.
        varying = {e for v in given for e in v.varying}
        varying |= {e for v in given for e in v.shape if {(e, 1), (1, e)} & varying}
        need(len(given) < 2 or op in JOINERS or len(varying) < 2)
        fed = [v for v in given if v not in self.weights]
        alone = self.proto(
            [node],
            [v.port(v.shape) for v in fed],
            [v for v in given if v not in fed],
            [helper.make_empty_tensor_value_info(name) for name in names],
        )
        try:
            onnx.shape_inference.infer_shapes(alone, check_type=True, strict_mode=True)
            runs = run_in_runtime(alone, [{v.name: v.runs[i] for v in fed} for i in range(2)])
        except Exception as error:  # ONNX Runtime's errors have no other base
            raise Unfit from error
        for first, second in zip(*runs, strict=True):
            need(first.ndim == second.ndim <= 6 and max(first.size, second.size) <= MOST_ELEMENTS)
        made = [Value(name, arrays) for name, *arrays in zip(names, *runs, strict=True)]
        for y in made:
            need(y.finite or (self.wild and all(v.exact or not v.finite for v in given)))
            need(y.largest <= (LARGEST_F16 if y.dtype == "f2" else LARGEST))
            if y.kind == "f":
                y.exact = not rounds and all(v.exact for v in given)
                y.exact &= not any((64 * np.float64(run) % 1 > 0).any() for run in y.runs)
        self.values += made
        self.nodes.append(node)
        return made[0]

    def finish(self):
        """The model and two feeds. Its results are what nothing uses, and a few other values."""
        used = {name for node in self.nodes for name in node.input}
        results = [v for v in self.values if v.name not in used or self.chance(0.1)]
        used |= {v.name for v in results}
        inputs = [v for v in self.inputs if v.name in used]
        model = self.proto(
            self.nodes,
            [v.port(["N" if extent is None else extent for extent in v.shape]) for v in inputs],
            [v for v in self.weights if v.name in used],
            [v.port([None] * v.rank) for v in results],
        )
        return model, [{v.name: v.runs[i] for v in inputs} for i in range(2)]
