"""Language-model decode beside llama.cpp. A case is named as in "135M, int4"."""

import re

from ..harness import Settings, Unavailable


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    try:
        from .suite import run
    except ModuleNotFoundError as error:
        raise Unavailable(f"{error.name} is not installed; add --full") from error
    run(pattern, settings)
