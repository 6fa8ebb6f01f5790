"""Runs the book's notebooks, and keeps each run until something that it depends on changes.

One run serves both the site and the drift check: its outputs hold every frame and every record.
"""

import ast
import hashlib
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbclient import NotebookClient
from nbformat import NotebookNode

from fitlib.display.essay.record import CHECK_FLAG

ROOT = Path(__file__).resolve().parents[2]
RUNS = ROOT / "_build" / "runs"
CELL_SECONDS = 600

# Whether a progress bar appears depends on the machine's speed. BLAS threads only slow the essays'
# small matrices, and the notebooks already share the cores.
KERNEL = {
    CHECK_FLAG: "1",
    "TQDM_DISABLE": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
}
_ARITHMETIC = (
    "NUMBA_CPU_",
    "NPY_DISABLE_",
    "OPENBLAS_CORETYPE",
)  # settings that change rounding


def notebooks() -> list[Path]:
    return sorted(
        p
        for p in ROOT.glob("book/**/*.ipynb")
        if ".ipynb_checkpoints" not in p.parts
    )


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [
        cell
        for cell in notebook.cells
        if cell.cell_type == "code" and cell.source.strip()
    ]


def run(path: Path) -> list[list[NotebookNode]]:
    """The outputs of each of the notebook's code cells. The last is an error if one crashed."""
    kept = kept_run(path)
    return [
        cell.outputs
        for cell in (read(kept) if kept.exists() else _execute(path, kept)).cells
    ]


def run_all(paths: Iterable[Path]) -> dict[Path, list[list[NotebookNode]]]:
    longest_first = sorted(paths, key=lambda path: -path.stat().st_size)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(
            sorted(zip(longest_first, pool.map(run, longest_first), strict=True))
        )


def kept_run(path: Path) -> Path:
    """Where the run is kept. Its name is a digest of all that can affect it."""
    sources = [cell.source for cell in code_cells(read(path))]
    code = "\n".join(map(TransformerManager().transform_cell, sources))
    beside = [
        p
        for p in path.parent.iterdir()
        if p.is_file() and p.suffix not in (".ipynb", ".md")
    ]
    files = {
        Path(__file__),
        *beside,
        *_library_files(f"{code}\nimport fitlib.display.essay.plots"),
    }
    digest = hashlib.sha256(repr([sources, _installed()]).encode())
    for file in sorted(files):
        digest.update(file.read_bytes())
    machine = [
        item
        for item in sorted(os.environ.items())
        if item[0].startswith(_ARITHMETIC)
    ]
    folder = (
        RUNS / hashlib.sha256(repr([sys.prefix, machine]).encode()).hexdigest()[:8]
    )
    return (
        folder / path.parent.name / path.stem / f"{digest.hexdigest()[:16]}.ipynb"
    )


def _execute(path: Path, kept: Path) -> NotebookNode:
    began, source = time.perf_counter(), read(path)
    cells = [
        nbformat.v4.new_code_cell(cell.source) for cell in code_cells(source)
    ]  # no tags
    notebook = nbformat.v4.new_notebook(cells=cells)
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=CELL_SECONDS,
        allow_errors=True,
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=["--ext=fitlib.display.essay.plots", "--log-level=ERROR"],
        resources={"metadata": {"path": path.parent}},
    )
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    with client.setup_kernel(env=os.environ | KERNEL | {"PYTHONPATH": paths}):
        for index, cell in enumerate(cells):
            client.execute_cell(cell, index)
            if any(output.output_type == "error" for output in cell.outputs):
                return notebook
    print(f"ran {path.name} in {time.perf_counter() - began:.0f} s", flush=True)
    kept.parent.mkdir(parents=True, exist_ok=True)
    for stale in kept.parent.glob("*.ipynb"):
        stale.unlink()
    nbformat.write(notebook, draft := kept.with_suffix(f".{os.getpid()}"))
    draft.replace(kept)  # whole or not at all
    return notebook


@cache
def _installed() -> list[str]:
    return sorted(
        {f"{package.name} {package.version}" for package in distributions()}
    )


def _library_files(code: str) -> set[Path]:
    """The library's files that the code can reach by its imports."""
    found: set[Path] = set()
    waiting = [code]
    while waiting:
        for file in set(_imported(waiting.pop())) - found:
            found.add(file)
            if file != ROOT / "fitlib" / "__init__.py":
                waiting.append(file.read_text(encoding="utf-8"))
    return found


def _imported(code: str) -> Iterator[Path]:
    modules = {module for module, _ in _imports(code)}
    if (
        "fitlib" in modules
    ):  # it imports both halves: follow only the names that the code mentions
        words = set(re.findall(r"\w+", code))
        front = (ROOT / "fitlib" / "__init__.py").read_text(encoding="utf-8")
        modules |= {module for module, name in _imports(front) if name in words}
    for parts in (module.split(".") for module in modules):
        for depth in range(1, len(parts) + 1) if parts[0] == "fitlib" else ():
            place = ROOT.joinpath(*parts[:depth])
            yield from filter(
                Path.is_file, (place.with_suffix(".py"), place / "__init__.py")
            )


def _imports(code: str) -> Iterator[tuple[str, str]]:
    """Each module that the code may import, with the name that it gives to it."""
    try:
        tree = ast.parse(code)
    except SyntaxError:  # the run will report it, and a crash is never kept
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                yield node.module, alias.name
                yield f"{node.module}.{alias.name}", alias.name


def trace(error: NotebookNode) -> str:
    """An error output's traceback, without its colour codes."""
    return re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
