"""Failures that a user can act on."""

import errno
import sys
from importlib.util import find_spec
from pathlib import Path


class OcuboxError(Exception):
    """One sentence that names the cause and the remedy. The app and the command line show it as it is."""


class UnreadableImage(OcuboxError):
    def __init__(self, path: object, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"Cannot read {self.path}: {self.reason}."


class ChangedImage(UnreadableImage):
    def __init__(self, path: object) -> None:
        super().__init__(path, "it has changed, so add its folder again")
        self.args = (path,)  # what it is made from again, after a journey between processes


def require_extra(extra: str, *modules: str) -> None:
    """Refuse a feature whose optional packages are missing, without importing them."""
    if not all(find_spec(module) for module in modules):
        raise OcuboxError(
            f"This needs the '{extra}' extra: in Ocubox's source folder, "
            f'run  "{sys.executable}" -m pip install ".[{extra}]"'
        )


def file_failure(error: OSError) -> OcuboxError:
    """For a failure of the file system that nothing closer to it has explained."""
    file = error.filename2 or error.filename
    if isinstance(file, str) and Path(file).name.startswith("."):  # being written, under a name of ours
        file = Path(file).parent
    cause = f"{error.strerror or error}: {file}" if file else f"{error.strerror or error}"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return OcuboxError(f"{cause}; free some space on that disk.")
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return OcuboxError(f"{cause}; make it readable and writable, and close it in other programs.")
    return OcuboxError(f"{cause}.")


def lacks_library(error: ImportError | OSError) -> OcuboxError:
    """For a failure to load Qt or OpenCV, whose Linux wheels count on the system's graphics libraries."""
    return OcuboxError(
        f"Ocubox needs the system library {str(error).partition(': ')[0]}; on Debian or Ubuntu, run: "
        "sudo apt install libegl1 libgl1 libglib2.0-0 libfontconfig1 libxkbcommon0 libdbus-1-3 "
        "libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
    )
