# RUN: %python %s
"""Dims are read off the inputs, and what does not fit is refused with its values."""

import numpy as np
from einkorn_run import TARGETS, run


def ones(*shape):
    return np.ones(shape, np.float32)


def refused(source, inputs, *messages):
    try:
        run(source, inputs, "cpu")
    except RuntimeError as error:
        assert all(message in str(error) for message in ("status 1", *messages)), error
    else:
        raise AssertionError(f"accepted: {source}")


def graph(parameters, prelude=""):
    return f"""dim N in 1..=20; dim M in 0..=9; {prelude}
export graph g({parameters}) -> (y) {{ y[i < N] = i + 100 * M; }}"""


def dims(source, inputs, *options):
    y = run(source, inputs, "cpu", options)["y"]
    return len(y), y[0] // 100


assert dims(graph("a: f32[2 * N, M + 1]"), {"a": ones(14, 4)}) == (7, 3)
assert dims(graph("a: f32[N * M], b: f32[30 - N]"), {"a": ones(20), "b": ones(25)}) == (5, 4)
assert dims(graph("a: f32[N // 2, M], b: f32[N + M]"), {"a": ones(3, 2), "b": ones(9)}) == (7, 2)
assert dims(graph("a: f32[N]"), {"a": ones(3)}, "-D", "M=8") == (3, 8)
assert dims(graph("a: f32[N]", "require M < N;"), {"a": ones(3)}, "--random") == (3, 2)

VAST = """
dim N in 1..=1 << 29;
export graph g() -> (y) { square[i < N, j < N] = i + j; y[] = square[N - 1, 0] + 1; }
"""
assert run(VAST, {}, "cpu", ["--random"])["y"] == 1 << 13

# The simulator and the reference stop at 200 million points, though nothing here is large.
LONG = """
dim N in 1..=1 << 30;
export graph g() -> (y) { unused[] = sum[i < N](i); y[] = N; }
"""
assert run(LONG, {}, "cpu", ["--random"])["y"] == 1 << 30
assert run(LONG, {}, "gfx942", ["--random"])["y"] == 1 << 27

refused(graph("a: f32[N]"), {"a": ones(3)}, "do not say what dim 'M' is", "-D M=")
refused(graph("a: f32[N // 2, M]"), {"a": ones(3, 2)}, "do not say what dim 'N' is")
refused(graph("a: f32[N, M]"), {"a": ones(21, 2)}, "graph.ein:2:", "N = 21 is outside its range")
refused(graph("a: f32[2 * N, M]"), {"a": ones(7, 2)}, "no N in 1..=20 makes 2 * N equal 7")
refused(graph("a: f32[N, M, N]"), {"a": ones(3, 2, 4)}, "axis 2 must be 3, since N = 3")
refused(graph("a: f32[N, M, 5]"), {"a": ones(3, 2, 4)}, "is f32[3, 2, 4]", "takes f32[N, M, 5]")
refused(graph("a: f32[N, M]"), {"a": ones(3)}, "is f32[3], but the graph takes f32[N, M]")
refused(graph("a: f16[N, M]"), {"a": ones(3, 2)}, "is f32[3, 2], but the graph takes f16[N, M]")
refused(
    graph("a: f32[N, M]", "require N % 4 == 0;"),
    {"a": ones(6, 2)},
    "graph.ein:1:",
    "requires N % 4 == 0, but N = 6",
)

# An `inout` parameter is a result, whether it is written or not, and whatever is empty.
CACHE = """
dim S in 0..=3;
export graph g(inout cache: f32[4, 2], inout idle: f32[2], part: f32[S, 2]) -> (total, same) {
  cache = store(cache, part, at=[1, 0]);
  total = reduce_sum(part, axes=[0]);
  same = part;
}
"""
for target in TARGETS:
    for rows in (0, 2):
        cache, part = np.arange(8, dtype=np.float32).reshape(4, 2), -ones(rows, 2)
        results = run(CACHE, {"cache": cache, "idle": ones(2), "part": part}, target)
        cache[1 : 1 + rows] = part
        wanted = {"cache": cache, "idle": ones(2), "total": part.sum(axis=0), "same": part}
        assert all(np.array_equal(results[name], wanted[name]) for name in wanted), (
            target,
            results,
        )
