"""The rule for the rank, on evidence written out by hand."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fitlib import Status
from fitlib.tensor import verdict
from fitlib.tensor.verdict import Evidence, choose, doubts, grounds, has_ended, is_decided


def evidence(text):
    """Rows from strengths; "+" marks a consistent core, "x" terms that cancel, "!" a deep cut."""
    return [
        Evidence(
            rank=rank,
            error=0.1,
            ratio=0.7 if "!" in word else 0.99,
            predicted=0.995,
            strength=float(word.strip("+x!")),
            agreement=1.0,
            collinearity=0.5,
            core_consistency=95.0 if "+" in word else 50.0,
            status=Status.CONVERGED,
            congruence=-0.9 if "x" in word else -0.6,
        )
        for rank, word in enumerate(text.split(), 1)
    ]


def read(rows):
    """The rows that a scan would get to."""
    return next((rows[:n] for n in range(len(rows)) if has_ended(rows[:n])), rows)


SCANS = {  # each ends where the scan does
    "white noise alone": ("0.8 0.9", 0, False),
    "coloured noise alone": ("2.3+ 2.2 2.1 2.0 1.9", 0, True),
    "terms, then white noise": ("20+ 30+ 200+ 0.9 1.1", 3, False),
    "a faint last term": ("50+ 300+ 1.5 0.8 0.8", 3, True),
    "a tail that sinks into white noise": ("50+ 300+ 1.5 1.1 1.0", 2, False),
    "stuck fits far down a tail": ("50+ 300+ 2.1 2.2 2.3 0.9 1.0", 2, False),
    "a fit that makes up for a stuck one": ("17+ 157+ 0.3+ 1.25+ 0.7 0.5", 2, False),
    "a tiny tensor": ("0.4+! 0.5+! 11+! 0 0", 3, False),
    "noise that cuts a tiny tensor deep": ("3+! 9+! 0.8x! 0.7x!", 2, False),
    "a drop to coloured noise": ("70+ 70+ 380+ 60 11 9 7", 3, False),
    "a small drop": ("60+ 16 16 6 4 3 2.5", 3, True),
    "two drops that tie": ("1700+ 800 216 165 48 26 22 16", 4, True),
    "the mean is no drop": ("45+ 9.5+ 5.7x 5.6 5", 2, True),
    "a first drop that the mean could explain": ("60+ 5 2.4 2.2 2.1 2", 2, True),
    "and one that it could not": ("90+ 5 2.4 2.2 2.1", 1, True),
    "one term in coloured noise": ("300+ 4 3x 2.5", 1, False),
    "terms that cancel are not counted": ("60+ 16 20x 8x 6.7x", 2, True),
    "overlapping terms rise to their end": ("130+ 53 42 40 50 98 260 0.8 0.8", 7, False),
    "deep cuts are followed to their end": ("99+! 49+! 33x! 35! 34! 72! 1.9 1.8 1.7 1.6", 6, False),
    "but not for ever": ("99+! 90! 80! 70! 60! 55! 50! 45! 40!", 1, True),
    "small terms behind large ones": ("44+ 170+ 13+ 12+ 11+ 10+ 9+ 8+ 0.8 0.8", 8, False),
    "one noise term does not end a scan": ("17+ 28+ 4.6 4.1 2.7 0.5 0.4", 5, False),
}


@pytest.mark.parametrize(("text", "rank", "doubtful"), SCANS.values(), ids=SCANS)
def test_the_rule(text, rank, doubtful):
    rows = evidence(text)
    assert read(rows + evidence("1000+")) == rows
    assert choose(rows) == rank
    assert bool(doubts(rows, rank)) == doubtful
    assert str(rank or "No term") in grounds(rows, rank)


def outcome(text):
    rows = read(evidence(text) + evidence("1000+"))
    return len(rows), choose(rows), doubts(rows, min(choose(rows), len(rows)))


@pytest.mark.parametrize("factor", [2 / 3, 3 / 2])
@pytest.mark.parametrize(
    "name", sorted(set(filter(str.isupper, vars(verdict))) - {"RECURS", "LAPSE"})
)
def test_every_threshold_decides_one_of_those_scans(monkeypatch, name, factor):
    """The other two have tests of their own, below."""
    before = [outcome(text) for text, _, _ in SCANS.values()]
    monkeypatch.setattr(verdict, name, factor * getattr(verdict, name))
    assert [outcome(text) for text, _, _ in SCANS.values()] != before


def test_a_drop_lapses_when_many_consistent_fits_follow():
    assert choose(evidence("44+ 170+" + " 13+" * 7)) == 2
    assert choose(evidence("44+ 170+" + " 13+" * 8)) == 10


@pytest.mark.parametrize(
    ("change", "doubt"),
    [({"agreement": 0.8}, "different terms"), ({"status": Status.SETTLED}, "SETTLED")],
)
def test_luck_raises_doubts_but_has_no_say(change, doubt):
    rows = [replace(row, **change) for row in evidence("20+ 30+ 200+ 0.9 0.8")]
    assert choose(rows) == 3
    assert [doubt in found for found in doubts(rows, 3)] == [True]


words = st.builds(
    "{}{}".format,
    st.sampled_from([0.5, 1.0, 1.3, 2.2, 3, 6, 11, 30, 200]),
    st.sampled_from(["", "+", "x"]),
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(words, min_size=3, max_size=14))
def test_a_scan_cut_short_at_max_rank_would_have_ended_above_it(words):
    rows = read(evidence(" ".join(words)))
    for length in range(3, len(rows)):
        for max_rank in range(1, length):
            assert choose(rows) > max_rank or not is_decided(rows[:length], max_rank)
