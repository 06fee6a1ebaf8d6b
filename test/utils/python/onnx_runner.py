# REQUIRES: full
# RUN: %python %s
"""ONNX's own test runner drives `einkorn.backend`, over the node tests of a few operators."""

import unittest
import warnings

import einkorn.backend
import onnx.backend.test

with warnings.catch_warnings(action="ignore"):
    runner = onnx.backend.test.BackendTest(einkorn.backend, __name__)
runner.include(r"^test_(add|basic_conv|gemm|reshape|slice|softmax_axis|top_k|where)\w*_cpu$")
suite = unittest.defaultTestLoader.loadTestsFromTestCase(
    runner.test_cases["OnnxBackendNodeModelTest"]
)
result = unittest.TextTestRunner().run(suite)
assert result.wasSuccessful() and result.testsRun - len(result.skipped) >= 40
