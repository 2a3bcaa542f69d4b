"""Copies of a project's SQLite store."""

from pathlib import Path

from dataset.store import Store


def back_up(store: Store, reason: str) -> Path:
    raise NotImplementedError
