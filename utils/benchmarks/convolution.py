"""ResNet's convolutions, one at a time, from and to channels-first tensors.

The peer is OpenBLAS on the equivalent matrix product. Its patches are gathered before the clock
starts, so it does less work than einkorn.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .harness import Array, Case, random_array

PEER = "OpenBLAS"
UNIT = "GFLOP/s"

# channels in, channels out, side of the image, side of the filter, stride
LAYERS = [
    (3, 64, 224, 7, 2),
    (64, 64, 56, 3, 1),
    (64, 128, 56, 3, 2),
    (128, 128, 28, 3, 1),
    (256, 256, 14, 3, 1),
    (512, 512, 7, 3, 1),
    (256, 64, 56, 1, 1),
    (256, 1024, 14, 1, 1),
]


def patches(image: Array, window: int, stride: int) -> Array:
    """[channel, row of the filter, column of the filter] by [output pixel]."""
    pad = window // 2
    padded = np.pad(image, [(0, 0), (pad, pad), (pad, pad)])
    windows = sliding_window_view(padded, (window, window), axis=(1, 2))[:, ::stride, ::stride]
    return np.ascontiguousarray(windows.transpose(0, 3, 4, 1, 2)).reshape(
        len(image) * window**2, -1
    )


def cases() -> Iterator[Case]:
    for inputs, outputs, side, window, stride in LAYERS:
        x, w = random_array(1, inputs, side, side), random_array(outputs, inputs, window, window)
        columns = patches(x[0], window, stride)
        y = np.empty((outputs, columns.shape[1]), np.float32)
        yield Case(
            name=f"{inputs}->{outputs} at {side}, {window}x{window} by {stride}",
            source=f"""export graph g(x: f32{list(x.shape)}) -> (y) {{
                weight w: f32{list(w.shape)};
                y = conv(x, w, stride={stride}, pad={window // 2});
            }}""",
            inputs={"x": x},
            weights={"w": w},
            peer=partial(np.matmul, w.reshape(outputs, -1), columns, out=y),
            work=2e-9 * outputs * columns.size,
        )
