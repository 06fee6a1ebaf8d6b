"""Checks that Python code raises."""

from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def raises(kind, says):
    """Gives an object whose `error` is then the exception."""
    caught = SimpleNamespace()
    try:
        yield caught
    except kind as error:
        assert says in str(error), f"{error!r} does not say {says!r}"
        caught.error = error
    else:
        raise AssertionError(f"no {kind.__name__} was raised")
