"""The way to the best model of one rank.

ALS finds only a local minimum, so starts compete in a *contest*: random starts are added until the
best error recurs (`restarts`), and then the winner's least useful terms are exchanged for fresh
ones (`exchange`). A contest is dear, so it is held on a small *core* of the tensor where that is
safe (`core`), and cut short when a run is plainly right. The usual way for a large tensor is

    search -> core.first_run -> _in_core -> _confirmed

A scan's second try at a rank starts in `_from_below`, and may end there. Every other way, a small
tensor's among them, ends in `_in_whole`.

A `Task` is a fitting problem, here on the `whole` tensor or on its core. A `Run` is a model with
the sweeps that made it. Its *margin* (see `terms`) says how far its least useful term stands above
the noise. The module `conditions` defines each turning:

===================  ===================================  =====================================
Where                the search                           Without it
===================  ===================================  =====================================
compressible         starts from an eigenproblem in a     unequal terms take far longer
                     core
core_pays            holds the contest in the core        collinear terms take far longer
has_room             levels the core's terms for a start  levelled misfits drown weak terms
has_few_gaps         fills them (`regress`) for a core    a few gaps take far longer
zeros_will_do        begins random starts on zeros there  a few gaps slow a contest
is_nearly_right      keeps the model that filled them     the core is solved twice
fill_holds           fills them no more                   the gaps are filled four times
is_dear              mends its first start at once        a high rank takes longer
one_sweep_did_all    ends after one sweep on the whole    easy fits take twice the sweeps
overfits_harmlessly  lets a term on noise stop early      overfitting takes far longer
borne_out            accepts the core's winner            the core's mistakes are kept
is_crowded           exchanges terms on the whole too     too low a rank keeps the wrong terms
has_empty_fibres     holds the model's size down firmly   terms swell under masked scatter
thinly_observed      starts terms on the cells' roots     terms fit a few large cells
is_stuck             starts again, a term at a time       weak terms are missed under gaps
may_be_knotted       does so even if no term is idle      weak terms are missed at a high rank
is_sound             makes no more dear starts            every fit pays for a contest
all_agree            exchanges no terms                   small fits take far longer
may_creep            watches the winner for longer        a pause passes for the end
has_spare_terms      fits one term fewer, and adds zeros  an exact fit has arbitrary terms
===================  ===================================  =====================================

``python -m benchmarks.tensor_routes`` measures the last column, and the tests check it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fitlib._checks import Floats
from fitlib.tensor import noise
from fitlib.tensor.data import Constraints, Data
from fitlib.tensor.residual import filled
from fitlib.tensor.run import EXACT, Run
from fitlib.tensor.search import conditions as when
from fitlib.tensor.search import core
from fitlib.tensor.search.compress import Compression
from fitlib.tensor.search.exchange import ROUGH, grown, mended, renew, with_more
from fitlib.tensor.search.restarts import CAREFUL, Haste, Task
from fitlib.tensor.stopping import NoiseShare

_RECUR = 2
"""How often the best error must be found where starts are dear, or the tensor's noise is white."""

_RECUR_IN_CORE = 4
"""The same in a core that left out more than noise, where local minima are many."""

_RECUR_SOUND, _RECUR_DOUBTFUL = 3, 5
"""The same where starts are cheap: if the first looked sound, and if it did not."""

_LOOSE_TOL = 1e-5
"""A term on noise converges slowly. Where it hardly moves the error, this is tolerance enough."""

_RESTRAINT = 3e-3
"""The most restraint on gaps at random. It is less if one term's share of the cells is."""

_FIBRES_FIRST, _FIBRES_MOST, _FIBRES_COST = 0.1, 2.0, 0.03
"""The restraint on empty fibres: at first, at most, and times the error. The last raises the error
of well-observed terms by less than 0.05%."""

_OUTCLASSED = 0.01
"""A rival whose error is higher by this share says nothing about whether the terms recur."""


class Found(NamedTuple):
    """The best run on the whole tensor; and the contest that chose it, which may be in a core."""

    run: Run
    task: Task
    runs: list[Run]  # best first, one from each start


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
    restraint = min(noise.parameters(data.shape) / data.observed, _RESTRAINT)
    if when.has_empty_fibres(data):
        restraint = _FIBRES_FIRST
    whole = Task(data, rank, nonneg, tol, restraint, haste, seed, n_jobs)

    if below is not None:
        found = _from_below(whole, with_more(whole, below, 0))
    elif not when.compressible(whole):
        found = _in_whole(whole, _without_core(whole))
    elif when.core_pays(whole):
        found = _in_core(whole, *core.first_run(whole))
    else:
        found = _in_whole(whole, whole.converge(core.expanded(whole, *core.first_run(whole))))

    if haste.tries_fewer and when.has_spare_terms(found.run):
        fewer = search(data, rank - 1, nonneg, seed, n_jobs, haste)
        if fewer.run.exact:
            stack = np.pad(fewer.run.stack, [(0, 1), (0, 0)])
            return fewer._replace(run=fewer.run.continued_as(data, stack))
    return found


def rival(found: Found) -> Run:
    """The best run from another start than the winner's, which is made now if there was none."""
    task, best = found.task, found.runs[0]
    runs = found.runs
    if len(runs) == 1:  # a term on noise does not recur, however many starts are made
        runs = task.restart(best, 1 if when.wastes_a_term(best) else _RECUR, lambda run: False)
    run = next(run for run in runs if run is not best)
    enough = (1 + _OUTCLASSED) * best.error + EXACT
    if run.error > enough:
        run = renew(task, run)
    in_core = task.data is not found.run.data  # elsewhere the winner may itself have been grown
    return grown(task) if run.error > enough and in_core else run


def _in_core(whole: Task, compression: Compression, first: Run) -> Found:
    """Hold the contest in the core, which is spared it if a run there leaves only noise."""
    task = whole.unconstrained(compression.core)
    dear_and_white = when.is_dear(task) and compression.white

    def will_do(run: Run) -> bool:
        return compression.leaves_noise(run) or (dear_and_white and when.is_sound(run))

    runs = task.restart(first, _RECUR if compression.white else _RECUR_IN_CORE, will_do)
    if not will_do(runs[0]):
        runs[0] = renew(task, runs[0])
    return _confirmed(whole, compression, Found(task.finish(runs[0]), task, runs))


def _confirmed(whole: Task, compression: Compression, found: Found) -> Found:
    """Carry the core's winner on in the whole tensor, and hold a contest there if it fails."""
    in_core = found.run
    whole, start = _restrained(whole, in_core), core.expanded(whole, compression, in_core)
    if not whole.data.gaps and not any(whole.nonneg):
        start = in_core.continued_as(whole.data, start.stack)  # it has the same error on both
    run = whole.converge(start, 1)
    if compression.leaves_noise(in_core) and when.one_sweep_did_all(whole, start, run):
        run = replace(run, met=True)
    elif when.overfits_harmlessly(whole, run):
        run = _loose(whole).converge(run)
        if when.only_overfits(run):
            return found._replace(run=run)
        run = whole.converge(run)
    elif not run.met:
        run = whole.converge(run)

    if not when.borne_out(compression, in_core, start, run):
        return _in_whole(whole, run)
    if when.is_crowded(whole, compression) and (renewed := renew(whole, run)) is not run:
        return Found(whole.finish(renewed), whole, [renewed])
    return found._replace(run=whole.finish(run))


def _in_whole(whole: Task, first: Run) -> Found:
    """Hold the contest on the whole tensor. Only a large one is spared it if a run looks right."""
    if when.has_empty_fibres(whole.data) and not first.exact:
        whole = _restrained(whole, first)
        first = whole.converge(first.continued_as(whole.data, first.stack))
    sound = when.is_sound(first)
    if not sound and when.is_stuck(first):
        first = min(first, grown(whole), key=lambda run: run.objective)
        sound = when.is_sound(first)
    if whole.cheap:
        repeats = _RECUR_SOUND if sound else _RECUR_DOUBTFUL
        runs = whole.restart(first, repeats, lambda run: run.exact)
        sound = sound or when.all_agree(runs)
    else:
        runs = [first] if sound else whole.restart(first, _RECUR, when.is_sound)
        sound = sound or when.is_sound(runs[0])
    if not sound and not runs[0].exact:
        runs[0] = renew(whole, runs[0])
    return Found(whole.finish(runs[0]), whole, runs)


def _from_below(whole: Task, start: Run) -> Found:
    """Carry on a fit that has been given one more term. If that only finds noise, it is done."""
    if when.is_dear(whole):
        loose = _loose(whole)
        if when.only_overfits(start := loose.converge(start)):
            return Found(start, loose, [start])
    return _in_whole(whole, whole.converge(start))


def _without_core(whole: Task) -> Run:
    """A first run for a tensor whose sides are all shorter than the rank, or that is all zeros."""
    data = whole.data

    def on(version: Data, stack: Floats, error: float = 1.0) -> Run:
        task, start = replace(whole, data=version), Run.begin(version, stack, error)
        return mended(task, start) if when.is_dear(task) else task.converge(start)

    if not data.gaps:
        return on(data, whole.draw(0))
    if not when.has_few_gaps(data):
        return whole.random(0)
    # Sweeps are far cheaper without gaps. So put zeros in them, and then a rough model's values.
    zeros = replace(whole, data=replace(data, gaps=None))
    run = zeros.converge(Run.begin(zeros.data, whole.draw(0)), tol=ROUGH)
    guess = whole.converge(Run.begin(data, run.stack, run.error), 1)
    with filled(data, guess.terms.fill) as complete:
        run = on(complete, guess.stack)
    return on(data, run.stack, run.error)


def _loose(whole: Task) -> Task:
    """The task with a tolerance that leaves a term on noise rough."""
    return replace(whole, tol=max(_LOOSE_TOL, whole.tol))


def _restrained(whole: Task, run: Run) -> Task:
    """The task with the firmest restraint on empty fibres that a fit like `run` can bear.

    A term can swell in a gap that no sample covers, to fit flaws at its edge.
    """
    if not when.has_empty_fibres(whole.data):
        return whole
    return replace(whole, restraint=min(_FIBRES_MOST, _FIBRES_COST / max(run.error, EXACT)))
