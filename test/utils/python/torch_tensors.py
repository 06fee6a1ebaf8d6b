# REQUIRES: full
# RUN: %python %s
"""PyTorch's tensors go in and come out with no copy, in the types that NumPy lacks too."""

import einkorn
import torch
from raising import raises

KINDS = {"f32": torch.float32, "bf16": torch.bfloat16, "f8e4m3": torch.float8_e4m3fn}
for name, kind in KINDS.items():
    model = einkorn.compile(
        f"export graph f(x: {name}[2, 2], inout total: {name}[2, 2]) -> (y) {{"
        f" y = {name}(2 * f32(x)); total = {name}(f32(total) + f32(x)); }}"
    )
    x, total = torch.tensor([[1, 2], [3, 4]]).to(kind).T, torch.ones(2, 2).to(kind)
    array, _ = model(x, total)
    y = torch.from_dlpack(einkorn.to_dlpack(array))
    assert y.dtype == kind and y.data_ptr() == array.ctypes.data
    assert y.float().tolist() == [[2, 6], [4, 8]] and total.float().tolist() == [[2, 4], [3, 5]]

with raises(einkorn.InvalidError, "detach"):
    model(torch.ones(2, 2, requires_grad=True), total)
