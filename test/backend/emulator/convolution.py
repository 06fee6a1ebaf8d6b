# REQUIRES: emulator
# RUN: %python %s "%cc" "%isa-run" gfx942
"""The machine code of two convolutions with packed weights: from an image, then channels last."""

import numpy as np
from emulator import check, random
from numpy.lib.stride_tricks import sliding_window_view

SOURCE = """
export graph model(x: f16[2, 3, 13, 11]) -> (y) {
  weight first: f16[32, 3, 3, 3];
  weight second: f16[20, 32, 3, 3];
  t = conv(x, first, stride=2, pad=1) @solver("contract-mma");
  y = conv(relu(t), second, pad=1) @solver("contract-mma");
}
"""


def convolve(image, kernel, stride):
    padded = np.pad(image.astype("f8"), [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = sliding_window_view(padded, (3, 3), axis=(2, 3))[:, :, ::stride, ::stride]
    return np.einsum("bcpqrs,ocrs->bopq", windows, kernel).astype("f2")


x = random(1, "f2", 2, 3, 13, 11)
first, second = random(2, "f2", 32, 3, 3, 3), random(3, "f2", 20, 32, 3, 3)
y = convolve(np.maximum(convolve(x, first, 2), 0), second, 1)
check(SOURCE, {"x": x}, {"y": y}, weights={"first": first, "second": second})
