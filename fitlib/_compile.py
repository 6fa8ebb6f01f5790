"""Numba's options for the library's loops.

A loop that Python calls takes `compiled`, or `cached(...)` for other options. Numba's own cache
would run old code after an edit to a callee.
"""

from typing import Any

import numba

from fitlib._cache import cached as cached

njit: Any = numba.njit

OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc"},
}

compiled = cached(**OPTIONS)

inner = njit(**OPTIONS)
"""For a function that only compiled code calls, and that is cached as part of its callers."""

uncounted = njit(**OPTIONS, _nrt=False, forceinline=True)
"""The same without reference counts, which would double the time of a sweep at 6×6×6. It cannot
allocate. `_nrt` is private to Numba, so a new release may change it."""

counted = njit(**OPTIONS, _nrt=True)
"""For a function that calls `np.dot`, which needs the counts, on behalf of one that has none."""

inlined = njit(inline="always")
"""For a short step, or one with a single caller, so that it is not optimised twice."""
