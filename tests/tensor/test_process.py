"""A fit leaves the process as it found it: BLAS threads, multiprocessing and the screen."""

import importlib
import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from jupyter_client.manager import run_kernel
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

import fitlib
from benchmarks.tensor_problems import planted
from fitlib.tensor import progress, threads

X = planted(0, (14, 12, 10), 3, 0.1)[0]


def blas_threads():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


@pytest.fixture
def two_threads():
    """Every BLAS library at two threads, with no Python thread in control of them."""
    importlib.import_module("scipy.linalg")  # loads its own
    libraries = ThreadpoolController().select(user_api="blas")
    if not len(libraries):
        pytest.skip("this BLAS has no threads to set")
    with ThreadPoolExecutor(1) as pool:  # control ends with the thread
        limit = pool.submit(libraries.limit, limits=2).result()
    assert blas_threads() == {2}
    yield
    with limit:
        pass


def test_blas_threads_are_held_and_given_back(two_threads):
    with threads.calm_threads(X.size, 4):
        assert blas_threads() == {1}
    assert blas_threads() == {2}
    with ThreadPoolExecutor(3) as pool:
        errors = set(pool.map(lambda _: round(fitlib.cp(X, 4).error, 10), range(12)))
    assert (blas_threads(), len(errors)) == ({2}, 1)


def test_other_threads_can_still_limit_blas(two_threads):
    def limited():
        with threadpool_limits(1, "blas"):
            return blas_threads()

    fitlib.cp(X, 3)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {1}


@pytest.mark.parametrize(
    ("path", "numpys"),
    [
        ("site-packages/numpy.libs/libscipy_openblas64_.so", True),
        ("site-packages/numpy/.dylibs/libscipy_openblas64_.dylib", True),
        ("site-packages/scipy/.dylibs/libscipy_openblas.dylib", False),
        ("envs/numpy/lib/libopenblas.so", False),
    ],
)
def test_numpys_own_blas_is_recognised(path, numpys):
    assert threads._is_numpys(path) is numpys


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_only_a_long_job_shows_a_bar(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "DELAY", 1e6)
    fitlib.choose_rank(X, 4)
    assert sys.stderr.getvalue() == ""
    monkeypatch.setattr(progress, "DELAY", 0)
    fitlib.choose_rank(X, 4)
    assert "rank/s" in sys.stderr.getvalue()


@pytest.mark.parametrize("stream", [None, io.StringIO()])
def test_no_bar_goes_where_no_one_watches(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY", 0)
    assert fitlib.choose_rank(X, 4).rank == 3
    assert stream is None or stream.getvalue() == ""


SCAN = """
import numpy as np, fitlib, fitlib.tensor.progress
fitlib.tensor.progress.DELAY = 0
scan = fitlib.choose_rank(np.ones((3, 3, 3)), 2)
"""


def test_a_bar_leaves_no_lock_or_thread():
    code = f"""
import multiprocessing, sys, threading
sys.stderr.isatty = lambda: True
{SCAN}
multiprocessing.set_start_method("spawn")
assert threading.active_count() == 1
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "rank/s" in done.stderr


def test_a_notebook_shows_a_bar_to_a_reader_and_keeps_nothing():
    def shown(reader):
        messages = []
        reply = kernel.execute_interactive(
            SCAN, allow_stdin=reader, output_hook=messages.append, timeout=120
        )
        assert reply["content"]["status"] == "ok"
        assert "stream" not in [message["msg_type"] for message in messages]
        return [m["content"]["data"]["text/plain"] for m in messages if "data" in m["content"]]

    with run_kernel() as kernel:
        first, *_, last = shown(reader=True)
        assert ("rank/s" in first, last) == (True, "")
        assert shown(reader=False) == []
