"""Checkpoints: named groups of tensors and some JSON notes, with no pickle."""

import json
import time
from collections import defaultdict
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from dataset.files import replacing
from training.run import Run

Groups = dict[str, dict[str, Tensor]]

SECONDS_APART = (3, 300)
"""Within these, a kill loses at most a fifth of the work."""
MOST_OVERHEAD = 0.03


class Checkpoints:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._began = time.monotonic()
        self._next = self._began + SECONDS_APART[0]

    def due(self) -> bool:
        return time.monotonic() >= self._next

    def save(self, groups: Groups, notes: dict[str, Any]) -> None:
        before = time.monotonic()
        flat = {
            f"{group}/{name}": value.cpu().contiguous()
            for group, tensors in groups.items()
            for name, value in tensors.items()
        }
        with replacing(self._run.checkpoint_path) as path:
            # Not `save_file`, whose own temporary file a kill would leave behind, and only its owner could read.
            path.write_bytes(save(flat, {"notes": json.dumps(notes)}))
        now = time.monotonic()
        pause = min(max((now - self._began) / 4, SECONDS_APART[0]), SECONDS_APART[1])
        self._next = now + max(pause, (now - before) / MOST_OVERHEAD)

    def load(self) -> tuple[Groups, dict[str, Any]] | None:
        if not self._run.checkpoint_path.exists():
            return None
        groups: Groups = defaultdict(dict)
        try:
            with safe_open(self._run.checkpoint_path, "pt") as stored:
                for key in stored.keys():  # noqa: SIM118 (it is no dict)
                    group, name = key.split("/")
                    groups[group][name] = stored.get_tensor(key).clone()  # so that the file is let go
                return dict(groups), json.loads(stored.metadata()["notes"])
        except SafetensorError as error:
            self._run.log(f"The checkpoint is damaged ({error}), so training starts again.")
            return None
