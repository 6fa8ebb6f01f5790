"""The way to the best model of one rank.

ALS finds only a local minimum, so starts compete in a *contest*: random starts are added until the
best error recurs (`restarts`), and then the winner's least useful terms are exchanged for fresh
ones (`exchange`). A contest is dear, so it is held on a small core of the tensor where that is safe
(`compress`), and cut short when a run is plainly right. The usual way for a large tensor is

    search -> _complete -> _in_core -> _polished

and every other way, a small tensor's among them, ends in `_in_whole`.

Here `whole` and `core` are the `Task` on the tensor and on its core, and a `Run` is a model (its
`stack`) with the sweeps that made it. A run's *margin* (see `terms`) says how far its least useful
term stands above the noise. `cp` searches with the `Haste` called CAREFUL, and `choose_rank` with
BRISK. Each turning is a named condition:

======================  ===================================  =====================================
Where                   the search                           Without it
======================  ===================================  =====================================
compressible            starts from an eigenproblem in a     weak terms are missed
                        core
core_pays               holds the contest in the core        collinear terms take far longer
stands_far_above_noise  ends after one sweep on the whole    easy fits take twice the sweeps
overfits_harmlessly     lets a term on noise stop early      overfitting takes far longer
borne_out               accepts the core's winner            the core's mistakes are kept
is_crowded              exchanges terms on the whole too     too low a rank keeps the wrong terms
has_many_terms          mends its first start at once        a high rank takes longer
has_few_gaps            fills them, to use a core            a few gaps take far longer
has_empty_fibres        holds the model's size down firmly   terms swell under masked scatter
thinly_observed         starts terms on tamed data           terms fit a few large cells
is_stuck                starts again, a term at a time       weak terms are missed under gaps
is_sound                makes no more dear starts            every fit pays for a contest
has_spare_terms         fits one term fewer, and adds zeros  an exact fit has arbitrary terms
cancels                 watches the winner for longer        divergence goes unseen
======================  ===================================  =====================================

``python -m benchmarks.tensor_routes`` measures the last column, and the tests check it.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fitlib.tensor import diagnostics, noise
from fitlib.tensor.data import Constraints, Data, sum_of_squares
from fitlib.tensor.determined import mostly_hidden
from fitlib.tensor.residual import filled, holds_signal, is_stuck
from fitlib.tensor.run import EXACT, Run
from fitlib.tensor.search.compress import Compression, compress, most_cells
from fitlib.tensor.search.exchange import grown, mended, renew, wastes_a_term, with_more
from fitlib.tensor.search.restarts import CAREFUL, Haste, Task
from fitlib.tensor.search.start import algebraic_start, feasible
from fitlib.tensor.stopping import NoiseShare
from fitlib.tensor.terms import CLEAR, overlaps

_RECUR, _RECUR_IN_CORE, _RECUR_SOUND, _RECUR_DOUBTFUL = 2, 4, 3, 5
"""How often the best error must be found: where starts are dear; in a core that left out more than
noise; and where starts are cheap, if the first looked sound and if it did not."""

_STRONG, _RECOVERED = 10, 0.5
"""Terms stand far above the noise from this margin. One sweep has then done all if it gains less
than this much of the margin, in units of one term's share of the noise: on 255 planted tensors
further sweeps then gained less than half a share."""

_LOOSE_TOL = 1e-5
"""A term on noise converges slowly. Where it hardly moves the error, this is tolerance enough."""

_KEPT = 0.9
"""A term is still the same if its squared congruence with its start is above this."""

_CAUTION = 3e-3
"""The most restraint on gaps at random. It is less if one term's share of the cells is."""

_BLIND_FIRST, _BLIND_MOST, _BLIND_COST = 0.1, 2.0, 0.03
"""The restraint on empty fibres: at first, at most, and times the error. The last raises the error
of well-observed terms by less than 0.05%."""

_GUESS_TOL, _FILLS = 1e-3, 3
"""The tolerance for a first guess at a few gaps, and the most times that they are filled. Each time
cuts their squared misfit about a hundredfold."""

_FILL_WHITE, _FILL_ELSE = 0.25, 0.005
"""The misfit that filled gaps may have, as a share of the squared error. Beside white noise it is
only more noise, and moves terms by under half a standard error. Otherwise it could tip a contest."""

_NEARLY_EXACT, _STUCK_EXACT, _FAINT = 1e-8, 1e-4, 1e-3
"""A fit may be exact but for spare terms if it ends below the first error, or is stuck below the
second. A term may be spare if noise of the third size could hide it."""

_OUTCLASSED = 0.01
"""A rival whose error is higher by this share says nothing about whether the terms recur."""


class Found(NamedTuple):
    """The best run on the whole tensor; and the contest that chose it, which may be in a core."""

    run: Run
    task: Task
    runs: list[Run]  # best first


def search(
    data: Data,
    rank: int,
    nonneg: Constraints,
    seed: int,
    n_jobs: int | None,
    haste: Haste = CAREFUL,
    below: Run | None = None,
) -> Found:
    """Find the best model of one rank. The first start adds a term to `below`, if that is given."""
    tol, _ = NoiseShare().thresholds(noise.share(data.shape, data.observed, rank))
    caution = min(noise.parameters(data.shape) / data.observed, _CAUTION)
    if has_empty_fibres(data):
        caution = _BLIND_FIRST
    whole = Task(data, rank, nonneg, tol, caution, haste, seed, n_jobs)
    if below is not None:
        found = _in_whole(whole, whole.converge(with_more(whole, below, 0)))
    elif not compressible(whole):
        found = _in_whole(whole, _without_core(whole))
    elif not core_pays(whole):
        found = _in_whole(whole, whole.converge(_expanded(whole, *_compressed(whole, data))))
    elif data.gaps:
        found = _in_core(whole, *_compressed_with_gaps(whole))
    else:
        found = _in_core(whole, *_compressed(whole, data))
    if has_spare_terms(found.run):
        fewer = search(data, rank - 1, nonneg, seed, n_jobs, haste)
        if fewer.run.exact:
            stack = np.pad(fewer.run.stack, [(0, 1), (0, 0)])
            return fewer._replace(run=fewer.run.continued_as(data, stack))
    return found


def agreement(found: Found) -> float:
    """How nearly the best run from another start has the same terms as the winner."""
    task, best = found.task, found.runs[0]
    runs = found.runs if len(found.runs) > 1 else task.restart(best, _RECUR, lambda run: False)
    rival = next(run for run in runs if run is not best)
    if rival.error > (1 + _OUTCLASSED) * best.error + EXACT:
        rival = renew(task, [rival])[0]
    return diagnostics.agreement(*((None, task.data.unstack(run.stack)) for run in (best, rival)))


def _without_core(whole: Task) -> Run:
    """A first run for a tensor whose sides are no longer than the rank."""
    data = whole.data
    if data.gaps and not has_few_gaps(data):
        return whole.random(0)
    start = Run.begin(data, whole.draw(0))
    if data.gaps:  # zeros in a few gaps do a start no harm, and make its sweeps far cheaper
        rough = _without_core(replace(whole, data=replace(data, gaps=None)))
        start = Run.begin(data, rough.stack, rough.error)
    return mended(whole, start) if has_many_terms(whole) else whole.converge(start)


def _compressed(whole: Task, data: Data, passes: int | None = None) -> tuple[Compression, Run]:
    """Compress the data, and make a first run on their core, from an eigenproblem if possible."""
    compression = compress(data, whole.rank, whole.seed, passes or whole.haste.passes)
    core = _unconstrained(whole, compression.core)
    factors = algebraic_start(core.data, core.rank)
    stack = core.data.stack(factors) if factors else core.draw(0)
    run = core.converge(Run.begin(core.data, stack))
    if has_many_terms(core) and not compression.leaves_noise(run):
        run = mended(core, run)
    return compression, run


def _compressed_with_gaps(whole: Task) -> tuple[Compression, Run]:
    """The same with a model's values in a few gaps, again and again until the core bears them out.

    Zeros serve for the first model's start, and a sweep on the observed cells then forgets them.
    """
    free = _unconstrained(whole, whole.data)
    start = _expanded(free, *_compressed(replace(free, tol=_GUESS_TOL), whole.data, passes=1))
    for _ in range(_FILLS):
        guess = free.converge(start, 1)
        compression, first = _compressed(whole, filled(guess))
        start = _expanded(free, compression, first)
        if fill_holds(guess, start, compression.leaves_noise(first)):
            return compression, first
    return replace(compression, white=False), first


def _in_core(whole: Task, compression: Compression, first: Run) -> Found:
    """Hold the contest in the core."""
    core = _unconstrained(whole, compression.core)

    def will_do(run: Run) -> bool:
        dear = has_many_terms(core) and compression.white
        return compression.leaves_noise(run) or (dear and is_sound(run))

    runs = core.restart(first, _RECUR if compression.white else _RECUR_IN_CORE, will_do)
    if not will_do(runs[0]):
        runs = renew(core, runs)
    return _confirmed(whole, compression, Found(core.finish(runs[0]), core, runs))


def _confirmed(whole: Task, compression: Compression, found: Found) -> Found:
    """Carry the core's winner on in the whole tensor, and hold a contest there if it fails."""
    whole, start = _restrained(whole, found.run), _expanded(whole, compression, found.run)
    run = whole.converge(start, 1)
    if compression.leaves_noise(found.run) and one_sweep_did_all(whole, start, run):
        run = replace(run, met=True)
    elif overfits_harmlessly(whole, run):
        run = whole.converge(run, tol=max(_LOOSE_TOL, whole.tol))
        if run.met and run.terms.margin < CLEAR and not holds_signal(run):
            return found._replace(run=run)
        run = whole.converge(run)
    elif not run.met:
        run = whole.converge(run)

    if is_askew(compression, found.run) or not borne_out(start, run):
        return _in_whole(whole, run)
    if is_crowded(compression) and len(renewed := renew(whole, [run])) > 1:
        return Found(whole.finish(renewed[0]), whole, renewed)
    return found._replace(run=whole.finish(run))


def _in_whole(whole: Task, first: Run) -> Found:
    """Hold the contest on the whole tensor. Only a large one is spared it if a run looks right."""
    if has_empty_fibres(whole.data) and not first.exact:
        whole = _restrained(whole, first)
        first = whole.converge(first.continued_as(whole.data, first.stack))
    if whole.data.gaps and is_stuck(first):
        first = min(first, grown(whole), key=lambda run: run.objective)
    sound = is_sound(first)
    if whole.cheap:
        repeats = _RECUR_SOUND if sound else _RECUR_DOUBTFUL
        runs = whole.restart(first, repeats, lambda run: run.exact)
    else:
        runs = [first] if sound else whole.restart(first, _RECUR, is_sound)
        sound = sound or is_sound(runs[0])
    if not sound and not runs[0].exact:
        runs = renew(whole, runs)
    return Found(whole.finish(runs[0]), whole, runs)


# The conditions. `thinly_observed` and `cancels` are in `restarts`, and `is_stuck` in `residual`.


def compressible(whole: Task) -> bool:
    return whole.data.norm > 0 and max(whole.data.shape) > whole.rank


def core_pays(whole: Task) -> bool:
    data = whole.data
    large = data.values.size * whole.rank >= whole.haste.core_from
    shrinks = most_cells(data.shape, whole.rank) <= data.values.size / 2
    return large and shrinks and (not data.gaps or has_few_gaps(data))


def one_sweep_did_all(whole: Task, start: Run, run: Run) -> bool:
    """Whether the terms stand so far above the noise that a first sweep has finished them.

    What compression lost lies outside the core, where the modes do not interact to first order.
    That is not so of a constraint, or of a firm restraint.
    """
    if any(whole.nonneg) or has_empty_fibres(whole.data) or run.terms.margin < _STRONG:
        return False
    return start.error - run.error < _RECOVERED * run.terms.margin * whole.share * run.error


def overfits_harmlessly(whole: Task, run: Run) -> bool:
    return whole.share < whole.haste.negligible and wastes_a_term(run)


def is_askew(compression: Compression, winner: Run) -> bool:
    """Whether signal is left in the core though none lies outside it, so that its bases are off."""
    return compression.white and not compression.leaves_noise(winner)


def borne_out(start: Run, end: Run) -> bool:
    """Whether the whole tensor has kept each of the core's terms, and needs them all."""
    overlap = partial(overlaps, end.data, start.stack)
    kept = overlap(end.stack) ** 2 > _KEPT * overlap(start.stack) * end.terms.squares
    return bool(kept.all()) and end.terms.margin > CLEAR


def is_crowded(compression: Compression) -> bool:
    """Whether the core may have left out terms as strong as those that it holds."""
    return compression.crowded


def has_many_terms(whole: Task) -> bool:
    """Whether a rank as high as the sides is also a dear one."""
    return whole.data.norm > 0 and not whole.cheap


def has_few_gaps(data: Data) -> bool:
    return data.gaps is not None and data.gaps.few


def fill_holds(guess: Run, run: Run, only_noise: bool) -> bool:
    """Whether the values that `guess` put in the gaps are near enough to those of a later run."""
    misfit = sum_of_squares(run.terms.in_gaps.sum(axis=0) - guess.terms.in_gaps.sum(axis=0))
    return misfit < (_FILL_WHITE if only_noise else _FILL_ELSE) * run.error**2


def has_empty_fibres(data: Data) -> bool:
    return data.gaps is not None and data.gaps.structured


def is_sound(run: Run) -> bool:
    """Whether a run has ended with every term needed, and nothing but noise left."""
    if run.exact:
        return True
    needed = run.met and run.terms.margin > CLEAR and mostly_hidden(run.terms) is None
    return needed and not holds_signal(run)


def has_spare_terms(run: Run) -> bool:
    """Terms to spare in an exact fit can be anything, and may even keep it from converging."""
    nearly_exact = run.error < (_NEARLY_EXACT if run.met else _STUCK_EXACT)
    return len(run.stack) > 1 and nearly_exact and replace(run.terms, error=_FAINT).margin < 1


# The steps between them.


def _unconstrained(whole: Task, data: Data) -> Task:
    """The same task with no constraint, on these data. A core can have none."""
    return replace(whole, data=data, nonneg=(False,) * len(whole.nonneg))


def _expanded(whole: Task, compression: Compression, run: Run) -> Run:
    """A run on the core, as a start on the whole tensor."""
    first, *others = compression.expand(run.stack)
    first *= run.data.norm / whole.data.norm  # filled gaps add to the norm
    stack = whole.data.stack(feasible([first, *others], whole.nonneg))
    if any(whole.nonneg):
        return Run.begin(whole.data, stack, run.error)
    return run.continued_as(whole.data, stack)  # the core's errors are those of the whole tensor


def _restrained(whole: Task, run: Run) -> Task:
    """The task with the firmest restraint on empty fibres that a fit like `run` can bear.

    A term can swell in a gap that no sample covers, to fit flaws at its edge.
    """
    if not has_empty_fibres(whole.data):
        return whole
    return replace(whole, caution=min(_BLIND_MOST, _BLIND_COST / max(run.error, EXACT)))
