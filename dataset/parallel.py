"""Spreading work on many files over the machine's cores."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_ALONE, _MOST_WORKERS, _THREADS = 4, 8, 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_chunks(work: Callable[[T], R], chunks: Iterable[T]) -> Iterator[R]:
    """`work` on each chunk, in order. The first few chunks are done here, so that small jobs start no
    processes and large ones give their first results at once."""
    remaining = iter(chunks)
    yield from map(work, islice(remaining, _ALONE))
    workers = min(usable_cores(), _MOST_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), follow_parent)
    yield from map_ahead(pool, work, remaining, 2 * workers)


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`work` on each item, in order, where it leaves Python's lock free, as decoders do."""
    return map_ahead(ThreadPoolExecutor(_THREADS), work, items, 4 * _THREADS)


def map_ahead(
    pool: Executor, work: Callable[[T], R], items: Iterable[T], ahead: int
) -> Generator[R, None, None]:
    """Results in order, with at most `ahead` items begun beyond the next. It shuts the pool down at its end."""
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def follow_parent() -> None:
    """End when the parent does, however it ends, and leave Ctrl+C to it."""

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
