"""The standard `onnx.backend` interface. It needs the `onnx` package.

A device is "CPU", or any of einkorn's targets, such as "gfx942".
"""

import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from . import TARGETS, CompileWarning, Error, InvalidError, Model, Signature, load
from ._arrays import Array, as_array

_MOST_MODELS = 8  # that one prepared model keeps compiled


def _target(device: str) -> str:
    return "cpu" if device.upper() in ("CPU", "CPU:0") else device


class BackendRep(base.BackendRep):
    """A model that compiles when it is first run, since its inputs may decide its shapes.

    It compiles again for other input shapes, and for other values of an input that decides one.
    """

    def __init__(self, model: onnx.ModelProto, target: str, options: Mapping[str, Any]) -> None:
        self._content, self._target, self._options = model.SerializeToString(), target, options
        initialised = {tensor.name for tensor in model.graph.initializer}
        self._inputs = [x.name for x in model.graph.input if x.name not in initialised]
        self._known = {x.name for x in model.graph.input}
        self._outputs = [y.name for y in model.graph.output]
        self._result = base.namedtupledict("Outputs", self._outputs)
        self._lock = threading.Lock()
        self._models: list[tuple[object, Model]] = []

    def _name(self, inputs: Any) -> dict[str, Array]:
        if not isinstance(inputs, Mapping):
            listed = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(listed) != len(self._inputs):
                raise TypeError(f"{len(listed)} inputs are given for {self._inputs}")
            inputs = dict(zip(self._inputs, listed, strict=True))
        if unknown := inputs.keys() - self._known:
            raise TypeError(f"the model has no input {min(unknown)!r}")
        if any(isinstance(value, list | tuple) or value is None for value in inputs.values()):
            raise InvalidError("inputs that are sequences or are absent are unsupported")
        return {name: as_array(value, name) for name, value in inputs.items()}

    @staticmethod
    def _key(signature: Signature, inputs: Mapping[str, Array]) -> object:
        fixed = [inputs[name].tobytes() for name in signature.fixed_inputs if name in inputs]
        return {name: array.shape for name, array in inputs.items()}, fixed

    def _model_for(self, inputs: Mapping[str, Array]) -> Model:
        with self._lock:
            for key, model in self._models:
                if key == self._key(model.signature, inputs):
                    return model
            model = Model(self._content, self._target, **{**self._options, "input": inputs})
            self._models = [(self._key(model.signature, inputs), model), *self._models]
            del self._models[_MOST_MODELS:]
            return model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes an array, a list or a dict. The results go by position and by name."""
        named = self._name(inputs)
        model = self._model_for(named)
        fixed = model.signature.fixed_inputs
        results = model.run({name: x for name, x in named.items() if name not in fixed})
        return self._result(*(results[name] for name in self._outputs))


class Backend(base.Backend):
    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> bool:
        """False only for what is unsupported, not for what needs the inputs of a run."""
        try:
            with warnings.catch_warnings(action="ignore", category=CompileWarning):
                load(model, assume_bounds=True)
        except Error as error:
            return "unsupported" not in str(error) and cls.supports_device(device)
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """The keywords are those of `einkorn.compile`."""
        for tolerance in ("rtol", "atol"):  # ONNX's test runner passes these on
            kwargs.pop(tolerance, None)
        return BackendRep(model, _target(device), kwargs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        helper = onnx.helper
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        version = kwargs.pop("opset_version", onnx.defs.onnx_opset_version())
        opsets = {node.domain: 1, "": version}
        model = helper.make_model(
            helper.make_graph([node], "node", ports, results),
            opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return _target(device) in TARGETS


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
