"""The cost of making a context of the C API, and of destroying it."""

import ctypes
import re
import time

from .harness import Settings, Unavailable

COUNT = 10_000


def report(pattern: re.Pattern[str], settings: Settings) -> None:
    title = "create and destroy a context"
    path = settings.einkorn.parents[1] / "lib/libeinkorn.so"
    if not pattern.search(title):
        return
    if not path.exists():
        raise Unavailable(f"{path} does not exist")
    library = ctypes.CDLL(str(path))
    create, destroy = library.ek_context_create, library.ek_context_destroy
    create.restype = ctypes.c_void_p
    destroy.argtypes = [ctypes.c_void_p]

    def measure() -> float:
        """All are alive at once, so none reuses another's memory. Python's own time counts too."""
        start = time.perf_counter()
        for context in [create() for _ in range(COUNT)]:
            destroy(context)
        return (time.perf_counter() - start) / COUNT

    print(f"\n{'C API':<36}{'µs':>10}")
    print(f"{title:<36}{min(measure() for _ in range(settings.rounds)) * 1e6:10.2f}")
