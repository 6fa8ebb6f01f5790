"""Open the book in JupyterLab, installing what it needs into .venv the first time.

Any arguments are passed on to JupyterLab.
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
VENV = HERE / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install() -> None:
    wheel = max(HERE.glob("fitlib-*.whl"), key=os.path.getmtime)
    ready = VENV / ("ready-" + hashlib.sha256(wheel.read_bytes()).hexdigest()[:16])
    if ready.exists():
        return
    print(f"Installing into {VENV}. This takes a few minutes, once.", flush=True)
    venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
    pip = [str(PYTHON), "-m", "pip", "install"]
    if subprocess.call([*pip, f"{wheel.name}[essays]"], cwd=HERE):
        sys.exit("The installation failed: see above. Run this again to retry.")
    ready.touch()


def main() -> int:
    if sys.version_info < (3, 14):  # noqa: UP036 (any Python may start this file)
        sys.exit("The book needs Python 3.14 or newer.")
    install()
    lab = [str(PYTHON), "-m", "jupyterlab", "book/index.ipynb", *sys.argv[1:]]
    with subprocess.Popen(lab, cwd=HERE) as server:
        # Ctrl+C is for JupyterLab, which asks before it stops.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return server.wait()


if __name__ == "__main__":
    sys.exit(main())
