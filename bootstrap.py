"""From a fresh clone: makes the environment .venv, installs Ocubox in it, then opens the demo or runs the tests.

python3 bootstrap.py demo
python3 bootstrap.py test [pytest's arguments]
"""

import subprocess
import sys
from pathlib import Path

CLONE = Path(__file__).resolve().parent
ENVIRONMENT = CLONE / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
TASKS = {"demo": ("train", ["ocubox", "demo"]), "test": ("dev", ["pytest", "-n", "auto", "--maxprocesses=4"])}
"""The extra that each needs, and what it runs."""


def install(extra: str) -> None:
    """Does nothing if this extra was installed from today's pyproject.toml."""
    wanted, installed = (CLONE / "pyproject.toml").read_bytes(), ENVIRONMENT / f"installed-{extra}.toml"
    if installed.exists() and installed.read_bytes() == wanted:
        return
    if not list(PYTHON.parent.glob("pip*")) and subprocess.call([sys.executable, "-m", "venv", ENVIRONMENT]):
        sys.exit(
            "Python could not make an environment; on Debian and Ubuntu, run: sudo apt install python3-venv"
        )
    print(
        f"Installing into {ENVIRONMENT}. PyTorch is large, so the first time takes some minutes.", flush=True
    )
    if subprocess.call([PYTHON, "-m", "pip", "install", "--editable", f".[{extra}]"], cwd=CLONE):
        sys.exit("The install failed; mend what pip reports above, and run this again.")
    installed.write_bytes(wanted)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - this file is what an older Python meets first
        sys.exit(
            f"Ocubox needs Python 3.11 or later, and this is {sys.version.split()[0]}; install a newer one."
        )
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extra, command = TASKS[sys.argv[1]]
    install(extra)
    folder = CLONE if sys.argv[1] == "test" else None
    sys.exit(subprocess.call([PYTHON, "-P", "-m", *command, *sys.argv[2:]], cwd=folder))


if __name__ == "__main__":
    main()
