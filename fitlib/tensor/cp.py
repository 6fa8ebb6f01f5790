"""The best decomposition of a given rank."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from fitlib.tensor.data import prepare
from fitlib.tensor.model import CPFit
from fitlib.tensor.parallel import checked_jobs
from fitlib.tensor.result import result
from fitlib.tensor.search.route import search
from fitlib.tensor.search.start import seed_from
from fitlib.tensor.threads import calm_threads


def cp(
    X: ArrayLike,
    rank: int,
    *,
    nonneg: bool | str | Iterable[bool | int | str] = False,
    rng: Any = 0,
    n_jobs: int | None = None,
) -> CPFit:
    """Decompose a tensor into the sum of `rank` rank-one terms that fits it best.

    Parameters
    ----------
    X : array_like
        A real tensor with three modes or more. NaN or masked cells are left out of the fit, but
        every slice must have an observed cell. An xarray DataArray's labels go into the plots.
    rank : int
        The number of terms.
    nonneg : bool, or list of modes
        Keep the factors at zero or above: in every mode if True, or in those listed by number or by
        name, as in ``nonneg=[1, 2]``. One bool for each mode will also do.
    rng : int or numpy.random.Generator
        The source of the random starts. The default makes the result reproducible.
    n_jobs : int, optional
        Workers for the starts after the first, as in joblib, whose `parallel_config` is obeyed.
        The same starts are used whatever their number. A small problem uses no workers.

    Returns
    -------
    CPFit
        The model, which unpacks as ``weights, factors``. Check its `status` and `notes`.

    See Also
    --------
    choose_rank : Find the rank.
    als : The plain algorithm, from one start.

    Notes
    -----
    **Method.** The tensor is compressed to a core with sides near `rank`, where an eigenproblem
    gives a first start. Runs use the sweep of `als` with Nesterov's momentum, and stop at the
    threshold of the default `NoiseShare`; a non-negative factor is refitted a term at a time. A fit
    to a large tensor is accepted at once if it leaves nothing but white noise. Otherwise up to 11
    random starts are added, until the best error has recurred. Then, for as long as it helps, the
    least useful terms are exchanged for fresh ones. All this is done on the core if the whole
    tensor then bears out the result, and on the whole tensor if not: `fitlib.tensor.search.route`
    has the map. There, a first start that may be wasting a term while its residual holds one is
    made again, a term at a time. The winning run may make 5,000 more sweeps. No search of this kind
    can promise the global minimum. If fewer terms fit the data exactly, the spare ones get weight
    0. While cells times terms are under three million, BLAS is held to one thread.

    **Missing cells.** While the model is sought in the core, a few gaps are filled by regression on
    other cells of their fibres, and then by the model if need be. The last sweeps solve for each
    index on its observed cells alone. A term could then grow without bound where nothing is
    observed, so the squared error is multiplied by a factor that rises with the model's size. For a
    model of the data's size this is at most 1.003 if cells are missing at random. If whole fibres
    are missing, as under masked scatter, the restraint is as firm as it can be without raising the
    error of well-observed terms by 0.05%; at an error of 0.02, that shrinks a slice that is 95%
    missing by 1%, which `CPFit.scores` undoes. An exact fit stays exact, and `error` is the misfit
    alone. If the gaps leave terms or cells free, the status is UNDETERMINED.

    **Limits.** At most 2³¹ − 1 cells. The rank may be at most 1,000, and no more than the product
    of all sides but the longest, which fits any tensor. A rank that needs over 8.6 GB of working
    memory (or the tensor's own size, if that is more) is refused. A complete float64 tensor that
    fills one block of memory, in any order, is not copied; other types and strided views are copied
    once. A few missing cells take one or two copies, and many take about two; or five, if they hide
    most of some slices. Beyond that, a fit needs about `rank` times the rows and columns of the
    tensor's squarest unfolding, and a few dozen copies of the factors.

    References
    ----------
    Mitchell, Ye and De Sterck, "Nesterov acceleration of alternating least squares for
    canonical tensor decomposition: momentum step size selection and restart mechanisms",
    Numerical Linear Algebra with Applications (2020), doi:10.1002/nla.2297.

    Gillis and Glineur, "Accelerated multiplicative updates and hierarchical ALS algorithms
    for nonnegative matrix factorization", Neural Computation 24 (2012) 1085-1105.

    Examples
    --------
    >>> import numpy as np, fitlib
    >>> rng = np.random.default_rng(1)
    >>> X = np.einsum("ir,jr,kr->ijk", *rng.standard_normal((3, 20, 3)))
    >>> noisy = X + 0.1 * rng.standard_normal(X.shape)
    >>> noisy[rng.random(X.shape) < 0.6] = np.nan
    >>> fit = fitlib.cp(noisy, 3)
    >>> fit.status, [factor.shape for factor in fit.factors]
    (Status.CONVERGED, [(20, 3), (20, 3), (20, 3)])
    >>> bool(np.std(fit.to_tensor() - X) < 0.03)
    True
    """
    data = prepare(X)
    rank, bounds = data.checked_rank(rank), data.checked_nonneg(nonneg)
    with calm_threads(data.values.size, rank):
        found = search(data, rank, bounds, seed_from(rng), checked_jobs(n_jobs))
        return result(found.run, bounds)
