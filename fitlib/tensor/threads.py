"""Keep BLAS threads from slowing a search down."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import scipy.linalg  # noqa: F401  (its library must be loaded to be found)
from threadpoolctl import ThreadpoolController

from fitlib.tensor._kernels.products import THREADS_PAY

_owner = threading.Lock()


@contextmanager
def calm_threads(cells: int, rank: int) -> Iterator[None]:
    """Hold to one thread each BLAS library that gains nothing from more in such a fit.

    NumPy and SciPy may each bring a library, whose idle threads spin in the way of the other's.
    SciPy's makes all the large products, and NumPy's only small ones.
    """
    # The limits belong to the whole process, so only one caller at a time may set and restore them.
    if not _owner.acquire(blocking=False):
        yield
        return
    try:
        with _libraries(cells * rank >= THREADS_PAY).limit(limits=1):
            yield
    finally:
        _owner.release()


@cache
def _libraries(numpy_only: bool) -> ThreadpoolController:
    blas = ThreadpoolController().select(user_api="blas")
    paths = [library["filepath"] for library in blas.info()]
    return blas.select(filepath=list(filter(_is_numpys, paths))) if numpy_only else blas


def _is_numpys(path: str) -> bool:
    """Whether a library came in NumPy's wheel: for Linux or Windows, or else for macOS."""
    folders = Path(path).parent.parts
    return folders[-1:] == ("numpy.libs",) or folders[-2:] == ("numpy", ".dylibs")
