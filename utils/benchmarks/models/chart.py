"""Draws the suite's ratios as an SVG bar chart."""

import math
from html import escape

LEFT, TOP, WIDTH = 120, 56, 560
BAR, GAP = 12, 10
COLOURS = ["#1f5fa8", "#5fa0d8", "#e0a030"]


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"/>'


def draw(title: str, ratios: dict[str, dict[str, float]]) -> str:
    """`ratios` are by mode, then by model."""
    models = list(dict.fromkeys(model for column in ratios.values() for model in column))
    halves = math.ceil(2 * max(1, *(max(column.values()) for column in ratios.values())))
    unit, pitch = 2 * WIDTH / halves, BAR * len(ratios) + GAP
    bottom = TOP + pitch * len(models)
    width, height = LEFT + WIDTH + 40, bottom + 24
    parts = [box(0, 0, width, height, "white"), text(LEFT, 18, title)]

    for half in range(halves + 1):
        x = LEFT + unit * half / 2
        parts.append(box(x, TOP - GAP, 1, bottom - TOP + GAP, "black" if half == 2 else "#ddd"))
        parts.append(text(x, bottom + 14, f"{half / 2:g}", "middle"))
    for row, model in enumerate(models):
        parts.append(text(LEFT - 8, TOP + pitch * (row + 0.5), model, "end"))
    for place, (mode, column) in enumerate(ratios.items()):
        x = LEFT + 130 * place
        parts += [box(x, 28, BAR, BAR, COLOURS[place]), text(x + BAR + 4, 38, mode)]
        for model, ratio in column.items():
            y = TOP + pitch * models.index(model) + BAR * place
            parts.append(box(LEFT, y, unit * ratio, BAR - 1, COLOURS[place]))
            parts.append(text(LEFT + unit * ratio + 4, y + BAR - 2, f"{ratio:.2f}"))

    size = f'width="{width}" height="{height}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="11">'
    )
    return "\n".join([head, *parts, "</svg>\n"])
