"""Run independent tasks through joblib."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fitlib._checks import whole_number


def spread[Result](
    task: Callable[[Any], Result], items: Sequence[Any], n_jobs: int | None, unit: str
) -> Iterator[Result]:
    """Yield `task(item)` for each item, in order, with a progress bar that counts in `unit`.

    Items are sent one batch for the workers at a time, so a caller who has seen enough can stop
    early and leave nothing running.
    """
    from joblib import effective_n_jobs  # slow to import, as is tqdm

    from fitlib.tensor.progress import progress_bar

    workers = effective_n_jobs(n_jobs)
    # Even for one worker, joblib would fix multiprocessing's start method for the whole process.
    results = map(task, items) if workers == 1 else _in_batches(task, items, n_jobs, workers)
    with progress_bar(len(items), unit) as bar:
        for result in results:
            bar.update()
            yield result


def _in_batches(task: Any, items: Sequence[Any], n_jobs: int | None, size: int) -> Iterator[Any]:
    from joblib.parallel import Parallel, delayed, get_active_backend

    if client := getattr(get_active_backend()[0], "client", None):
        # The task holds the tensor, which joblib would send to a Dask cluster with every item.
        [task] = client.scatter([task], broadcast=True, hash=False)
    with Parallel(n_jobs) as parallel:
        for first in range(0, len(items), size):
            batch = items[first : first + size]
            yield from parallel(delayed(operator.call)(task, item) for item in batch)


def checked_jobs(n_jobs: Any) -> int | None:
    """Refuse a bad `n_jobs` at once, even if the work turns out to need no workers."""
    if n_jobs is None:
        return None
    if whole_number(n_jobs, "n_jobs", -(2**31)) == 0:
        raise ValueError("n_jobs must not be 0: give a number of workers, or -1 for all")
    return int(n_jobs)
