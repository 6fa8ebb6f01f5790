"""What every committed notebook must be, short of running it."""

import re

import nbformat
import pytest

from book._ext.fitlib_runs import notebooks
from tests.browser.drive import PAGES, ROOT

WIDGET = "application/vnd.jupyter.widget-view+json"
MOST_BYTES = 500_000  # stills and records; every frame would be ten times this


@pytest.mark.parametrize("path", notebooks(), ids=lambda path: path.stem)
def test_a_notebook_is_in_the_book_and_holds_nothing_of_its_machine(path):
    assert path.relative_to(ROOT).with_suffix("").as_posix() in PAGES
    assert path.stat().st_size < MOST_BYTES
    notebook = nbformat.read(path, as_version=4)
    for output in (output for cell in notebook.cells for output in cell.get("outputs", [])):
        assert WIDGET not in output.get("data", {}), "saved from JupyterLab: run `make accept`"
        assert output.get("name") != "stderr"
        text = output.get("text", "") + output.get("data", {}).get("text/plain", "")
        assert not re.search(r"site-packages|/home/|/Users/|0x[0-9a-f]{8}", text)


@pytest.mark.parametrize("path", notebooks(), ids=lambda path: path.stem)
def test_no_computed_number_can_start_a_list(path):
    """Markdown makes a list of a line that starts with "1.", even inside a paragraph."""
    source = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
    assert re.findall(r"^ *\{\{[^:}]+(?::,?(?:\.0f|d|g))?\}\}[.)]\s.*", source, re.M) == []
