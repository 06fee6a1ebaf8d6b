"""The memory of whole networks, and their time to a first result, beside ONNX Runtime."""

import re

from .harness import Settings, Unavailable


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    try:
        from .models.footprint import run
    except ModuleNotFoundError as error:
        raise Unavailable(f"{error.name} is not installed; add --full") from error
    run(pattern, settings)
