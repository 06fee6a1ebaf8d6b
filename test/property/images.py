# RUN: %python %s --seeds 0 6
# UNSUPPORTED: sanitized
"""Random image networks: layouts, joins, shuffles and folded scales, under random plans."""

import argparse
import random
import subprocess
import sys


class Network:
    """A tensor is its name and its channels. All have the same pixels."""

    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.lines = []

    def weight(self, *shape):
        self.lines.append(f"weight w{len(self.lines)}: f32{list(shape)};")
        return f"w{len(self.lines) - 1}"

    def define(self, text, channels):
        self.lines.append(f"t{len(self.lines)} = {text};")
        return f"t{len(self.lines) - 1}", channels

    def groups_of(self, channels):
        return self.draw.choice([g for g in (2, 3, 4) if channels % g == 0] or [1])

    def conv(self, x, channels, outputs=None):
        groups = self.groups_of(channels) if not outputs and self.draw.random() < 0.3 else 1
        outputs = outputs or groups * self.draw.choice([3, 8, 11, 16, 24, 34, 80])
        side = self.draw.choice([1, 3, 3])
        w = self.weight(outputs, channels // groups, side, side)
        bias = self.weight(outputs)
        return self.define(f"conv({x}, {w}, {bias}, pad={side // 2}, groups={groups})", outputs)

    def depthwise(self, x, channels):
        side, step = self.draw.choice([(3, 1), (3, 2), (5, 1)])
        w = self.weight(channels, 1, side, side)
        window = f"pad={side // 2 * step}, dilation={step}"
        return self.define(f"relu(conv({x}, {w}, {window}, groups={channels}))", channels)

    def pool(self, x, channels):
        op = self.draw.choice(["max_pool(", "avg_pool("])
        return self.define(f"{op}{x}, window=3, stride=1, pad=1)", channels)

    def shuffle(self, x, channels):
        shuffled = self.define(f"shuffle({x}, groups={self.groups_of(channels)})", channels)
        return self.draw.choice([self.depthwise, self.pool])(*shuffled)

    def scale(self, x, channels):
        a, b, c, d = (self.weight(channels, 1, 1) for _ in range(4))
        return self.define(f"relu(({x} * {a} + {b}) * {c} + {d})", channels)

    def join(self, x, channels):
        steps = [self.conv, self.conv, self.pool, lambda *same: same]
        parts = [self.draw.choice(steps)(x, channels) for _ in range(self.draw.randint(2, 3))]
        names, sizes = zip(*parts, strict=True)
        return self.define(f"concat({', '.join(names)}, axis=1)", sum(sizes))

    def residual(self, x, channels):
        return self.define(f"{x} + {self.conv(x, channels, channels)[0]}", channels)

    def text(self):
        draw = self.draw
        channels = draw.choice([1, 3, 8, 20])
        shape = [draw.choice(["1", "2", "B"]), channels, draw.randint(1, 11)]
        shape.append(draw.choice([2, 7, 9, 12, "W"]))
        steps = [self.conv, self.depthwise, self.shuffle, self.scale, self.join, self.residual]
        tensor = self.conv("x", channels)
        for _ in range(draw.randint(2, 4)):
            tensor = draw.choice(steps)(*tensor)
        last = draw.choice(["{}", "max_pool({}, window=3, stride=2, pad=1)"]).format(tensor[0])
        return PRELUDE + "\n".join(
            [f"export graph g(x: f32[{', '.join(map(str, shape))}]) -> (y) {{"]
            + [*self.lines, f"y = {last};", "}"]
        )


PRELUDE = """dim B in 1..=3; dim W in 1..=10;
op shuffle(x: f32[N, C, P, Q]; groups: int) -> (y) {
  apart = reshape(x, [N, groups, C // groups, P, Q]);
  y = reshape(transpose(apart, perm=[0, 2, 1, 3, 4]), [N, C, P, Q]);
}
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, nargs=2, required=True)
parser.add_argument("--target", default="cpu")
arguments = parser.parse_args()
failed = False
for seed in range(*arguments.seeds):
    source = Network(seed).text()
    command = ["einkorn", "verify", "-", "--target", arguments.target, "--threads", "3"]
    command += ["--scramble", str(seed)] if seed % 2 else []
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    if done.returncode:
        print(f"seed {seed}:\n{source}\n{done.stderr}")
        failed = True
sys.exit(failed)
