"""The wheel, installed away from the checkout, and the code in the README and the manual."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fitlib

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder that holds fitlib, and into which no cache can be written, even by root."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("target")
    shutil.copytree(
        ROOT / "fitlib", source / "fitlib", ignore=shutil.ignore_patterns("__pycache__")
    )
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--no-build-isolation", "--target", target, source], check=True)
    for package in list(target.glob("fitlib/**/__init__.py")):
        package.with_name("__pycache__").touch()
    return target


def run(code, folder):
    script = folder.parent / "example.py"
    script.write_text(code, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}
    done = subprocess.run(
        [sys.executable, script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def examples(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    return "\n".join(re.findall(r"```python\n(.*?)```", text, re.S))


def test_the_readme_runs_from_a_read_only_install_with_nothing_heavy(installed):
    report = "\nimport sys; print(fitlib.__file__); print(*sys.modules)"
    *printed, file, modules = run(examples("README.md") + report, installed).splitlines()
    assert re.match(r"PolyFit of degree [789],", printed[0])
    assert any(line.startswith("Rank 3.") for line in printed)
    assert Path(file).is_relative_to(installed)
    assert not {"matplotlib", "ipywidgets", "sphinx", "pandas", "xarray"} & set(modules.split())


def test_the_package_declares_its_types(installed):
    assert (installed / "fitlib" / "py.typed").exists()


def test_the_cluster_example(installed):
    assert run(examples("book/manual/large.md"), installed).split() == ["4"]


def test_the_example_essay(installed):
    assert "is 0.497" in run(examples("book/manual/writing.md"), installed)


def test_a_public_signature_can_be_read_without_the_optional_libraries():
    """Reading one evaluates its annotations, so a name that is imported late must be quoted."""
    for item in (getattr(fitlib, name) for name in fitlib.__all__):
        members = vars(item).values() if inspect.isclass(item) else [item]
        for function in filter(inspect.isfunction, members):
            assert isinstance(inspect.signature(function), inspect.Signature)
