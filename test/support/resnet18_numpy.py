"""ResNet-18 in NumPy, as a second opinion on examples/resnet18.ein."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(x, size, stride, fill):
    padded = np.pad(x, [(0, 0), (0, 0)] + [(size // 2, size // 2)] * 2, constant_values=fill)
    return sliding_window_view(padded, (size, size), axis=(2, 3))[:, :, ::stride, ::stride]


def layers():
    """The names of each convolution and its norm, with the shape of its weight."""
    yield "conv1", "bn1", (64, 3, 7, 7)
    for layer in range(1, 5):
        out, before = 32 << layer, max(16 << layer, 64)
        for block in (f"layer{layer}.0", f"layer{layer}.1"):
            yield f"{block}.conv1", f"{block}.bn1", (out, before, 3, 3)
            yield f"{block}.conv2", f"{block}.bn2", (out, out, 3, 3)
            if before != out:
                yield f"{block}.downsample.0", f"{block}.downsample.1", (out, before, 1, 1)
            before = out


def seeded_weights(random):
    weights = {
        "fc.weight": random.normal(0, 0.05, (1000, 512)),
        "fc.bias": random.normal(0, 0.1, 1000),
    }
    for conv, norm, shape in layers():
        weights[f"{conv}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for name in ("weight", "running_var"):
            weights[f"{norm}.{name}"] = random.uniform(0.5, 1.5, shape[0])
        for name in ("bias", "running_mean"):
            weights[f"{norm}.{name}"] = random.normal(0, 0.2, shape[0])
    return {name: values.astype(np.float32) for name, values in weights.items()}


def logits(weights, image):
    def layer(x, conv, norm, stride):
        w = weights[f"{conv}.weight"].astype(np.float64)
        y = np.tensordot(windows(x, w.shape[-1], stride, 0), w, axes=([1, 4, 5], [1, 2, 3]))
        y = (y - weights[f"{norm}.running_mean"]) / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        return (y * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]).transpose(0, 3, 1, 2)

    x = np.maximum(layer(image, "conv1", "bn1", 2), 0)
    x = windows(x, 3, 2, -np.inf).max(axis=(4, 5))
    for block in (f"layer{number}.{half}" for number in range(1, 5) for half in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        y = np.maximum(layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks), 0)
        y = layer(y, f"{block}.conv2", f"{block}.bn2", 1)
        if shrinks:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = np.maximum(x + y, 0)
    return x.mean(axis=(2, 3)) @ weights["fc.weight"].T + weights["fc.bias"]
