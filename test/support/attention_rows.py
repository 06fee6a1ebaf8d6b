"""Attention over rows whose scores are extreme or not finite."""

import numpy as np

nan, inf, lowest = np.nan, np.inf, np.finfo("f4").min
KEYS = 70


def add_extreme_rows(cases, pin, plain_pin):
    """The first key has the value 2 and the last, in another tile, has 4. All others are masked."""
    rows = [
        ((-inf, -inf), 0),
        ((-1e5, -1e5), 3),
        ((-inf, 0), 4),
        ((0, -inf), 2),
        ((lowest, lowest), 3),
        ((1e30, -1e30), 2),
        ((nan, 0), nan),
        ((-inf, nan), nan),
        ((0, inf), nan),
    ]
    mask = np.full((len(rows), KEYS), -inf, "f4")
    mask[:, [0, -1]] = [scores for scores, _ in rows]
    values = np.zeros((1, KEYS, 2), "f4")
    values[0, 0], values[0, -1] = 2, 4
    zeros = {"q": np.zeros((1, len(rows), 2), "f4"), "k": np.zeros_like(values)}
    wanted = np.array([[[result] * 2 for _, result in rows]], "f4")

    cases.add(f"y = attention(q, k, v, mask) {pin};", wanted, v=values, mask=mask, **zeros)

    # A plain softmax makes NaN of a row that is all masked.
    wanted = wanted.copy()
    wanted[0, 0] = nan
    body = f"""p = softmax(matmul(q, transpose(k, perm=[0, 2, 1])) + mask, axis=2);
              y = matmul(p, v) {plain_pin};"""
    cases.add(body, wanted, v=values, mask=mask, **zeros)

    # PyTorch then takes each NaN as 0. Other queries keep this from sharing the scores of that.
    body = body.replace("matmul(p, v)", "matmul(select(p != p, 0, p), v)")
    cases.add(body, np.nan_to_num(wanted), v=values, mask=mask, q=zeros["q"] + 1, k=zeros["k"])
