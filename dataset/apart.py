"""Doing work in a process of its own, where it cannot keep Python's lock from the window, or hold on to its memory."""

import multiprocessing
import time
import traceback
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from dataset.cancelling import watched_by
from dataset.errors import OcuboxError
from dataset.parallel import follow_parent
from dataset.progress import Cancelled, Progress

R = TypeVar("R")

_PULSE = 0.05  # seconds between reports, and between looks for one


def apart(work: Callable[[Progress], R], progress: Progress) -> R:
    """As `work(progress)`. The work, and what it returns or raises, must be picklable. Cancelled work is waited for."""
    context = multiprocessing.get_context("spawn")
    hearing, telling = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(work, telling))
    with closing(telling):
        child.start()

    def hear() -> tuple[str, Any]:
        with suppress(EOFError, OSError):
            alive = child.is_alive()  # on Windows, a child that dies as it starts leaves the pipe open
            if hearing.poll(_PULSE):
                return hearing.recv()
            if alive:
                return "progress", ("", 0, 0)
        raise OcuboxError("The system stopped that work, likely for lack of memory; try fewer images.")

    try:
        while True:
            kind, content = hear()
            if kind == "result":
                return content
            if kind == "error":
                raise content
            progress(*content)
    finally:
        hearing.close()
        child.join()


def _serve(work: Callable[[Progress], object], telling: Connection) -> None:
    follow_parent()
    latest, due = ("", 0, 0), 0.0

    def tell(kind: str, content: object) -> None:
        try:
            telling.send((kind, content))
        except BrokenPipeError:
            raise Cancelled from None

    def progress(step: str, done: int, total: int) -> None:
        nonlocal latest, due
        begins = step not in ("", latest[0])
        latest = (step, done, total) if step else latest
        if begins or time.monotonic() > due:
            tell("progress", latest)
            due = time.monotonic() + _PULSE

    with suppress(Cancelled):
        try:
            with watched_by(progress):
                result = work(progress)
        except Exception as error:
            error.add_note(traceback.format_exc())
            tell("error", error)
        else:
            tell("result", result)
