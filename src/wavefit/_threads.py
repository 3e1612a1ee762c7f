"""Independent jobs on threads, and their progress."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_present_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None

#: Whoever shows progress sets this to a function of (label, jobs done, jobs in all).
listener: ContextVar[Callable[[str, int, int], None] | None] = ContextVar("listener", default=None)


def count_workers(workers: int | None) -> int:
    """The number of threads to use: every core open to this process, unless ``workers`` says otherwise."""
    if workers is None or workers == -1:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not isinstance(workers, Integral) or workers < 1:
        raise ValueError(f"workers must be a positive whole number, or None for all cores; got {workers!r}.")
    return int(workers)


def tracked(items: Iterable[Result], total: int, label: str | None) -> Iterator[Result]:
    """Yield the items, and tell the listener how many are done."""
    report = listener.get()
    for done, item in enumerate(items, 1):
        yield item
        if report and label:
            report(label, done, total)


def map_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int | None = None, label: str | None = None
) -> list[Result]:
    """Return ``work(job)`` for each job, in order.

    The caller's thread works too, and never waits for a helper that has not started, so jobs may nest.
    """
    waiting = deque(enumerate(jobs))
    total, threads = len(waiting), min(count_workers(workers), len(waiting))
    if threads <= 1:
        return list(tracked((work(job) for _, job in waiting), total, label))
    results: dict[int, Result] = {}
    report = listener.get() if label else None

    def drain() -> None:
        try:
            while True:
                try:
                    index, job = waiting.popleft()
                except IndexError:
                    return
                results[index] = work(job)
                if report and label:
                    report(label, len(results), total)
        finally:
            waiting.clear()  # after an error, the others stop too

    # Linux tends to wake a thread on its waker's core, and to move it only after a short job is over.
    elsewhere = os.sched_getaffinity(0) - {_present_core()} if _present_core else None

    def assist() -> None:
        if elsewhere:
            with suppress(OSError):
                os.sched_setaffinity(0, elsewhere)
        drain()

    helpers = [_pool(os.getpid()).submit(assist) for _ in range(threads - 1)]
    quiet = listener.set(None)  # jobs within these jobs show no progress of their own
    try:
        drain()
    finally:
        listener.reset(quiet)
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in errors:
        if error is not None:
            raise error
    return [results[index] for index in range(total)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as a forked child has none of its parent's threads. They start on demand."""
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 32), "wavefit")
