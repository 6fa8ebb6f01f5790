"""Gives each notebook the outputs of a fresh run, and each dial its frames."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import nbformat
from fitlib_runs import ROOT, code_cells, kept_run, run, run_all, trace
from nbformat import NotebookNode
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util.logging import getLogger

from fitlib.display.essay.record import MIME
from fitlib.display.essay.static import PAGE

LOGGER = getLogger(__name__)
PREVIEW = (
    "FITLIB_PREVIEW"  # names the one notebook to run; the others show their stills
)


def _is_run(path: Path) -> bool:
    only = os.environ.get(PREVIEW)
    return path.suffix == ".ipynb" and (
        only is None or path == (ROOT / only).resolve()
    )


def run_pages(app: Sphinx, env: Any, *_changes: set[str]) -> list[str]:
    """Run what needs it, on all cores, and name the pages whose run is new."""
    paths = {name: Path(env.doc2path(name)).resolve() for name in env.found_docs}
    paths = {name: path for name, path in paths.items() if _is_run(path)}
    for path, cells in run_all(paths.values()).items():
        for output in (output for outputs in cells for output in outputs):
            if output.output_type == "error":
                raise ExtensionError(
                    f"{path.relative_to(ROOT)} crashed:\n{trace(output)}"
                )
    before = getattr(env, "fitlib_runs", {})
    env.fitlib_runs = {name: kept_run(path) for name, path in paths.items()}
    changed = {name for name, _ in before.items() ^ env.fitlib_runs.items()}
    return sorted(changed & env.found_docs)


def put_in_outputs(app: Sphinx, name: str, source: list[str]) -> None:
    path = Path(app.env.doc2path(name)).resolve()
    if path.suffix != ".ipynb":
        return
    notebook = nbformat.reads(source[0], as_version=4)
    cells = code_cells(notebook)
    fresh = run(path) if _is_run(path) else [cell.outputs for cell in cells]
    for cell, outputs in zip(cells, fresh, strict=True):
        cell.outputs = [
            output for output in outputs if _for_the_site(app, name, output)
        ]
    source[0] = nbformat.writes(notebook)


def _for_the_site(app: Sphinx, name: str, output: NotebookNode) -> bool:
    """Rewrite an output as the site shows it, and say whether it is shown."""
    data = output.get("data", {})
    for fault in data.pop(MIME, {}).get("faults", []):
        LOGGER.warning(fault, location=name)
    if PAGE not in data:
        return True
    if not (page := data[PAGE]):
        return False  # the caption, which the figure's own HTML holds
    html = page["html"]
    if page[
        "film"
    ]:  # a script, since a page opened from disk may not fetch anything else
        film = json.dumps(page["film"], separators=(",", ":"))
        key = hashlib.sha256(film.encode()).hexdigest()[:12]
        file = Path(app.outdir, "_static", "films", f"{key}.js")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(
            f"document.currentScript.film = JSON.parse({json.dumps(film)});\n"
        )
        html = html.replace("<figure ", f'<figure data-film="{key}" ', 1)
    output.data = {"text/html": html}
    return True


def drop_unused_films(app: Sphinx, error: Exception | None) -> None:
    pages = "".join(
        page.read_text(encoding="utf-8")
        for page in Path(app.outdir).glob("**/*.html")
    )
    used = set(re.findall(r'data-film="(\w+)"', pages))
    for film in Path(app.outdir, "_static", "films").glob("*.js"):
        if error is None and film.stem not in used:
            film.unlink()


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("env-get-outdated", run_pages)
    app.connect(
        "source-read", put_in_outputs, priority=100
    )  # before others rewrite its text
    app.connect("build-finished", drop_unused_films)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
