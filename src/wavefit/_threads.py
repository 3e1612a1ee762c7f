"""Independent jobs on threads, and their progress."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from numbers import Integral
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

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

    The pool lives for one call, because one that outlived it would hang in a forked child.
    """
    jobs = list(jobs)
    threads = min(count_workers(workers), len(jobs))
    if threads <= 1:
        return list(tracked(map(work, jobs), len(jobs), label))
    pool = ThreadPoolExecutor(threads)
    try:
        return list(tracked(pool.map(work, jobs), len(jobs), label))
    finally:
        pool.shutdown(cancel_futures=True)
