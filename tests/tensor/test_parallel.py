"""Long jobs: workers, a cluster and Ctrl-C."""

import signal
import subprocess
import sys
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from distributed.comm.tcp import TCP
from numba import typeof

import fitlib
from benchmarks.tensor_problems import planted
from fitlib.tensor.data import prepare
from fitlib.tensor.search.compress import compress

X = planted(0, (14, 12, 10), 3, 0.1)[0]
GAPPED = planted(1, (70, 60, 50), 3, 0.1, missing=0.1)[0]  # large enough for workers


def assert_same(fits, others):
    for fit, other in zip(fits, others, strict=True):
        np.testing.assert_allclose(fit.errors, other.errors, rtol=1e-9)
        np.testing.assert_allclose(fit.to_tensor(), other.to_tensor(), atol=1e-7)
        assert fit.status is other.status


@pytest.mark.parametrize("tensor", [X, GAPPED])
def test_workers_change_nothing(tensor):
    assert_same([fitlib.cp(tensor, 4, n_jobs=2)], [fitlib.cp(tensor, 4)])
    assert_same(fitlib.choose_rank(tensor, 3, n_jobs=2).fits, fitlib.choose_rank(tensor, 3).fits)


@pytest.mark.parametrize("missing", [0.01, 0.3])
def test_a_workers_read_only_copy_needs_no_compiling(tmp_path, missing):
    data = prepare(planted(1, (20, 20, 20), 3, 0.1, missing=missing)[0])
    kind = typeof(data.problem())
    joblib.dump(data, tmp_path / "data")
    assert (
        typeof(joblib.load(tmp_path / "data", mmap_mode="r").problem()).types[:2] == kind.types[:2]
    )


@pytest.mark.parametrize("rank", range(1, 7))
@pytest.mark.parametrize("shape", [(40, 40, 40), (60, 30, 3), (20, 20, 20, 20)])
def test_rounding_does_not_decide_the_core(shape, rank):
    """Workers may round differently, and random starts are drawn in the core's coordinates."""
    tensor = planted(2, shape, 3, 0.3)[0]
    jitter = 1 + 1e-14 * np.random.default_rng(0).standard_normal(tensor.shape)
    one, other = (
        compress(prepare(values), rank, 0).core.values for values in (tensor, tensor * jitter)
    )
    np.testing.assert_allclose(one, other, atol=1e-7)


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster) as client:
        yield client


def test_a_dask_cluster_takes_the_ranks(client):
    with get_task_stream() as stream, joblib.parallel_config("dask"):
        scan = fitlib.choose_rank(X, 5)
    assert len({task["worker"] for task in stream.data}) == 2
    assert scan.rank == 3
    assert_same(scan.fits, fitlib.choose_rank(X, 5).fits)


def test_a_dask_cluster_is_sent_the_tensor_once(client, monkeypatch):
    async def counted(comm, message, *args, **kwargs):
        size = await write(comm, message, *args, **kwargs)
        sizes.append(size)
        return size

    tensor, sizes, write = planted(0, (60, 60, 60), 6, 0.1)[0], [], TCP.write
    monkeypatch.setattr(TCP, "write", counted)
    with joblib.parallel_config("dask"):
        fitlib.choose_rank(tensor, 6)
    assert (
        1 < sum(sizes) / tensor.nbytes < 3.5
    )  # to the scheduler, and from there to each of two workers


@pytest.mark.parametrize("call", [fitlib.cp, fitlib.choose_rank])
@pytest.mark.parametrize(("n_jobs", "error"), [(0, ValueError), (1.5, TypeError)])
def test_bad_n_jobs_is_named(call, n_jobs, error):
    with pytest.raises(error, match="n_jobs"):
        call(X, 3, n_jobs=n_jobs)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_run_that_would_not_end():
    code = """
import signal, numpy as np, fitlib
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).standard_normal((30, 30, 30))
fitlib.als(X, 5, max_sweeps=1)
print(flush=True)
fitlib.als(X, 5, stop=None, max_sweeps=10**12)
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code], stdout=pipe, stderr=pipe) as child:
        try:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=30)[1]
        finally:
            child.kill()
