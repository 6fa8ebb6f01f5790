"""Compare notebooks with a fresh run of each, and report what differs: `make check`."""

import shutil
import sys
from base64 import b64decode
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from book._ext.fitlib_runs import ROOT, code_cells, notebooks, read, run_all, trace
from fitlib.display.essay.record import MIME
from tests.drift.compare import Change, bundle, changes

IMAGES = ROOT / "_build" / "drift"
ROWS_TO_A_PLACE, TABLE_ROWS = 2, 14  # in the opening table; the rest follow it
COLUMN = 36


@dataclass
class Findings:
    """What is wrong with one page."""

    path: Path
    drift: list[tuple[str, Change]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)  # which `make accept` does not clear
    images: list[Path] = field(default_factory=list)

    def __bool__(self):
        return bool(self.drift or self.faults)


def _place(output, number):
    """How the report names an output."""
    record = bundle(output).get(MIME, {})
    if "template" in record:
        return "“" + " ".join(bundle(output)["text/markdown"].split()[:5]) + "…”"
    name = record.get("figure")
    return f"code cell {number}" if name in (None, "plot") else f"figure {name}"


def faults(cells):
    """Crashes, false claims and the like, in the outputs of a run."""
    for number, outputs in enumerate(cells, 1):
        for output in outputs:
            if output.output_type == "error":
                yield f"code cell {number} crashed:\n{trace(output)}"
            elif output.get("name") == "stderr":
                yield f"code cell {number} wrote a warning:\n{output.text}"
            for fault in bundle(output).get(MIME, {}).get("faults", []):
                yield f"{_place(output, number)}: {fault}"


def examine(path, cells):
    found = Findings(path, faults=list(faults(cells)))
    folder = IMAGES / path.stem
    shutil.rmtree(folder, ignore_errors=True)
    for number, (cell, fresh) in enumerate(zip(code_cells(read(path)), cells, strict=True), 1):
        if any(output.output_type == "error" for output in fresh):
            break
        if len(cell.outputs) != len(fresh):
            counts = (str(len(outputs)) for outputs in (cell.outputs, fresh))
            found.drift.append((f"code cell {number}", Change("number of outputs", *counts)))
            continue
        for k, (old, new) in enumerate(zip(cell.outputs, fresh, strict=True)):
            place, moved = _place(new, number), list(changes(old, new))
            found.drift += [(place, change) for change in moved]
            for when, output in (("before", old), ("after", new)) if moved else ():
                if image := bundle(output).get("image/png"):
                    folder.mkdir(parents=True, exist_ok=True)
                    found.images.append(folder / f"{place.replace(' ', '-')}-{k}-{when}.png")
                    found.images[-1].write_bytes(b64decode(image))
    return found


def _table(rows):
    rows = [("Page", "Figure or sentence", "Old", "New"), *rows]
    widths = [max(len(row[k]) for row in rows) for k in range(4)]
    return [" | ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]


def _short(old, new):
    """Both texts, from a little before where they first differ."""
    alike = next((k for k, (a, b) in enumerate(zip_longest(old, new)) if a != b), 0)
    skip = alike - COLUMN // 3 if max(len(old), len(new)) > COLUMN else 0
    cuts = (text if skip <= 0 else "…" + text[skip:] for text in (old, new))
    return [text if len(text) <= COLUMN else text[: COLUMN - 1] + "…" for text in cuts]


def report(pages):
    pages = [page for page in pages if page]
    rows, brief = [], []
    for page in pages:
        for k, (place, change) in enumerate(page.drift):
            rows.append(
                (page.path.stem, f"{place}: {change.what}", *_short(change.old, change.new))
            )
            if k < ROWS_TO_A_PLACE or page.drift[k - ROWS_TO_A_PLACE][0] != place:
                brief.append(rows[-1])
    lines = [*_table(brief := brief[:TABLE_ROWS]), ""] if rows else []
    for page in pages:
        name = page.path.relative_to(ROOT).as_posix()
        if page.faults:
            lines.append(f"{name} must be mended; `make accept` does not clear these:")
            lines += [f"  {fault}" for fault in page.faults]
        else:
            lines.append(f"If the change is meant: make accept NOTEBOOKS={name}")
        if page.images:
            lines.append(f"Before and after: {page.images[0].parent.relative_to(ROOT).as_posix()}")
    if len(rows) > len(brief):
        IMAGES.mkdir(parents=True, exist_ok=True)
        whole = IMAGES / f"{pages[0].path.stem if len(pages) == 1 else 'all'}.txt"
        whole.write_text("\n".join(_table(rows)) + "\n", encoding="utf-8")
        lines.append(f"All {len(rows)} changes: {whole.relative_to(ROOT).as_posix()}")
    return "\n".join(lines)


def named(arguments):
    return [Path(name).resolve() for name in arguments] or notebooks()


if __name__ == "__main__":
    pages = [examine(path, cells) for path, cells in run_all(named(sys.argv[1:])).items()]
    print(report(pages) or "Nothing has drifted.")
    sys.exit(any(pages))
