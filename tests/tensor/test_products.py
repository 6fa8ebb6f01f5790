"""The compiled products against NumPy's, on sides that are no multiple of their blocks."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fitlib.tensor._kernels.layout import read_only
from fitlib.tensor._kernels.products import gram, multiply

quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@quick
@given(st.integers(1, 11), st.integers(1, 600), st.integers(1, 9), st.booleans())
def test_products_are_numpys(rows, columns, vectors, into_left):
    rng = np.random.default_rng(0)
    matrix, left, right = map(
        rng.standard_normal, [(rows, columns), (vectors, rows), (vectors, columns)]
    )
    expected = (right @ matrix.T, right.copy()) if into_left else (left.copy(), left @ matrix)
    multiply(read_only(matrix), left, right, into_left)
    np.testing.assert_allclose(np.hstack([left, right]), np.hstack(expected), atol=1e-11)


@quick
@given(st.integers(1, 11), st.integers(0, 5), st.integers(0, 40))
def test_gram_matrices_are_numpys(count, start, length):
    vectors = np.random.default_rng(0).standard_normal((count, 50))
    out, part = np.full((count, count), np.nan), vectors[:, start : start + length]
    gram(vectors, (np.uint64(start), np.uint64(start + length)), out)
    np.testing.assert_allclose(np.tril(out), np.tril(part @ part.T), atol=1e-12)
