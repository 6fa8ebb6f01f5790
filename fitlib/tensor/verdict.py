"""The rule that picks a rank from the evidence of a scan, and the doubts about its pick.

**The rule.** The terms seem to end where their strength drops by the largest factor, if that is 2
or more, and otherwise at the last fit whose core is consistent. Add terms until two in a row take
no more than white noise would give, or until four have faded since the later of those ranks. If
they ended in white noise, the rank is the last that stands clear of the two after it. If they
faded, it is that seeming end, less any terms that cancel.

Four details refine it. A scan goes further while terms still cut deep (`DEEP_CUT`). Drops that
nearly tie go to the higher rank (`TIE`). The first term's drop is discounted, since that term takes
the mean (`MEAN`). And past a clear drop, a faint term counts only if its fit is consistent or it
stands twice as clear.

So the data say how far to look, and `max_rank` does not. And the choice reads only the best fit of
each rank: how the other starts fared is luck, and counts among the doubts.

References
----------
The drop in strength is the growth ratio of Ahn and Horenstein (2013), Econometrica 81, 1203-1227,
with terms for eigenvalues. It is defined in the manual of the R package dcce:
https://www.rdocumentation.org/packages/dcce/versions/0.4.2/topics/.ahn_horenstein_gr

Core consistency is due to Bro and Kiers (2003), Journal of Chemometrics 17, 274-286. It is defined
in the manual of the R package multiway: https://rdrr.io/cran/multiway/man/corcondia.html
"""

from collections.abc import Sequence
from dataclasses import dataclass

from fitlib.tensor.status import Status
from fitlib.tensor.terms import OPPOSED

NOISE = 1.2
"""A term this weak may be white noise. Those stay under 1, unless the fit below was stuck."""

SMALL_CUT = 0.9
"""A ratio of errors above this. In a tiny tensor a true term can be weak, but it cuts deeper."""

DEEP_CUT = 0.8
"""A ratio below this takes over a third of the squared error. Just after such a term a drop may be
about to show, so a scan has twice the patience."""

STEP, CLEAR_STEP = 1.6, 3.2
"""The factor by which a term stands clear of white noise, since coloured noise fades in smaller
steps; and that asked of a faint term far past a clear drop, which may only follow a stuck fit."""

DROP, CLEAR_DROP = 2.0, 5.0
"""The least fall in strength that can mark the last term, and the least that leaves no doubt."""

TIE = 1.3
"""Small drops within this factor tie. The last wins, since a term left out distorts the rest."""

MEAN = 5.0
"""The first term's drop is divided by this: it takes the data's mean, so is strong at any rank."""

PATIENCE = 4
"""Fading fits that end a scan. Below the true rank of overlapping terms, three in a row occur."""

LAPSE = 8
"""A drop that so many consistent fits follow lay between large terms and small ones."""

CONSISTENT = 70.0
"""The core consistency above which a fit's terms do not need to mix."""

RECURS = 0.9
"""The agreement above which two starts found the same terms."""


@dataclass(frozen=True)
class Evidence:
    """What the best fit of one rank shows.

    Attributes
    ----------
    rank : int
    error : float
        The fit's relative error.
    ratio : float
        That error over the error of the rank below (1 for rank 0).
    predicted : float
        The ratio if the new term's parameters took only their share of white noise:
        ``sqrt((cells - rank * p) / (cells - (rank - 1) * p))`` for p parameters a term.
    strength : float
        What the new term took from the error, over the most that a term takes from white noise.
    agreement : float
        The congruence of the least alike pair of terms from the best two starts; 1 if they agree.
        In a large tensor they are compared in its core, before any constraint.
    collinearity : float
        The largest absolute cosine between two columns of one factor matrix.
    core_consistency : float
        In per cent; near 100 if no term needs to mix with another.
    status : Status
    congruence : float
        That of the pair of terms where it is largest in size; near -1 if they cancel.
    """

    rank: int
    error: float
    ratio: float
    predicted: float
    strength: float
    agreement: float
    collinearity: float
    core_consistency: float
    status: Status
    congruence: float

    @property
    def stable(self) -> bool:
        """Whether the fit converged to terms that another start found too."""
        return self.status is Status.CONVERGED and self.agreement > RECURS


type Rows = Sequence[Evidence]
"""The evidence for ranks 1, 2, and so on."""


def has_ended(rows: Rows) -> bool:
    """Whether the terms have run out, so that no higher rank need be fitted."""
    if len(rows) < 2 or rows[-1].strength < NOISE <= rows[-2].strength:
        return False
    if all(row.strength < NOISE and row.ratio > SMALL_CUT for row in rows[-2:]):
        return True
    deep = any(row.ratio < DEEP_CUT and row.strength >= NOISE for row in rows[-2:])
    # A rising strength means that a last term is near. One that cancels is twice as bad a sign.
    later = range(max(_last_consistent(rows), _seeming_end(rows), 1), len(rows))
    fading = [rows[k] for k in later if rows[k].strength < rows[k - 1].strength]
    return sum(1 + (row.congruence < OPPOSED) for row in fading) >= PATIENCE * (1 + deep)


def choose(rows: Rows) -> int:
    """The rank, by the rule at the head of this file."""
    drops, rank = _drops(rows), _seeming_end(rows)
    while rank and rows[rank - 1].congruence < OPPOSED:
        rank -= 1
    if not _only_noise(rows[-2:]):
        return rank
    steps = [k for k in drops if k > rank and _stands_clear(rows, k, STEP)]
    if rank and drops.get(rank, 0.0) >= CLEAR_DROP:
        # Past a clear drop, a stuck fit can pass for white noise, and the next for a faint term.
        near = range(rank + 1, max(_last_consistent(rows), rank + 1) + 1)
        trusted = [k for k in near if rows[k - 2].strength >= NOISE]
        steps = [k for k in steps if k in trusted or _stands_clear(rows, k, CLEAR_STEP)]
    return max(steps, default=rank)


def is_decided(rows: Rows, max_rank: int) -> bool:
    """Whether the terms have run out, or no further row could bring the rank down to `max_rank`.

    A drop is known two rows later, and the rule never steps down past a fit that does not cancel.
    """
    firm = any(row.congruence >= OPPOSED for row in rows[max_rank:-1])
    return has_ended(rows) or (firm and choose(rows) > max_rank)


def ends_clearly(rows: Rows, rank: int) -> bool:
    """Whether the next two terms are far weaker than this one, or are white noise."""
    drops = _drops(rows)
    return rank in drops and (drops[rank] >= CLEAR_DROP or _only_noise(rows[rank : rank + 2]))


def grounds(rows: Rows, rank: int) -> str:
    """Why `choose` picked this rank."""
    if _only_noise(rows[rank : rank + 2]):
        if not rank:
            return "No term takes more from the data than it would from noise."
        return f"Term {rank} stands above the noise, and later terms take no more than noise."
    if not rank:
        return "No term stands out from the others."
    if _drops(rows).get(rank, 0.0) < DROP:
        return f"Rank {rank} is the highest whose terms hold together."
    drop = rows[rank - 1].strength / max(row.strength for row in rows[rank : rank + 2])
    return (
        f"Term {rank} is {drop:.0f} times as strong as the next two. Those fit more than white "
        "noise would allow, as is usual in measured data."
    )


def doubts(rows: Rows, rank: int) -> list[str]:
    """What speaks against a rank. This has no say in the choice."""
    found = []
    if not ends_clearly(rows, rank):
        found.append("the terms fade, with no clear end")
    if rank and rows[rank - 1].strength < DROP:
        found.append(f"term {rank} is barely above the noise")
    if rank and rows[rank - 1].status is not Status.CONVERGED:
        found.append(f"the fit is {rows[rank - 1].status.name}")
    if rank and rows[rank - 1].agreement <= RECURS:
        found.append("its best two starts found different terms")
    return found


def _seeming_end(rows: Rows) -> int:
    consistent = _last_consistent(rows)
    drops = {k: drop for k, drop in _drops(rows).items() if consistent - k < LAPSE}
    largest = max(drops.values(), default=0.0)
    least = largest if largest >= CLEAR_DROP else max(DROP, largest / TIE)
    return max((k for k in drops if drops[k] >= least), default=consistent)


def _drops(rows: Rows) -> dict[int, float]:
    """Each term's strength over that of the stronger of the next two, or of white noise.

    Term 0 has a mock strength, so that rank 0 can win when all terms are faint.
    """
    strengths = [row.strength for row in rows]
    heights = [CLEAR_DROP, strengths[0] / MEAN, *strengths[1:]]
    return {k: heights[k] / max(1.0, *strengths[k : k + 2]) for k in range(len(rows) - 1)}


def _last_consistent(rows: Rows) -> int:
    ranks = (r.rank for r in rows if r.core_consistency > CONSISTENT and r.strength >= NOISE)
    return max(ranks, default=0)


def _only_noise(rows: Rows) -> bool:
    return all(row.strength < NOISE for row in rows)


def _stands_clear(rows: Rows, rank: int, factor: float) -> bool:
    row, *later = rows[rank - 1 : rank + 2]
    return row.strength > factor * max(NOISE / STEP, *(other.strength for other in later))
