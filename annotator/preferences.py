"""What the app remembers for this person on this machine."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from dataset.files import replacing


def home() -> Path:
    """Holds the preferences, and new projects unless the user chooses another place."""
    return Path(os.environ.get("OCUBOX_HOME") or Path.home() / "Ocubox")


class Preferences:
    """Conveniences only, so a file that cannot be read or written never stops the work."""

    def __init__(self) -> None:
        self._file = home() / "preferences.json"
        self._writer = ThreadPoolExecutor(1, "preferences")
        self._values: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self._values.update(json.loads(self._file.read_bytes()))

    def get(self, key: str, default: Any = None) -> Any:
        return self._values.get(key, default)

    def set(self, key: str, value: Any) -> None:
        if self._values.get(key) == value:
            return
        self._values[key] = value
        self._writer.submit(self._write, json.dumps(self._values, indent=1))  # a busy disk holds nobody up

    def flush(self) -> None:
        self._writer.submit(lambda: None).result()

    def _write(self, text: str) -> None:
        with suppress(OSError), replacing(self._file) as aside:
            aside.write_text(text, encoding="utf-8")
