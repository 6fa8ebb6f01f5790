"""What counts as drift between a cell's committed outputs and its fresh ones."""

import math
import re
from decimal import Decimal
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from fitlib.display.essay.picture import ALONG, TIGHT, UNITS
from fitlib.display.essay.record import MIME, recalled
from fitlib.display.essay.slots import as_markdown

DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[+-]?\d+)?|-?\d+e[+-]?\d+)")
ABSENT = "(none)"


class Change(NamedTuple):
    what: str
    old: str
    new: str


def bundle(output):
    return output.get("data") or {"text/plain": output.get("text", output.get("evalue", ""))}


def changes(old, new):
    """Each quantity that moved, or text that changed, between two outputs."""
    old, new = bundle(old), bundle(new)
    if (MIME in old) != (MIME in new):
        yield Change("its drift record", *("present" if MIME in b else ABSENT for b in (old, new)))
    elif MIME not in new:
        yield from _printed(_text(old), _text(new))
    else:
        yield from _recorded(old, new)


def _text(bundle):
    return "\n".join(bundle[kind] for kind in sorted(bundle) if kind.startswith("text/"))


def _recorded(old, new):
    before, after = old[MIME], new[MIME]
    if before.get("figure", after.get("figure")) != after.get("figure"):
        yield Change("its name", before["figure"], after.get("figure", ABSENT))
    for field in FIELDS:
        if field in after and field not in before and field == "marks":
            yield Change("what it draws", "not recorded", "recorded")
            yield from _entries("numbers", before, after)
            return
        yield from _entries(field, before, after)
    if "template" in after and recalled(before).keys() == recalled(after).keys():
        # The committed paragraph must be today's wording round the committed numbers, exactly.
        expected = as_markdown(after["template"], recalled(before))
        for was, now in zip_longest(_text(old).splitlines(), expected.splitlines(), fillvalue=""):
            if was != now:
                yield Change("wording", was, now)


def _entries(field, before, after):
    for name in before.get(field, {}) | after.get(field, {}):
        if change := entry_change(field, name, before, after):
            yield change


def entry_change(field, name, before, after):
    """How one line of a record changed, or None if it is within its tolerance."""
    was, now = (record.get(field, {}).get(name) for record in (before, after))
    if was == now:
        return None
    if was is None or now is None:
        return Change(name, *(ABSENT if line is None else "recorded" for line in (was, now)))
    slider = name.rpartition(ALONG)[2] if ALONG in name else None
    if slider and before["stops"].get(slider) != after["stops"].get(slider):
        return Change(name, "its stops", "other stops")
    stops = [f"{slider}={text}" for text in after["stops"][slider].split(" | ")] if slider else []
    return FIELDS[field](name.rpartition(ALONG)[0] if slider else name, was, now, stops)


def _number(name, before, after, _stops):
    was, rtol, atol = map(float, before.split())
    now, *tolerances = map(float, after.split())
    if tolerances != [rtol, atol]:
        return Change(
            f"{name}: rtol, atol", f"{rtol:g}, {atol:g}", "{:g}, {:g}".format(*tolerances)
        )
    same = was == now or (math.isnan(was) and math.isnan(now))
    if not (same or abs(now - was) <= atol + rtol * abs(was) < math.inf):
        return Change(name, f"{was:.8g}", f"{now:.8g}")


def _words(name, was, now, stops):
    if not stops:
        return Change(name, was, now)
    was, now, _ = np.broadcast_arrays(was.split(", "), now.split(", "), stops)
    moved = np.flatnonzero(was != now)
    return Change(name + _at(stops, moved), "", "changed")


def _marks(name, before, after, stops):
    (within, was), (now_within, now) = _triples(before), _triples(after)
    if within != now_within:
        return Change(f"{name}: tolerance", f"{within / UNITS:g}", f"{now_within / UNITS:g}")
    was, now = np.broadcast_arrays(was, now, np.zeros((len(stops) or 1, 3)))[:2]
    off = abs(now - was) > within
    if not off.any():
        return None
    moved = np.flatnonzero(off.any(axis=1))
    k = next(k for k in (1, 0, 2) if off[moved[0], k])
    measure = ("mean x", "mean y", "shape" if within <= TIGHT * UNITS else "spread")[k]
    shown = (f"{measure} {table[moved[0], k] / UNITS:.4f}" for table in (was, now))
    return Change(name + _at(stops, moved), *shown)


def _triples(line):
    within, stops = line.split(": ")
    return int(within), np.array([stop.split() for stop in stops.split(", ")], dtype=int)


def _at(stops, moved):
    more = f" and {len(moved) - 1} more" * (len(moved) > 1)
    return f" at {stops[moved[0]]}{more}" if stops else ""


FIELDS = {"marks": _marks, "stops": _words, "words": _words, "numbers": _number}


def _printed(old, new):
    """Words and whole numbers must match; a decimal may move by 1 in its last place, up to 10%."""
    for was, now in zip_longest(old.splitlines(), new.splitlines(), fillvalue=""):
        a, b = DECIMAL.split(was), DECIMAL.split(now)
        same_words = [part.split() for part in a[::2]] == [part.split() for part in b[::2]]
        if not (same_words and all(map(_rounds_alike, a[1::2], b[1::2], strict=True))):
            yield Change("printed line", was, now)


def _rounds_alike(a, b):
    a, b = Decimal(a), Decimal(b)
    last_place = Decimal(10) ** min(a.as_tuple().exponent, b.as_tuple().exponent)
    return abs(a - b) <= max(min(last_place, abs(a) / 10), abs(a) / 10**6)
