"""Watching a queued run from a terminal."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from dataset.errors import OcuboxError
from ocubox.terminal import progress_bar, warn

if TYPE_CHECKING:
    from training.run import Run


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM, which is how a scheduler or a script stops a command, does what Ctrl+C does."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def train_in_foreground(run: "Run") -> None:
    """Queue a run, and show its progress until it has a model. Ctrl+C and SIGTERM cancel it."""
    from training import jobs
    from training.run import Status
    from training.runs import format_seconds

    resume = f'ocubox train "{run.folder.parent.parent}" --run "{run.name}" --resume'
    try:
        with interruptible(), progress_bar() as progress:
            jobs.submit(run)
            warn(f"Training {run.name}. Its log is {run.log_path}")
            state = jobs.follow(run, progress)
    except KeyboardInterrupt:
        run.cancel()
        warn("Stopping at a checkpoint...")
        state = jobs.follow(run)
    if state.status == Status.FAILED:
        raise OcuboxError(state.message)
    if state.status != Status.FINISHED:
        raise OcuboxError(f"{jobs.why_stopped(run, state)} Run: {resume}")
    warn(f"Finished in {format_seconds(state.seconds)}. The model is {run.model_path}")
